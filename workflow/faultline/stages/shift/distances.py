"""Distances between two sets of points: energy, local energy and persistence.

Each takes one pooled matrix of distances and many pairs of sets, as rows of indices into it, so
that one matrix serves every subsample and relabelling. To add one, list it in DISTANCES. A user's
own distance takes the points themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion
from faultline.parallel import batches
from faultline.stages.shift.points import as_sets, check_count, pairwise, squared_blocks
from faultline.user_code import is_function, load_function

Distance = Callable[[Array, Array, Array], Array]  # (n, n), (pairs, a), (pairs, b) -> (pairs,)
OfPoints = Callable[[Array, Array], float]  # (a, dimensions), (b, dimensions)

_DIRECTIONS = np.pi * (0.5 + np.arange(50)[:, None] / 50)
# In each direction, how far a bar of length 1 projects, and its image on the diagonal.
_BAR = np.sin(_DIRECTIONS).astype(np.float32)
_DIAGONAL = ((np.sin(_DIRECTIONS) + np.cos(_DIRECTIONS)) / 2).astype(np.float32)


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
    x, y = as_sets(x, y)
    check_count(len(x) + len(y))
    return _local_energy_between(x, y, k)


def persistence_distance(x: ArrayLike, y: ArrayLike) -> float:
    """The sliced Wasserstein distance between the sets' dimension-0 persistence diagrams.

    It compares each set's own shape, so it cannot see a set that has only moved. Shapes are as
    for `energy_distance`.
    """
    return between(persistence, *as_sets(x, y))


def energy(matrix: Array, first: Array, second: Array) -> Array:
    """With weights 1/a on one set and −1/b on the other, the distance is −w'Dw.

    The sets of a pair share no index.
    """
    values = np.zeros(len(first))
    n_first = first.shape[1]
    n_second = second.shape[1]
    # The weights sum to 0, so a constant can come off D. What is left adds up well in float32.
    offset = matrix[:: max(1, len(matrix) // 16)].mean()
    for pairs in batches(len(first), 1024):
        weights = np.zeros((pairs.stop - pairs.start, len(matrix)), dtype=np.float32)
        for row, in_first, in_second in zip(weights, first[pairs], second[pairs], strict=True):
            row[in_first] = n_second
            row[in_second] = -n_first
        for block in batches(len(matrix), 200):
            # D is symmetric: what lies right of the diagonal's block counts twice.
            upper = matrix[block, block.start :] - offset
            upper[:, : len(upper)] /= 2
            weighted_sums = weights[:, block.start :] @ upper.T
            values[pairs] -= 2 * np.einsum("ij,ij->i", weighted_sums, weights[:, block])
    return np.maximum(values / (n_first * n_second) ** 2, 0)


def _energy_between(x: Array, y: Array) -> float:
    """Each block of distances is summed while it is in the cache, and no matrix is kept."""
    weights = np.repeat([1 / len(x), -1 / len(y)], [len(x), len(y)])
    total = 0.0
    for rows, squared in squared_blocks(x, y):
        block = np.sqrt(squared, out=squared)
        block[:, : len(block)] /= 2
        n_x_columns = max(len(x) - rows.start, 0)
        to_x = block[:, :n_x_columns].sum(axis=1).astype(np.float64)
        to_y = block[:, n_x_columns:].sum(axis=1).astype(np.float64)
        total -= 2 * weights[rows] @ (to_x / len(x) - to_y / len(y))
    return max(float(total), 0.0)


def local_energy(matrix: Array, first: Array, second: Array, k: int = 5) -> Array:
    k = max(1, min(k, first.shape[1] - 1, second.shape[1] - 1))

    def sum_nearest(rows: Array, columns: Array) -> float:
        return _smallest(rows.take(columns, axis=1), k + 1).sum(dtype=np.float64)

    def excess(home: Array, away: Array) -> float:
        blocks = (matrix[home[part]] for part in batches(len(home), 128))  # these stay in the cache
        total = sum(sum_nearest(rows, away) - sum_nearest(rows, home) for rows in blocks)
        return total / (k * len(home))

    return np.array([excess(a, b) + excess(b, a) for a, b in zip(first, second, strict=True)])


def _local_energy_between(x: Array, y: Array, k: int = 5) -> float:
    """Each block of distances serves its rows and its columns, and no matrix is kept."""
    k = max(1, min(k, len(x) - 1, len(y) - 1))
    nearest = np.full((2, len(x) + len(y), k + 1), np.inf)  # squared, in X and in Y

    def update_nearest(block: Array, first_row: int, first_column: int) -> None:
        rows = slice(first_row, first_row + len(block))
        sides = np.split(block, [max(len(x) - first_column, 0)], axis=1)
        for nearest_in_side, side in zip(nearest, sides, strict=True):
            if side.size:
                merged = np.empty((len(side), side.shape[1] + k + 1), side.dtype)
                np.concatenate([side, nearest_in_side[rows]], axis=1, out=merged)
                nearest_in_side[rows] = _smallest(merged, k + 1)

    for rows, squared in squared_blocks(x, y):
        update_nearest(squared, rows.start, rows.start)
        update_nearest(squared[:, len(squared) :].T, rows.stop, rows.start)
    to_x, to_y = np.sqrt(nearest).sum(axis=2, where=np.isfinite(nearest)) / k
    return float((to_y - to_x)[: len(x)].mean() + (to_x - to_y)[len(x) :].mean())


def _smallest(block: Array, count: int) -> Array:
    """Each row's `count` least values. The block must be contiguous, and is overwritten."""
    if count > 12 or block.shape[1] < 128:
        block.partition(min(count, block.shape[1]) - 1, axis=1)
        return block[:, :count]
    flat = block.ravel()
    row_starts = np.arange(0, block.size, block.shape[1])
    smallest = np.empty((count, len(block)), block.dtype)
    # A few passes are quicker than a partition. Distances are never negative, so their bits rank
    # as they do, and integers compare faster.
    for rank in range(count):
        positions = block.view(f"i{block.itemsize}").argmin(axis=1) + row_starts
        smallest[rank] = flat[positions]
        flat[positions] = np.inf
    return smallest.T


