"""Calibration of a predicted risk: in the large, its slope, and a smooth curve.

These are the measures of Van Calster et al. (BMC Medicine, 2019). Their intervals come from the
sandwich variance, summed by group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import UNKNOWN, Estimate, group_codes, weights_or_ones
from faultline.stats.proportions import proportion_interval

_MAX_LOG_ODDS = 16.0  # a logged risk of 0 or 1 is only a rounded one
_MIN_OF_EACH_CLASS = 10  # for a slope
_MIN_OF_EACH_CLASS_FOR_CURVE = 30
_KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)  # Harrell's, for four knots
_N_CURVE_POINTS = 50
_MAX_ITERATIONS = 50
_MAX_STEP = 2.0  # in log-odds, so that Newton's method does not overshoot


@dataclass(frozen=True)
class RiskCalibration:
    mean_risk: float
    observed: Estimate  # the share of positives
    intercept: Estimate  # to add to the log-odds. It is negative where the risk is overestimated
    slope: Estimate  # it is under 1 where the risks are too extreme


class CurvePoint(NamedTuple):
    risk: float
    observed: Estimate


@dataclass(frozen=True)
class _LogisticFit:
    coefficients: Array
    covariance: Array

    def combination(self, weights: Array) -> Estimate:
        value = float(weights @ self.coefficients)
        margin = 1.96 * np.sqrt(max(weights @ self.covariance @ weights, 0))
        return Estimate(value, value - margin, value + margin)


def _fit_logistic(
    design: Array, y_true: Array, offset: Array | float, groups: Array, weights: Array
) -> _LogisticFit | None:
    """None where the classes are separated, or the design is degenerate.

    scikit-learn's regression takes no offset, and gives no variance.
    """
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MAX_ITERATIONS):
        risk = scipy.special.expit(design @ coefficients + offset)
        scores = design * (weights * (y_true - risk))[:, None]
        information = design.T @ (design * (weights * risk * (1 - risk))[:, None])
        if not np.linalg.cond(information) < 1e12:
            return None
        step = np.linalg.solve(information, scores.sum(axis=0))
        if np.abs(step).max() < 1e-8:
            codes = group_codes(groups)
            by_group = np.array([np.bincount(codes, column) for column in scores.T])
            influence = np.linalg.solve(information, by_group)
            return _LogisticFit(coefficients, influence @ influence.T)
        coefficients += step / max(np.abs(step).max() / _MAX_STEP, 1)
    return None


def _n_in_rarer_class(y_true: Array) -> int:
    return min(int(y_true.sum()), int((~y_true).sum()))


def assess_risk(
    y_true: Array, log_odds: Array, groups: Array, sample_weight: Array | None = None
) -> RiskCalibration:
    """`y_true` is boolean. All arrays have the shape (n_samples,)."""
    weights = weights_or_ones(sample_weight, len(y_true))
    mean_risk = float(np.average(scipy.special.expit(log_odds), weights=weights))
    observed = proportion_interval(y_true, groups, sample_weight=sample_weight)
    if _n_in_rarer_class(y_true) < _MIN_OF_EACH_CLASS:
        return RiskCalibration(mean_risk, observed, UNKNOWN, UNKNOWN)

    log_odds = log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    design = np.column_stack([np.ones(len(y_true)), log_odds])
    in_the_large = _fit_logistic(design[:, :1], y_true, log_odds, groups, weights)
    with_slope = _fit_logistic(design, y_true, 0.0, groups, weights)
    return RiskCalibration(
        mean_risk=mean_risk,
        observed=observed,
        intercept=in_the_large.combination(np.ones(1)) if in_the_large else UNKNOWN,
        slope=with_slope.combination(np.array([0, 1])) if with_slope else UNKNOWN,
    )


def _spline_basis(values: Array, knots: Array) -> Array:
    """A constant, and a restricted cubic spline, which is straight beyond its outer knots."""
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    differences = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    bends = (differences[:, :-1] - differences[:, -1:]) / np.ptp(knots)
    return np.column_stack([np.ones(len(values)), values, bends])


def calibration_curve(
    y_true: Array, log_odds: Array, groups: Array, sample_weight: Array | None = None
) -> list[CurvePoint]:
    """The share of positives as a smooth function of the risk. Empty where samples are too few."""
    if _n_in_rarer_class(y_true) < _MIN_OF_EACH_CLASS_FOR_CURVE:
        return []
    weights = weights_or_ones(sample_weight, len(y_true))
    log_odds = log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    knots = np.unique(np.quantile(log_odds, _KNOT_QUANTILES))
    if len(knots) < 2:
        return []
    fit = _fit_logistic(_spline_basis(log_odds, knots), y_true, 0.0, groups, weights)
    if not fit:
        return []
    lowest, highest = scipy.special.expit(np.quantile(log_odds, [0.002, 0.998]))
    risks = np.linspace(lowest, highest, _N_CURVE_POINTS)
    rows = _spline_basis(scipy.special.logit(risks), knots)
    return [
        CurvePoint(risk, Estimate(*scipy.special.expit(fit.combination(row))))
        for risk, row in zip(risks, rows, strict=True)
    ]
