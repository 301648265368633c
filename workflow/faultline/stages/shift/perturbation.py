"""The perturbation test: is Y farther from X than noise that does no harm would move it?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.comparison import Comparison, p_values
from faultline.stages.shift.criteria import THRESHOLDS, Criterion, kept_accuracy, knn_recall
from faultline.stages.shift.distances import between
from faultline.stages.shift.result import ShiftResult

_DRAWS = 3
_NOISE = np.logspace(-2, 0, 10)
_LOWER, _HIGHER = np.logspace(-4, -2, 10)[:-1], np.logspace(0, 2, 10)[1:]


@dataclass(frozen=True)
class _Draw:
    clean: Array
    against: Array  # what its noisy copies are measured against
    criterion: Criterion


def perturbation_test(
    x: ArrayLike,
    y: ArrayLike,
    distance: str = "energy",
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
    if criterion not in THRESHOLDS or repeats < 1:
        raise FaultlineError("criterion must be knn_recall or accuracy, and repeats at least 1.")
    threshold = THRESHOLDS[criterion] if threshold is None else threshold
    sets = Comparison(
        x, y, (x_ids, y_ids),
        distance=distance, calibration=calibration, subsample=subsample, level=level, seed=seed,
    )  # fmt: skip
    published = calibration == "published"
    counts = sets.pool.counts(subsample, halved=True)
    if not published and (undecided := sets.too_few(counts)):
        return undecided
    codes = _label_codes(labels, len(sets.x)) if criterion == "accuracy" else None
    size = min(subsample, len(sets.x), len(sets.y)) if published else sets.pool.size(counts)
    draws = [_draw(sets, size if published else counts, codes) for _ in range(_DRAWS)]
    noise, kept, moved = _curve(sets, draws, threshold)

    # Levels count as tolerated up to the first that fails.
    tolerated = int(np.argmin(np.append(np.median(kept, axis=1) >= threshold, False)))
    boundary = float(np.median(moved[tolerated - 1])) if tolerated else np.nan
    note = ""
    if not published and not any(np.ptp(draw.clean, axis=0).any() for draw in draws):
        tolerated, boundary, note = (
            0,
            np.nan,
            "The reference does not vary, so no noise counts as harmless.",
        )
    elif tolerated in (0, len(noise)):
        which = "No" if not tolerated else "Every"
        note = f"{which} noise level from {noise[0]:g} to {noise[-1]:g} meets the criterion."

    if published:
        d_xx, d_xy = np.empty(0), sets.published(sets.y, size, repeats * _DRAWS)
    else:
        d_xx = sets.distances("xx", counts, 100)
        d_xy = sets.distances("xy", counts, repeats * _DRAWS)
    medians = np.append(np.median(d_xy), np.median(d_xy.reshape(repeats, _DRAWS), axis=1))
    p = np.full(len(medians), np.nan)
    if not published:
        null = sets.null(counts, permutations)
        p = p_values(medians, null)
        # Never below what chance alone gives, within the reference or after relabelling.
        chance = max(np.quantile(d_xx, 1 - level), np.quantile(null, 1 - level))
        boundary = float(np.fmax(boundary, chance))
    beyond = (medians >= boundary * (1 - 1e-6)) & ~(p > level)
    unknown = np.isnan(boundary) or (tolerated == len(noise) and beyond[0])
    return ShiftResult(
        shifted=None if unknown else bool(beyond[0]),
        p_value=float(p[0]),
        effect_size=sets.effect,
        yes=int(beyond[1:].sum()),
        no=int((~beyond[1:]).sum()),
        subsample=size,
        d_xx=d_xx,
        d_xy=d_xy,
        p_values=np.empty(0) if published else p[1:],
        note=note,
        boundary=boundary,
        threshold=threshold,
        noise=noise,
        noise_criterion=kept,
        noise_distance=moved,
    )


def _label_codes(labels: ArrayLike | None, count: int) -> Array:
    given = np.asarray(labels)
    if given.shape != (count,):
        raise FaultlineError("The criterion `accuracy` needs `labels`, one for each row of x.")
    codes = np.unique(given, return_inverse=True)[1]
    return np.where(given >= 0, codes, -1) if given.dtype.kind in "if" else codes


def _draw(sets: Comparison, size: int | list[int], labels: Array | None) -> _Draw:
    """A subsample of X: `size` rows to measure against themselves as published, or so many ids
    per stratum to measure against a disjoint subsample."""
    if isinstance(size, int):
        order = sets.rng.permutation(len(sets.x))
        rows, others = order[:size], order[-size:]
    else:
        rows, others = (sets.pool.rows[side[0]] for side in sets.pool.draw("xx", size, 1, sets.rng))
    clean, other = sets.standardise(sets.x[rows]), sets.standardise(sets.x[others])
    if labels is None:
        criterion = knn_recall(clean)
    else:
        criterion = kept_accuracy(clean, labels[rows], other, labels[others])
    return _Draw(clean, clean if isinstance(size, int) else other, criterion)


def _curve(sets: Comparison, draws: list[_Draw], threshold: float) -> tuple[Array, Array, Array]:
    """Noise levels, with the criterion and distance of each draw, widened where that is needed."""

    def measure(levels: Array) -> Array:
        found = np.empty((len(levels), 2, len(draws)))
        for row, spread in enumerate(levels):
            for column, draw in enumerate(draws):
                noisy = draw.clean + sets.rng.normal(0, spread, draw.clean.shape)
                moved = between(sets.distance, draw.against, noisy)
                found[row, :, column] = draw.criterion(noisy), moved
        return found

    noise, found = _NOISE, measure(_NOISE)
    meets = np.median(found[:, 0], axis=1) >= threshold
    if not meets[0]:
        noise, found = np.append(_LOWER, noise), np.vstack([measure(_LOWER), found])
    elif meets.all():
        noise, found = np.append(noise, _HIGHER), np.vstack([found, measure(_HIGHER)])
    return noise, found[:, 0], found[:, 1]