def persistence(matrix: Array, first: Array, second: Array) -> Array:
    """The bars of a dimension-0 persistence diagram are a minimum spanning tree's edges."""
    bars = zip(prim_edges(matrix, first), prim_edges(matrix, second), strict=True)
    return np.array([_sliced_wasserstein(a, b) for a, b in bars])


def _persistence_between(x: Array, y: Array) -> float:
    """No distance between the sets is needed."""
    return _sliced_wasserstein(_boruvka_edges(pairwise(x)), _boruvka_edges(pairwise(y)))


def prim_edges(matrix: Array, sets: Array) -> Array:
    """The edge lengths of each set's minimum spanning tree: Prim's method, on many sets at once."""
    size = sets.shape[1]
    flat = matrix.ravel()
    edges = np.empty((len(sets), size - 1))
    for part in batches(len(sets), 64):
        outside = np.sort(sets[part], axis=1)  # the points that are not in the tree yet come first
        rows = np.arange(len(outside))
        to_tree = np.full(outside.shape, np.inf, dtype=matrix.dtype)
        newest = outside[:, -1].copy()
        for n_outside in range(size - 1, 0, -1):
            lengths = to_tree[:, :n_outside]
            to_newest = flat.take(outside[:, :n_outside] + newest[:, None] * len(matrix))
            np.minimum(lengths, to_newest, out=lengths)
            nearest = lengths.argmin(axis=1)
            last = n_outside - 1
            edges[part, last] = lengths[rows, nearest]
            newest = outside[rows, nearest]
            to_tree[rows, nearest] = to_tree[:, last]
            outside[rows, nearest] = outside[:, last]
    return edges


def _boruvka_edges(matrix: Array) -> Array:
    """The edge lengths of one tree, by Borůvka's method, which needs only a few passes."""
    edges = []
    while len(matrix) > 1:
        np.fill_diagonal(matrix, np.inf)
        nodes = np.arange(len(matrix))
        nearest = matrix.argmin(axis=1)
        # Each node joins its nearest. Ties go to the first, so only pairs choose each other.
        is_root = (nearest[nearest] == nodes) & (nodes < nearest)
        edges.append(matrix[nodes, nearest][~is_root])
        parent = np.where(is_root, nodes, nearest)
        for _ in range(len(matrix).bit_length()):
            parent = parent[parent]
        order = np.argsort(parent, kind="stable")
        components = np.split(order, np.flatnonzero(np.diff(parent[order])) + 1)
        for _ in range(2):  # each component becomes one node: first its rows, then its columns
            matrix = np.array([matrix[rows].min(axis=0) for rows in components]).T.copy()
    return np.concatenate([np.empty(0), *edges])


def _sliced_wasserstein(first: Array, second: Array) -> float:
    """Between the diagrams of the bars (0, length), after Carrière, Cuturi and Oudot (2017)."""
    first = first.astype(np.float32)
    second = second.astype(np.float32)
    first_projected = np.hstack([_BAR * first, _DIAGONAL * second])
    second_projected = np.hstack([_BAR * second, _DIAGONAL * first])
    first_projected.sort(axis=1)
    second_projected.sort(axis=1)
    total = np.abs(first_projected - second_projected).sum(dtype=np.float64)
    return float(total / len(_DIRECTIONS))


DISTANCES: dict[str, Distance] = {
    "energy": energy,
    "local_energy": local_energy,
    "persistence": persistence,
}

# Quicker ways to the same value, where one pair of sets is all that is asked for.
_FOR_ONE_PAIR: dict[Distance, OfPoints] = {
    energy: _energy_between,
    local_energy: _local_energy_between,
    persistence: _persistence_between,
}


@dataclass(frozen=True)
class CustomDistance:
    function: OfPoints

    def __call__(self, x: Array, y: Array) -> float:
        name = getattr(self.function, "__name__", "given")
        try:
            value = float(self.function(x.copy(), y.copy()))
        except Exception as error:  # users' own code can raise anything
            raise FaultlineError(
                f"The distance {name} failed: {error!r}. It must take two arrays of the shape "
                "(points, dimensions), and return one number."
            ) from error
        if not np.isfinite(value):
            raise FaultlineError(
                f"The distance {name} gave {value}. Make it return a finite number."
            )
        return value


def find_distance(distance: str | OfPoints) -> Distance | CustomDistance:
    """A built-in one by its name, or the user's function, itself or as `FILE.py:NAME`."""
    if callable(distance):
        return CustomDistance(distance)
    if is_function(distance):
        return CustomDistance(load_function(distance))
    if distance not in DISTANCES:
        remedy = suggestion(distance, DISTANCES)
        raise FaultlineError(f"There is no distance {distance!r}. {remedy}")
    return DISTANCES[distance]


def between(distance: Distance | CustomDistance, x: Array, y: Array) -> float:
    """One distance between two whole sets."""
    check_count(len(x) + len(y))
    if isinstance(distance, CustomDistance):
        return distance(x, y)
    if distance in _FOR_ONE_PAIR:
        return _FOR_ONE_PAIR[distance](x, y)
    indices = np.arange(len(x) + len(y))[None]
    matrix = pairwise(np.vstack([x, y]))
    return float(distance(matrix, indices[:, : len(x)], indices[:, len(x) :])[0])
