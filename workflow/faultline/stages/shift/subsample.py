"""The subsample test: is Y farther from X than X is from itself?"""

import warnings
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.comparison import Comparison, ShiftResult, p_values
from faultline.stages.shift.distances import OfPoints


def subsample_test(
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
    pairs: int = 15,
    repeats: int = 20,
    permutations: int = 199,
) -> ShiftResult:
    """Test whether the candidate `y` (m, d) differs from the reference `x` (n, d).

    After Betthauser et al., arXiv 2202.02339. Rows that share an id move together. The options
    are those of the config's `shift` section, and `distance` may be a function `(x, y) -> float`.

    >>> points = np.random.default_rng(0).normal(size=(200, 8))
    >>> subsample_test(points[:100], points[100:] + 1).shifted
    True
    """
    if pairs < 2 or repeats < 1:
        raise FaultlineError("pairs must be at least 2, and repeats at least 1.")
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
    if calibration == "published":
        return _published_test(comparison, subsample, pairs, repeats)

    if not comparison.can_decide(comparison.pool.counts(subsample, halved=False)):
        return comparison.undecided()
    p_value = comparison.p_value(subsample, permutations)
    counts = comparison.pool.counts(subsample, halved=True)
    null = comparison.null_distances(counts, permutations)
    d_xy = comparison.distances("xy", counts, pairs * repeats)
    p_by_repeat = p_values(d_xy[::pairs], null)
    yes = int(np.sum(p_by_repeat <= level))
    return ShiftResult(
        shifted=p_value <= level,
        p_value=p_value,
        effect_size=comparison.effect,
        yes=yes,
        no=repeats - yes,
        subsample=comparison.pool.size(counts),
        d_xx=comparison.distances("xx", counts, pairs * repeats),
        d_xy=d_xy,
        p_values=p_by_repeat,
    )


def _published_test(
    comparison: Comparison, subsample: int, pairs: int, repeats: int
) -> ShiftResult:
    d_xx = comparison.published_distances(comparison.x, subsample, pairs * repeats)
    d_xy = comparison.published_distances(comparison.y, subsample, pairs * repeats)
    p_by_repeat = welch(d_xx.reshape(repeats, pairs), d_xy.reshape(repeats, pairs))
    yes = int(np.sum(p_by_repeat < comparison.level))
    return ShiftResult(
        shifted=yes > repeats / 2,
        p_value=float(np.median(p_by_repeat)),
        effect_size=comparison.effect,
        yes=yes,
        no=repeats - yes,
        subsample=subsample,
        d_xx=d_xx,
        d_xy=d_xy,
        p_values=p_by_repeat,
    )


def welch(first: Array, second: Array) -> Array:
    """Two-sided p of Welch's t-test for each row. Two constant rows give 1 or 0, never NaN."""
    with warnings.catch_warnings(action="ignore"):  # scipy warns of constant rows
        p_value = scipy.stats.ttest_ind(first, second, axis=1, equal_var=False).pvalue
    return np.nan_to_num(p_value, nan=1)
