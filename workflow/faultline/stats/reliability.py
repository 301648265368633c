"""The reliability curve, and the expected calibration error of Naeini et al. (2015)."""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import Estimate, effective_ids, mean_share

_BINS, _DRAWS = 10, 9999


@dataclass(frozen=True)
class Bin:
    start: float
    end: float
    n_samples: int
    n_independent: int  # the rows of one id err together
    confidence: float
    observed: Estimate


@dataclass(frozen=True)
class Reliability:
    curve: list[Bin]
    error: Estimate
    chance_error: float  # the mean error of a calibrated model, on bins of these sizes
    p_value: float


def reliability_curve(confidence: Array, is_right: Array, ids: Array) -> list[Bin]:
    positions = np.minimum(confidence * _BINS + 1e-9, _BINS - 1).astype(int)
    curve = []
    for position in np.unique(positions):
        members = positions == position
        curve.append(
            Bin(
                start=position / _BINS,
                end=(position + 1) / _BINS,
                n_samples=members.sum(),
                n_independent=max(round(effective_ids(ids[members])), 1),
                confidence=confidence[members].mean(),
                observed=mean_share(is_right[members], ids[members]),
            )
        )
    return curve


def assess_reliability(confidence: Array, is_right: Array, ids: Array) -> Reliability:
    """`confidence` is each sample's probability of its likeliest class."""
    curve = reliability_curve(confidence, is_right, ids)
    weights = np.array([bin_.n_samples for bin_ in curve]) / len(confidence)
    sizes = [bin_.n_independent for bin_ in curve]
    stated = np.array([bin_.confidence for bin_ in curve])
    observed = np.array([bin_.observed.value for bin_ in curve])
    error = weights @ np.abs(observed - stated)

    def chance_errors(true_rates: Array) -> Array:
        rng = np.random.default_rng(0)
        drawn = rng.binomial(sizes, true_rates.clip(0, 1), (_DRAWS, len(sizes))) / sizes
        return np.abs(drawn - true_rates) @ weights

    if_calibrated = chance_errors(stated)
    margin = max(np.quantile(if_calibrated, 0.975), np.quantile(chance_errors(observed), 0.975))
    return Reliability(
        curve,
        Estimate(error, max(error - margin, 0), min(error + margin, 1)),
        chance_error=if_calibrated.mean(),
        p_value=(1 + np.sum(if_calibrated >= error - 1e-12)) / (1 + _DRAWS),
    )
