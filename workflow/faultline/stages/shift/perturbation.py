"""The perturbation test: is Y farther from X than noise that does no harm would move it?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.comparison import Comparison, ShiftResult, p_values
from faultline.stages.shift.distances import OfPoints, between
from faultline.stages.shift.points import pairwise

# What noise must preserve. Prepared on a clean subsample, it scores noisy copies from 0 to 1.
Criterion = Callable[[Array], float]

_THRESHOLDS = {"knn_recall": 0.8, "accuracy": 0.95}
_N_DRAWS = 3
_NOISE = np.logspace(-2, 0, 10)
_LOWER_NOISE = np.logspace(-4, -2, 10)[:-1]
_HIGHER_NOISE = np.logspace(0, 2, 10)[1:]


@dataclass(frozen=True)
class _Draw:
    clean: Array
    baseline: Array  # what its noisy copies are measured against
    criterion: Criterion


@dataclass(frozen=True)
class _NoiseCurve:
    levels: Array
    scores: Array  # (n_levels, n_draws), by the criterion
    distances: Array  # (n_levels, n_draws)

    def meets(self, threshold: float) -> Array:
        return np.median(self.scores, axis=1) >= threshold

    def followed_by(self, higher: "_NoiseCurve") -> "_NoiseCurve":
        return _NoiseCurve(
            np.append(self.levels, higher.levels),
            np.vstack([self.scores, higher.scores]),
            np.vstack([self.distances, higher.distances]),
        )


def perturbation_test(
    x: ArrayLike,
    y: ArrayLike,
    distance: str | OfPoints = "energy",
    seed: int = 0,
    *,
    x_ids: ArrayLike | None = None,
    y_ids: ArrayLike | None = None,
    calibration: Literal["permutation", "published"] = "permutation",
    level: float = 0.05,
    subsample: int = 1000,
    repeats: int = 20,
    permutations: int = 199,
    criterion: Literal["knn_recall", "accuracy"] = "knn_recall",
    threshold: float | None = None,
    labels: ArrayLike | None = None,
) -> ShiftResult:
    """Test whether the candidate `y` lies beyond the noise that the reference `x` tolerates.

    After Betthauser et al., arXiv 2202.02339. Shapes and options are as for `subsample_test`.
    The criterion `accuracy` needs `labels` for `x`; a negative number marks a row without one.

    >>> points = np.random.default_rng(0).normal(size=(200, 8))
    >>> perturbation_test(points[:100], points[100:] + 1).shifted
    True
    """
    if criterion not in _THRESHOLDS or repeats < 1:
        raise FaultlineError("criterion must be knn_recall or accuracy, and repeats at least 1.")
    if threshold is None:
        threshold = _THRESHOLDS[criterion]
    comparison = Comparison(
        x,
        y,
        (x_ids, y_ids),
        distance=distance,
        calibration=calibration,
        subsample=subsample,
        level=level,
        seed=seed,
    )
    is_published = calibration == "published"
    counts = comparison.pool.counts(subsample, halved=True)
    if not is_published and not comparison.can_decide(counts):
        return comparison.undecided()

    y_true = _label_codes(labels, len(comparison.x)) if criterion == "accuracy" else None
    if is_published:
        size = min(subsample, len(comparison.x), len(comparison.y))
        draws = [_draw_as_published(comparison, size, y_true) for _ in range(_N_DRAWS)]
    else:
        size = comparison.pool.size(counts)
        draws = [_draw_disjoint(comparison, counts, y_true) for _ in range(_N_DRAWS)]
    curve = _noise_curve(comparison, draws, threshold)

    # Levels count as tolerated up to the first that fails.
    n_tolerated = int(np.argmin(np.append(curve.meets(threshold), False)))
    note = ""
    if not is_published and not any(np.ptp(draw.clean, axis=0).any() for draw in draws):
        n_tolerated = 0
        note = "The reference does not vary, so no noise counts as harmless."
    elif n_tolerated in (0, len(curve.levels)):
        note = (
            f"{'Every' if n_tolerated else 'No'} noise level from {curve.levels[0]:g} to "
            f"{curve.levels[-1]:g} meets the criterion."
        )
    boundary = float(np.median(curve.distances[n_tolerated - 1])) if n_tolerated else np.nan

    if is_published:
        d_xx = np.empty(0)
        d_xy = comparison.published_distances(comparison.y, size, repeats * _N_DRAWS)
    else:
        d_xx = comparison.distances("xx", counts, 100)
        d_xy = comparison.distances("xy", counts, repeats * _N_DRAWS)
    # The median of all distances comes first, and then that of each repeat.
    medians = np.append(np.median(d_xy), np.median(d_xy.reshape(repeats, _N_DRAWS), axis=1))
    p = np.full(len(medians), np.nan)
    if not is_published:
        null = comparison.null_distances(counts, permutations)
        p = p_values(medians, null)
        # Never below what chance alone gives, within the reference or after relabelling.
        by_chance = max(np.quantile(d_xx, 1 - level), np.quantile(null, 1 - level))
        boundary = float(np.fmax(boundary, by_chance))
    is_beyond = (medians >= boundary * (1 - 1e-6)) & ~(p > level)
    is_undecided = np.isnan(boundary) or (n_tolerated == len(curve.levels) and is_beyond[0])
    return ShiftResult(
        shifted=None if is_undecided else bool(is_beyond[0]),
        p_value=float(p[0]),
        effect_size=comparison.effect,
        yes=int(is_beyond[1:].sum()),
        no=int((~is_beyond[1:]).sum()),
        subsample=size,
        d_xx=d_xx,
        d_xy=d_xy,
        p_values=np.empty(0) if is_published else p[1:],
        note=note,
        boundary=boundary,
        threshold=threshold,
        noise=curve.levels,
        noise_criterion=curve.scores,
        noise_distance=curve.distances,
    )


def _label_codes(labels: ArrayLike | None, n_samples: int) -> Array:
    values = np.asarray(labels)
    if values.shape != (n_samples,):
        raise FaultlineError("The criterion `accuracy` needs `labels`, one for each row of x.")
    codes = np.unique(values, return_inverse=True)[1]
    return np.where(values >= 0, codes, -1) if values.dtype.kind in "if" else codes


def _draw_as_published(comparison: Comparison, size: int, y_true: Array | None) -> _Draw:
    """Rows of X, whose noisy copies are measured against themselves."""
    order = comparison.rng.permutation(len(comparison.x))
    draw = _prepare(comparison, order[:size], order[-size:], y_true)
    return _Draw(draw.clean, draw.clean, draw.criterion)


def _draw_disjoint(comparison: Comparison, counts: list[int], y_true: Array | None) -> _Draw:
    """Ids of X, whose noisy copies are measured against other ids."""
    pool = comparison.pool
    (first,), (second,) = pool.draw("xx", counts, 1, comparison.rng)
    return _prepare(comparison, pool.rows[first], pool.rows[second], y_true)


def _prepare(comparison: Comparison, rows: Array, other_rows: Array, y_true: Array | None) -> _Draw:
    clean = comparison.standardise(comparison.x[rows])
    others = comparison.standardise(comparison.x[other_rows])
    if y_true is None:
        return _Draw(clean, others, knn_recall(clean))
    return _Draw(clean, others, _kept_accuracy(clean, y_true[rows], others, y_true[other_rows]))


def _noise_curve(comparison: Comparison, draws: list[_Draw], threshold: float) -> _NoiseCurve:
    """Over the usual noise levels, and lower or higher ones where the threshold is not crossed."""

    def measure(levels: Array) -> _NoiseCurve:
        scores = np.empty((len(levels), len(draws)))
        distances = np.empty_like(scores)
        for row, deviation in enumerate(levels):
            for column, draw in enumerate(draws):
                noisy = draw.clean + comparison.rng.normal(0, deviation, draw.clean.shape)
                distances[row, column] = between(comparison.distance, draw.baseline, noisy)
                scores[row, column] = draw.criterion(noisy)
        return _NoiseCurve(levels, scores, distances)

    curve = measure(_NOISE)
    meets = curve.meets(threshold)
    if not meets[0]:
        return measure(_LOWER_NOISE).followed_by(curve)
    if meets.all():
        return curve.followed_by(measure(_HIGHER_NOISE))
    return curve


def knn_recall(clean: Array, k: int = 10) -> Criterion:
    """The share of each point's k nearest neighbours that stay so. k shrinks for a small set."""
    k = max(1, min(k, len(clean) // 3))

    def distances_to_others(points: Array) -> Array:
        matrix = pairwise(points)
        np.fill_diagonal(matrix, np.inf)
        return matrix

    distances = distances_to_others(clean)
    # Equal points tie, and any of them will do as a neighbour.
    is_neighbour = distances <= np.partition(distances, k - 1, axis=1)[:, k - 1 : k] + 1e-5

    def score(noisy: Array) -> float:
        neighbours = np.argpartition(distances_to_others(noisy), k - 1, axis=1)[:, :k]
        return float(np.take_along_axis(is_neighbour, neighbours, axis=1).mean())

    return score


def _kept_accuracy(clean: Array, y_true: Array, x_train: Array, y_train: Array) -> Criterion:
    """The share of its accuracy that a linear probe, fitted on other points, keeps."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    test = y_true >= 0
    train = y_train >= 0
    if len(np.unique(y_train[train])) < 2 or not test.any():
        raise FaultlineError(
            "The criterion `accuracy` needs several labelled reference samples of at least two "
            "classes. Add some, or use `knn_recall`."
        )
    probe = LogisticRegression(max_iter=1000).fit(x_train[train], y_train[train])
    clean_accuracy = max(probe.score(clean[test], y_true[test]), 1e-9)
    return lambda noisy: float(probe.score(noisy[test], y_true[test]) / clean_accuracy)
