"""Distances between two sets of points.

Each takes one pooled matrix of distances and many pairs of sets, as rows of indices into it, so
that one matrix serves every subsample and relabelling. To add one, list it in DISTANCES.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion
from faultline.parallel import batches
from faultline.shift.points import as_sets, check_count, pairwise, squared_blocks

Distance = Callable[[Array, Array, Array], Array]  # (n, n), (pairs, a), (pairs, b) -> (pairs,)

_DIRECTIONS = np.pi * (0.5 + np.arange(50) / 50)


def energy(matrix: Array, first: Array, second: Array) -> Array:
    """With weights 1/a on one set and −1/b on the other, the distance is −w'Dw. The sets of a pair
    share no index."""
    values = np.zeros(len(first))
    a, b = first.shape[1], second.shape[1]
    # The weights sum to 0, so a constant can come off D. What is left adds up well in float32.
    usual = matrix[:: max(1, len(matrix) // 16)].mean()
    for pairs in batches(len(first), 1024):
        weights = np.zeros((pairs.stop - pairs.start, len(matrix)), dtype=np.float32)
        np.put_along_axis(weights, first[pairs], b, axis=1)
        np.put_along_axis(weights, second[pairs], -a, axis=1)
        for block in batches(len(matrix), 256):
            # D is symmetric: what lies right of the diagonal's block counts twice.
            upper = matrix[block, block.start :] - usual
            upper[:, : len(upper)] /= 2
            pull = weights[:, block.start :] @ upper.T
            values[pairs] -= 2 * np.einsum("ij,ij->i", pull, weights[:, block], dtype=np.float64)
    return np.maximum(values / (a * b) ** 2, 0)


def local_energy(matrix: Array, first: Array, second: Array, k: int = 5) -> Array:
    k = max(1, min(k, first.shape[1] - 1, second.shape[1] - 1))

    def nearest(rows: Array, columns: Array) -> float:
        return _smallest(rows.take(columns, axis=1), k + 1).sum(dtype=np.float64)

    def excess(own: Array, other: Array) -> float:
        blocks = (matrix[own[part]] for part in batches(len(own), 128))  # these stay in the cache
        return sum(nearest(rows, other) - nearest(rows, own) for rows in blocks) / (k * len(own))

    return np.array([excess(a, b) + excess(b, a) for a, b in zip(first, second, strict=True)])


def _smallest(block: Array, count: int) -> Array:
    """Each row's `count` least values. The block is spoiled."""
    if count > 12 or block.shape[1] < 200:
        block.partition(min(count, block.shape[1]) - 1, axis=1)
        return block[:, :count]
    rows, found = np.arange(len(block)), np.empty((len(block), count), block.dtype)
    for place in range(count):  # a few passes are quicker than a partition
        least = block.argmin(axis=1)
        found[:, place], block[rows, least] = block[rows, least], np.inf
    return found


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


def _whole_energy(x: Array, y: Array) -> float:
    """Each block of distances is summed while it is in the cache, and no matrix is kept."""
    weights = np.repeat([1 / len(x), -1 / len(y)], [len(x), len(y)])
    total = 0.0
    for rows, squared in squared_blocks(np.vstack([x, y])):
        block = np.sqrt(squared, out=squared)
        block[:, : len(block)] /= 2
        sides = np.split(block, [max(len(x) - rows.start, 0)], axis=1)
        to_x, to_y = (side.sum(axis=1).astype(np.float64) for side in sides)
        total -= 2 * weights[rows] @ (to_x / len(x) - to_y / len(y))
    return max(float(total), 0.0)


def _whole_local_energy(x: Array, y: Array, k: int = 5) -> float:
    k = max(1, min(k, len(x) - 1, len(y) - 1))
    matrix, total = pairwise(np.vstack([x, y])), 0.0
    for rows, sign in zip(np.split(matrix, [len(x)]), (1, -1), strict=True):
        for part in batches(len(rows), 128):
            sides = np.split(rows[part], [len(x)], axis=1)
            to_x, to_y = (_smallest(side.copy(), k + 1).sum(dtype=np.float64) for side in sides)
            total += sign * (to_y - to_x) / (k * len(rows))
    return float(total)


def _whole_persistence(x: Array, y: Array) -> float:
    """No distance between the sets is needed."""
    return _sliced_wasserstein(*(_spanning_tree(pairwise(points)) for points in (x, y)))


def _spanning_tree(matrix: Array) -> Array:
    """The edge lengths of one tree, by Borůvka's method, which needs only a few passes."""
    edges = []
    while len(matrix) > 1:
        np.fill_diagonal(matrix, np.inf)
        own, nearest = np.arange(len(matrix)), matrix.argmin(axis=1)
        # Each point joins its nearest. Ties go to the first, so only pairs choose each other.
        root = (nearest[nearest] == own) & (own < nearest)
        edges.append(matrix[own, nearest][~root])
        parent = np.where(root, own, nearest)
        for _ in range(len(matrix).bit_length()):
            parent = parent[parent]
        order = np.argsort(parent, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(parent[order])) + 1)
        for _ in range(2):
            matrix = np.array([matrix[rows].min(axis=0) for rows in members]).T.copy()
    return np.concatenate([np.empty(0), *edges])


# Quicker ways to the same value, where one pair of sets is all that is asked for.
_WHOLE: dict[Distance, Callable[[Array, Array], float]] = {
    energy: _whole_energy,
    local_energy: _whole_local_energy,
    persistence: _whole_persistence,
}


def distance_named(name: str) -> Distance:
    if name not in DISTANCES:
        raise FaultlineError(f"There is no distance {name!r}. {suggestion(name, DISTANCES)}")
    return DISTANCES[name]


def between(distance: Distance, x: Array, y: Array) -> float:
    """One distance between two whole sets."""
    if distance in _WHOLE:
        check_count(len(x) + len(y))
        return _WHOLE[distance](x, y)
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
    return _whole_local_energy(*as_sets(x, y), k)


def persistence_distance(x: ArrayLike, y: ArrayLike) -> float:
    """The sliced Wasserstein distance between the sets' dimension-0 persistence diagrams.

    It compares each set's own shape, so it cannot see a set that has only moved. Shapes are as
    for `energy_distance`.
    """
    return between(persistence, *as_sets(x, y))
