"""Sets of embeddings: checking, standardising, and the distances between their points."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from faultline import limits
from faultline.arrays import Array
from faultline.errors import FaultlineError, listing
from faultline.parallel import batches

_VALUES_AT_ONCE = 2**21
_ROWS_AT_ONCE = 200
_IMPRECISE_BELOW = 0.05  # of a squared norm. Above it, float32 keeps a distance to about 1e-5


def as_sets(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Two matrices of one width. Nothing is copied, so they may be memory-mapped."""
    y = _align_columns(x, y)
    reference = _as_matrix(x, "x")
    candidate = _as_matrix(y, "y")
    if reference.shape[1] != candidate.shape[1]:
        raise FaultlineError(
            f"The reference has {reference.shape[1]} dimensions and the candidate "
            f"{candidate.shape[1]}. Take both from the same layer of the same model."
        )
    return reference, candidate


def _as_matrix(values: ArrayLike, name: str) -> Array:
    points = np.asarray(values)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or not points.size or points.dtype.kind not in "biuf":
        raise FaultlineError(
            f"{name} holds {points.dtype} of shape {points.shape}. Give a matrix of numbers."
        )
    for block in _row_blocks(points):
        is_finite = np.isfinite(points[block]).all(axis=1)
        if not is_finite.all():
            row = block.start + is_finite.argmin()
            raise FaultlineError(f"{name}[{row}] holds NaN or infinity. Remove that row.")
    return points


def _align_columns(x: ArrayLike, y: ArrayLike) -> ArrayLike:
    """The columns of two DataFrames are matched by name, unless they have no name in common."""
    x_names = list(getattr(x, "columns", ()))
    y_names = list(getattr(y, "columns", ()))
    if all(
        x_name == y_name or (x_name not in y_names and y_name not in x_names)
        for x_name, y_name in zip(x_names, y_names, strict=False)
    ):
        return y
    if set(x_names) != set(y_names) or not len(x_names) == len(y_names) == len(set(x_names)):
        raise FaultlineError(
            f"x has the columns {listing(x_names)}, and y has {listing(y_names)}. Give both the "
            "same columns, each once."
        )
    return np.asarray(y)[:, [y_names.index(name) for name in x_names]]


def _row_blocks(points: Array) -> list[slice]:
    return batches(len(points), max(1, _VALUES_AT_ONCE // points.shape[1]))


def standardiser(x: Array, y: Array) -> Callable[[Array], Array]:
    """Standardises each column on X and Y together. Constant columns are dropped.

    Otherwise noise would be added to a network's dead units, where no data ever lie.
    """
    n_points = len(x) + len(y)
    blocks = [points[block] for points in (x, y) for block in _row_blocks(points)]
    mean = np.sum([block.sum(axis=0, dtype=np.float64) for block in blocks], axis=0) / n_points
    deviation = np.sqrt(sum(np.square(block - mean).sum(axis=0) for block in blocks) / n_points)
    varies = deviation > 1e-12 * np.abs(mean)
    if not varies.any():
        return lambda points: np.zeros((len(points), 1))
    return lambda points: (points[:, varies] - mean[varies]) / deviation[varies]


def check_count(n_points: int) -> None:
    if n_points > limits.POOLED_POINTS:
        raise FaultlineError(
            f"{n_points:,} points are more than the {limits.POOLED_POINTS:,} that one distance "
            "can take. Pass a sample, or use subsample_test, which draws its own."
        )


def _centre_and_augment(sets: Sequence[Array], dtype: type) -> Array:
    """The sets' rows about their mean, each followed by its squared norm and a 1."""
    ends = np.cumsum([len(points) for points in sets])
    means = [points.mean(axis=0, dtype=np.result_type(points, dtype)) for points in sets]
    centre = np.mean(means, axis=0)
    rows = np.empty((ends[-1], len(centre) + 2), dtype)
    with np.errstate(over="ignore"):
        for points, target in zip(sets, np.split(rows, ends[:-1]), strict=True):
            np.subtract(points, centre, out=target[:, :-2])
        rows[:, -2] = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2])
    rows[:, -1] = 1
    return rows


def squared_blocks(*sets: Array) -> Iterator[tuple[slice, Array]]:
    """Squared distances from each block of the sets' joined rows to all rows from that block on.

    Each block overwrites the last, since fresh memory costs as much as the arithmetic. They come
    from float32 products about the mean. Those lose near-equal points far from it, so such pairs
    are measured again.
    """
    augmented = _centre_and_augment(sets, np.float32)
    if not 1e-24 < augmented[:, -2].max() < 1e24:  # too near the ends of float32's range
        augmented = _centre_and_augment(sets, np.float64)
    n_points = len(augmented)
    norms = augmented[:, -2]
    buffer = np.empty(min(_ROWS_AT_ONCE, n_points) * n_points, augmented.dtype)
    joined = cache(lambda: np.vstack(sets))
    for rows in batches(n_points, _ROWS_AT_ONCE):
        left = -2 * augmented[rows]
        left[:, -2] = 1  # with the next line, this makes the product add both norms
        left[:, -1] = norms[rows]
        right = augmented[rows.start :]
        squared = buffer[: len(left) * len(right)].reshape(len(left), -1)
        np.matmul(left, right.T, out=squared)
        np.fill_diagonal(squared, np.inf)
        # Close points have like norms, so the row's own norm is the scale of the error.
        floor = _IMPRECISE_BELOW * norms[rows]
        imprecise = np.flatnonzero(squared.min(axis=1) <= floor)
        if len(imprecise):
            # On a matrix, `nonzero` is ten times slower.
            flat_positions = np.flatnonzero(squared[imprecise] <= floor[imprecise, None])
            positions, columns = np.divmod(flat_positions, squared.shape[1])
            _measure_again(squared, imprecise[positions], columns, joined()[rows.start :])
        np.fill_diagonal(squared, 0)
        yield rows, squared


def _measure_again(squared: Array, rows: Array, columns: Array, points: Array) -> None:
    if len(rows) * 100 < squared.size or points.shape[1] <= 8:
        differences = points[rows] - points[columns].astype(np.float64)
        squared[rows, columns] = np.einsum("ij,ij->i", differences, differences)
    else:  # tight clusters: products in float64 are cheaper than so many differences
        centred = points - points.mean(axis=0, dtype=np.float64)
        norms = np.einsum("ij,ij->i", centred, centred)
        products = (centred[: len(squared)] @ centred.T)[rows, columns]
        squared[rows, columns] = np.maximum(norms[rows] + norms[columns] - 2 * products, 0)


def pairwise(points: Array) -> Array:
    """All Euclidean distances, as float32. Exactly symmetric, as the spanning tree needs."""
    check_count(len(points))
    matrix = np.empty((len(points), len(points)), dtype=np.float32)
    for rows, squared in squared_blocks(points):
        block = np.sqrt(squared, out=matrix[rows, rows.start :])
        square = block[:, : len(block)]
        matrix[rows, rows] = np.minimum(square, square.T)
        matrix[rows.stop :, rows] = block[:, len(block) :].T
    return matrix
