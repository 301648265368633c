"""Distances between two sets of points.

Each takes one pooled matrix of distances and many pairs of sets, as rows of indices into it, so
that one matrix serves every subsample and relabelling. To add one, list it in DISTANCES.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion
from faultline.parallel import batches
from faultline.shift.points import as_sets, pairwise

Distance = Callable[[Array, Array, Array], Array]  # (n, n), (pairs, a), (pairs, b) -> (pairs,)

_DIRECTIONS = np.pi * (0.5 + np.arange(50) / 50)


def energy(matrix: Array, first: Array, second: Array) -> Array:
    """With weights 1/a on one set and −1/b on the other, the distance is −w'Dw."""
    values = np.zeros(len(first))
    for pairs in batches(len(first), 1024):
        weights = np.zeros((pairs.stop - pairs.start, len(matrix)))
        rows = np.arange(len(weights))[:, None]
        np.add.at(weights, (rows, first[pairs]), 1 / first.shape[1])
        np.add.at(weights, (rows, second[pairs]), -1 / second.shape[1])
        for block in batches(len(matrix), 512):
            values[pairs] -= np.einsum("ij,ij->i", weights @ matrix[block].T, weights[:, block])
    return np.maximum(values, 0)


def local_energy(matrix: Array, first: Array, second: Array, k: int = 5) -> Array:
    k = max(1, min(k, first.shape[1] - 1, second.shape[1] - 1))

    def nearest(rows: Array, columns: Array) -> float:
        block = rows.take(columns, axis=1)
        block.partition(min(k, len(columns) - 1), axis=1)
        return block[:, : k + 1].sum(dtype=np.float64)

    def excess(own: Array, other: Array) -> float:
        blocks = (matrix[own[part]] for part in batches(len(own), 128))  # these stay in the cache
        return sum(nearest(rows, other) - nearest(rows, own) for rows in blocks) / (k * len(own))

    return np.array([excess(a, b) + excess(b, a) for a, b in zip(first, second, strict=True)])


def persistence(matrix: Array, first: Array, second: Array) -> Array:
    bars = zip(_tree_edges(matrix, first), _tree_edges(matrix, second), strict=True)
    return np.array([_sliced_wasserstein(a, b) for a, b in bars])


def _tree_edges(matrix: Array, sets: Array) -> Array:
    """The edge lengths of each set's minimum spanning tree: Prim's method, on many sets at once."""
    size = sets.shape[1]
    flat = matrix.ravel()
    edges = np.empty((len(sets), size - 1))
    for part in batches(len(sets), 64):
        waiting = np.sort(sets[part], axis=1)
        rows = np.arange(len(waiting))
        reach = np.full(waiting.shape, np.inf, dtype=matrix.dtype)
        newest = waiting[:, -1].copy()
        for left in range(size - 1, 0, -1):
            near = reach[:, :left]
            np.minimum(near, flat.take(waiting[:, :left] + newest[:, None] * len(matrix)), out=near)
            chosen = near.argmin(axis=1)
            edges[part, left - 1], newest = near[rows, chosen], waiting[rows, chosen]
            reach[rows, chosen], waiting[rows, chosen] = reach[:, left - 1], waiting[:, left - 1]
    return edges


def _sliced_wasserstein(first: Array, second: Array) -> float:
    """Between the diagrams of the bars (0, length), after Carrière, Cuturi and Oudot (2017)."""
    bar = np.sin(_DIRECTIONS)[:, None]
    diagonal = (bar + np.cos(_DIRECTIONS)[:, None]) / 2
    one = np.sort(np.hstack([bar * first, diagonal * second]), axis=1)
    other = np.sort(np.hstack([bar * second, diagonal * first]), axis=1)
    return float(np.abs(one - other).sum(axis=1).mean())


DISTANCES: dict[str, Distance] = {
    "energy": energy,
    "local_energy": local_energy,
    "persistence": persistence,
}


def distance_named(name: str) -> Distance:
    if name not in DISTANCES:
        raise FaultlineError(f"There is no distance {name!r}. {suggestion(name, DISTANCES)}")
    return DISTANCES[name]


def between(distance: Distance, x: Array, y: Array) -> float:
    """One distance between two whole sets."""
    indices = np.arange(len(x) + len(y))[None]
    matrix = pairwise(np.vstack([x, y]))
    return float(distance(matrix, indices[:, : len(x)], indices[:, len(x) :])[0])


def energy_distance(x: ArrayLike, y: ArrayLike) -> float:
    """2·mean d(x, y) − mean d(x, x') − mean d(y, y'), over all pairs (Székely and Rizzo, 2013).

    `x` is (n, dimensions) and `y` is (m, dimensions). They are used as they are.

    >>> round(energy_distance([[0, 0]], [[3, 4]]), 6)
    10.0
    """
    return between(energy, *as_sets(x, y))


def local_energy_distance(x: ArrayLike, y: ArrayLike, *, k: int = 5) -> float:
    """How much farther a point's nearest neighbours are in the other set than in its own.

    From Betthauser et al. (2022). It is above zero even for like sets. Shapes are as for
    `energy_distance`, and `k` shrinks to fit a small set.
    """
    if k < 1:
        raise FaultlineError(f"k is {k}. It must be at least 1.")
    return between(partial(local_energy, k=k), *as_sets(x, y))


def persistence_distance(x: ArrayLike, y: ArrayLike) -> float:
    """The sliced Wasserstein distance between the sets' dimension-0 persistence diagrams.

    It compares each set's own shape, so it cannot see a set that has only moved. Shapes are as
    for `energy_distance`.
    """
    return between(persistence, *as_sets(x, y))
