"""Distinct triplets of samples from three different ids."""

from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array


def draw_triplets(
    ids: ArrayLike, count: int, *, seed: int = 0, classes: ArrayLike | None = None
) -> Array:
    """Up to `count` distinct triplets, as (triplets, 3) positions in `ids`, each ascending.

    Every id is equally likely, however many rows it has; with `classes`, every class is. Where
    there are no more than `count` triplets, all are returned.

    >>> draw_triplets(["a", "a", "b", "c"], 10).tolist()
    [[0, 2, 3], [1, 2, 3]]
    """
    _, codes, sizes = np.unique(np.asarray(ids), return_inverse=True, return_counts=True)
    rng = np.random.default_rng(seed)
    if _available(sizes) <= 4 * count:
        members = [np.flatnonzero(codes == code) for code in range(len(sizes))] * (len(sizes) > 2)
        every = [sorted(rows) for three in combinations(members, 3) for rows in product(*three)]
        triplets = np.array(sorted(every), dtype=int).reshape(-1, 3)
        return triplets[np.sort(rng.permutation(len(triplets))[:count])]

    weights = 1 / sizes[codes]
    if classes is not None:
        kinds = np.unique(np.asarray(classes), return_inverse=True)[1]
        weights = weights / np.bincount(kinds, weights)[kinds]
    cumulative = np.cumsum(weights)
    found: dict[tuple[int, ...], None] = {}
    while len(found) < count:
        rows = np.sort(np.searchsorted(cumulative, rng.random((256, 3)) * cumulative[-1]), axis=1)
        a, b, c = codes[rows].T
        found.update(dict.fromkeys(map(tuple, rows[(a != b) & (b != c) & (a != c)].tolist())))
    return np.array(list(found)[:count], dtype=int).reshape(-1, 3)


def _available(sizes: Array) -> float:
    """The sum of a·b·c over all sets of three ids, built up one factor at a time."""
    ways = sizes.astype(float)
    for _ in range(2):
        ways = sizes * (np.cumsum(ways) - ways)
    return float(ways.sum())
