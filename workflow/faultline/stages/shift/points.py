"""Sets of embeddings: checking, standardising, and the distances between their points."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faultline import limits
from faultline.arrays import Array
from faultline.errors import FaultlineError, listing
from faultline.parallel import batches

_VALUES_AT_ONCE = 2**21
_ROWS_AT_ONCE = 200
_DOUBTFUL = 0.05  # of a squared norm. Above it, float32 keeps a distance to about 1e-5


def as_sets(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Two matrices of one width. Nothing is copied, so they may be memory-mapped."""
    y = _in_order_of(x, y)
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


def _in_order_of(x: Any, y: Any) -> Any:
    """The columns of two DataFrames are matched by name, unless they have no name in common."""
    first, second = (list(getattr(side, "columns", ())) for side in (x, y))
    if all(
        a == b or (a not in second and b not in first) for a, b in zip(first, second, strict=False)
    ):
        return y
    if set(first) != set(second) or not len(first) == len(second) == len(set(first)):
        raise FaultlineError(
            f"x has the columns {listing(first)}, and y has {listing(second)}. Give both the same "
            "columns, each once."
        )
    return y[first]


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


def check_count(count: int) -> None:
    if count > limits.POOLED_POINTS:
        raise FaultlineError(
            f"{count:,} points are more than the {limits.POOLED_POINTS:,} that one distance "
            "can take. Pass a sample, or use subsample_test, which draws its own."
        )


def _about_mean(sets: Sequence[Array], dtype: type) -> Array:
    """The sets' rows about their mean, each followed by its squared norm and a 1."""
    ends = np.cumsum([len(points) for points in sets])
    centre = np.mean(
        [points.mean(axis=0, dtype=np.result_type(points, dtype)) for points in sets], axis=0
    )
    rows = np.empty((ends[-1], len(centre) + 2), dtype)
    with np.errstate(over="ignore"):
        for points, place in zip(sets, np.split(rows, ends[:-1]), strict=True):
            np.subtract(points, centre, out=place[:, :-2])
        rows[:, -2], rows[:, -1] = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2]), 1
    return rows


def squared_blocks(*sets: Array) -> Iterator[tuple[slice, Array]]:
    """Squared distances from each block of the sets' joined rows to all rows from that block on.
    Each block overwrites the last, since fresh memory costs as much as the arithmetic.

    They come from float32 products about the mean. Those lose near-equal points far from it, so
    such pairs are measured again.
    """
    quick = _about_mean(sets, np.float32)
    if not 1e-24 < quick[:, -2].max() < 1e24:  # too near the ends of float32's range
        quick = _about_mean(sets, np.float64)
    norms, room = quick[:, -2], np.empty(min(_ROWS_AT_ONCE, len(quick)) * len(quick), quick.dtype)
    joined = cache(lambda: np.vstack(sets))
    for rows in batches(len(quick), _ROWS_AT_ONCE):
        left, right = -2 * quick[rows], quick[rows.start :]
        left[:, -2], left[:, -1] = 1, norms[rows]  # so that the product adds both norms
        squared = room[: len(left) * len(right)].reshape(len(left), -1)
        np.matmul(left, right.T, out=squared)
        np.fill_diagonal(squared, np.inf)
        # Close points have like norms, so the row's own norm is the scale of the error.
        floor = _DOUBTFUL * norms[rows]
        if len(unsure := np.flatnonzero(squared.min(axis=1) <= floor)):
            within, other = np.nonzero(squared[unsure] <= floor[unsure, None])
            _measure_again(squared, unsure[within], other, joined()[rows.start :])
        np.fill_diagonal(squared, 0)
        yield rows, squared


def _measure_again(squared: Array, first: Array, second: Array, points: Array) -> None:
    if len(first) * 100 < squared.size or points.shape[1] <= 8:
        gaps = points[first] - points[second].astype(np.float64)
        squared[first, second] = np.einsum("ij,ij->i", gaps, gaps)
    else:  # tight clusters: products in float64 are cheaper than so many differences
        exact = points - points.mean(axis=0, dtype=np.float64)
        norms = np.einsum("ij,ij->i", exact, exact)
        products = (exact[: len(squared)] @ exact.T)[first, second]
        squared[first, second] = np.maximum(norms[first] + norms[second] - 2 * products, 0)


def pairwise(points: Array) -> Array:
    """All Euclidean distances, as float32. Exactly symmetric, as the spanning tree needs."""
    check_count(len(points))
    matrix = np.empty((len(points), len(points)), dtype=np.float32)
    for rows, squared in squared_blocks(points):
        block = np.sqrt(squared, out=matrix[rows, rows.start :])
        matrix[rows, rows] = np.minimum(block[:, : len(block)], block[:, : len(block)].T)
        matrix[rows.stop :, rows] = block[:, len(block) :].T
    return matrix
