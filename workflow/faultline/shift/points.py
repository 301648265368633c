"""Sets of embeddings: checking, standardising, and the distances between their points."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from faultline import limits
from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.parallel import batches

_VALUES_AT_ONCE = 2**21


def as_sets(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Two matrices of one width. Nothing is copied, so they may be memory-mapped."""
    first, second = (a[:, None] if a.ndim == 1 else a for a in (np.asarray(x), np.asarray(y)))
    for name, points in (("x", first), ("y", second)):
        if points.ndim != 2 or not points.size or points.dtype.kind not in "biuf":
            raise FaultlineError(
                f"{name} holds {points.dtype} of shape {points.shape}. Give a matrix of numbers."
            )
        for block in _blocks(points):
            if not (finite := np.isfinite(points[block]).all(axis=1)).all():
                row = block.start + finite.argmin()
                raise FaultlineError(f"{name}[{row}] holds NaN or infinity. Remove that row.")
    if first.shape[1] != second.shape[1]:
        raise FaultlineError(
            f"The reference has {first.shape[1]} dimensions and the candidate {second.shape[1]}. "
            "Take both from the same layer of the same model."
        )
    return first, second


def _blocks(points: Array) -> list[slice]:
    return batches(len(points), max(1, _VALUES_AT_ONCE // points.shape[1]))


def standardiser(x: Array, y: Array) -> Callable[[Array], Array]:
    """Standardises each column on X and Y together. Constant columns are dropped.

    Otherwise noise would be added to a network's dead units, where no data ever lie.
    """
    count = len(x) + len(y)
    blocks = [points[block] for points in (x, y) for block in _blocks(points)]
    mean = np.sum([block.sum(axis=0, dtype=np.float64) for block in blocks], axis=0) / count
    spread = np.sqrt(sum(np.square(block - mean).sum(axis=0) for block in blocks) / count)
    varies = spread > 1e-12 * np.abs(mean)
    if not varies.any():
        return lambda points: np.zeros((len(points), 1))
    return lambda points: (points[:, varies] - mean[varies]) / spread[varies]


def pairwise(points: Array) -> Array:
    """All Euclidean distances, by matrix products.

    The products are taken in float64 about the mean: float32 would lose near-equal points far
    from the origin. Only the finished distances are rounded to float32.
    """
    if len(points) > limits.POOLED_POINTS:
        raise FaultlineError(
            f"{len(points):,} points are more than the {limits.POOLED_POINTS:,} that one distance "
            "can take. Pass a sample, or use subsample_test, which draws its own."
        )
    centred = points - points.mean(axis=0, dtype=np.float64)
    norms = np.einsum("ij,ij->i", centred, centred)
    matrix = np.empty((len(points), len(points)), dtype=np.float32)
    for rows in batches(len(points), 256):
        rest = slice(rows.start, None)  # the matrix is symmetric
        squared = (-2 * centred[rows]) @ centred[rest].T
        squared += norms[rows, None]
        squared += norms[rest]
        block = np.sqrt(np.maximum(squared, 0, out=squared), out=squared).astype(np.float32)
        matrix[rows, rest] = block
        matrix[rest, rows] = block.T
    np.fill_diagonal(matrix, 0)
    return matrix
