"""The local energy distance (Betthauser et al.), which looks only at nearest neighbours."""

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.shift.points import squared_blocks


def local_energy(matrix: Array, first: Array, second: Array, k: int = 5) -> Array:
    k = max(1, min(k, first.shape[1] - 1, second.shape[1] - 1))

    def nearest(rows: Array, columns: Array) -> float:
        return _smallest(rows.take(columns, axis=1), k + 1).sum(dtype=np.float64)

    def excess(own: Array, other: Array) -> float:
        blocks = (matrix[own[part]] for part in batches(len(own), 128))  # these stay in the cache
        return sum(nearest(rows, other) - nearest(rows, own) for rows in blocks) / (k * len(own))

    return np.array([excess(a, b) + excess(b, a) for a, b in zip(first, second, strict=True)])


def whole_local_energy(x: Array, y: Array, k: int = 5) -> float:
    """Each block of distances serves its rows and its columns, and no matrix is kept."""
    k = max(1, min(k, len(x) - 1, len(y) - 1))
    nearest = np.full((2, len(x) + len(y), k + 1), np.inf)  # squared, in X and in Y

    def offer(block: Array, first_row: int, first_column: int) -> None:
        rows = slice(first_row, first_row + len(block))
        for kept, side in zip(
            nearest, np.split(block, [max(len(x) - first_column, 0)], 1), strict=True
        ):
            if side.size:
                both = np.empty((len(side), side.shape[1] + k + 1), side.dtype)
                kept[rows] = _smallest(np.concatenate([side, kept[rows]], 1, out=both), k + 1)

    for rows, squared in squared_blocks(x, y):
        offer(squared, rows.start, rows.start)
        offer(squared[:, len(squared) :].T, rows.stop, rows.start)
    to_x, to_y = np.sqrt(nearest).sum(axis=2, where=np.isfinite(nearest)) / k
    return float((to_y - to_x)[: len(x)].mean() + (to_x - to_y)[len(x) :].mean())


def _smallest(block: Array, count: int) -> Array:
    """Each row's `count` least values. The block must be contiguous, and is spoiled."""
    if count > 12 or block.shape[1] < 128:
        block.partition(min(count, block.shape[1]) - 1, axis=1)
        return block[:, :count]
    flat, found = block.ravel(), np.empty((count, len(block)), block.dtype)
    starts = np.arange(0, block.size, block.shape[1])
    # A few passes are quicker than a partition. Distances are never negative, so their bits rank
    # as they do, and integers compare faster.
    for place in range(count):
        least = block.view(f"i{block.itemsize}").argmin(axis=1) + starts
        found[place], flat[least] = flat[least], np.inf
    return found.T
