"""The energy distance (Székely and Rizzo)."""

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.shift.points import squared_blocks


def energy(matrix: Array, first: Array, second: Array) -> Array:
    """With weights 1/a on one set and −1/b on the other, the distance is −w'Dw. The sets of a pair
    share no index."""
    values = np.zeros(len(first))
    a, b = first.shape[1], second.shape[1]
    # The weights sum to 0, so a constant can come off D. What is left adds up well in float32.
    usual = matrix[:: max(1, len(matrix) // 16)].mean()
    for pairs in batches(len(first), 1024):
        weights = np.zeros((pairs.stop - pairs.start, len(matrix)), dtype=np.float32)
        for row, one, other in zip(weights, first[pairs], second[pairs], strict=True):
            row[one], row[other] = b, -a
        for block in batches(len(matrix), 200):
            # D is symmetric: what lies right of the diagonal's block counts twice.
            upper = matrix[block, block.start :] - usual
            upper[:, : len(upper)] /= 2
            pull = weights[:, block.start :] @ upper.T
            values[pairs] -= 2 * np.einsum("ij,ij->i", pull, weights[:, block])
    return np.maximum(values / (a * b) ** 2, 0)


def whole_energy(x: Array, y: Array) -> float:
    """Each block of distances is summed while it is in the cache, and no matrix is kept."""
    weights = np.repeat([1 / len(x), -1 / len(y)], [len(x), len(y)])
    total = 0.0
    for rows, squared in squared_blocks(x, y):
        block = np.sqrt(squared, out=squared)
        block[:, : len(block)] /= 2
        sides = np.split(block, [max(len(x) - rows.start, 0)], axis=1)
        to_x, to_y = (side.sum(axis=1).astype(np.float64) for side in sides)
        total -= 2 * weights[rows] @ (to_x / len(x) - to_y / len(y))
    return max(float(total), 0.0)
