"""The distance between dimension-0 persistence diagrams, whose bars are a spanning tree's edges."""

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.shift.points import pairwise

_DIRECTIONS = np.pi * (0.5 + np.arange(50)[:, None] / 50)
# In each direction, how far a bar of length 1 projects, and its image on the diagonal.
_BAR = np.sin(_DIRECTIONS).astype(np.float32)
_DIAGONAL = ((np.sin(_DIRECTIONS) + np.cos(_DIRECTIONS)) / 2).astype(np.float32)


def persistence(matrix: Array, first: Array, second: Array) -> Array:
    bars = zip(_tree_edges(matrix, first), _tree_edges(matrix, second), strict=True)
    return np.array([_sliced_wasserstein(a, b) for a, b in bars])


def whole_persistence(x: Array, y: Array) -> float:
    """No distance between the sets is needed."""
    return _sliced_wasserstein(*(_spanning_tree(pairwise(points)) for points in (x, y)))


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


def _sliced_wasserstein(first: Array, second: Array) -> float:
    """Between the diagrams of the bars (0, length), after Carrière, Cuturi and Oudot (2017)."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    one = np.hstack([_BAR * first, _DIAGONAL * second])
    other = np.hstack([_BAR * second, _DIAGONAL * first])
    one.sort(axis=1)
    other.sort(axis=1)
    return float(np.abs(one - other).sum(dtype=np.float64) / len(_DIRECTIONS))
