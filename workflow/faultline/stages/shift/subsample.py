"""The subsample test: is Y farther from X than X is from itself?"""

import warnings
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.comparison import Comparison, p_values
from faultline.stages.shift.result import ShiftResult


def subsample_test(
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
    pairs: int = 15,
    repeats: int = 20,
    permutations: int = 199,
) -> ShiftResult:
    """Test whether the candidate `y` (m, d) differs from the reference `x` (n, d).

    After Betthauser et al., arXiv 2202.02339. Rows that share an id move together. The options
    are those of the config's `shift` section.

    >>> points = np.random.default_rng(0).normal(size=(200, 8))
    >>> subsample_test(points[:100], points[100:] + 1).shifted
    True
    """
    if pairs < 2 or repeats < 1:
        raise FaultlineError("pairs must be at least 2, and repeats at least 1.")
    sets = Comparison(
        x, y, (x_ids, y_ids),
        distance=distance, calibration=calibration, subsample=subsample, level=level, seed=seed,
    )  # fmt: skip
    if calibration == "published":
        return _published(sets, subsample, pairs, repeats)

    if undecided := sets.too_few(sets.pool.counts(subsample, halved=False)):
        return undecided
    p_value = sets.p_value(subsample, permutations)
    halves = sets.pool.counts(subsample, halved=True)
    null = sets.null(halves, permutations)
    d_xy = sets.distances("xy", halves, pairs * repeats)
    repeated = p_values(d_xy[::pairs], null)
    yes = int(np.sum(repeated <= level))
    return ShiftResult(
        shifted=p_value <= level,
        p_value=p_value,
        effect_size=sets.effect,
        yes=yes,
        no=repeats - yes,
        subsample=sets.pool.size(halves),
        d_xx=sets.distances("xx", halves, pairs * repeats),
        d_xy=d_xy,
        p_values=repeated,
    )


def _published(sets: Comparison, subsample: int, pairs: int, repeats: int) -> ShiftResult:
    d_xx = sets.published(sets.x, subsample, pairs * repeats)
    d_xy = sets.published(sets.y, subsample, pairs * repeats)
    repeated = welch(d_xx.reshape(repeats, pairs), d_xy.reshape(repeats, pairs))
    yes = int(np.sum(repeated < sets.level))
    return ShiftResult(
        shifted=yes > repeats / 2,
        p_value=float(np.median(repeated)),
        effect_size=sets.effect,
        yes=yes,
        no=repeats - yes,
        subsample=subsample,
        d_xx=d_xx,
        d_xy=d_xy,
        p_values=repeated,
    )


def welch(first: Array, second: Array) -> Array:
    """Two-sided p of Welch's t-test for each row. Two constant rows give 1 or 0, never NaN."""
    with warnings.catch_warnings(action="ignore"):  # scipy warns of constant rows
        return np.nan_to_num(
            scipy.stats.ttest_ind(first, second, axis=1, equal_var=False).pvalue, nan=1
        )
