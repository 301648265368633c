"""Balanced accuracy, ROC AUC, average precision and calibration error, with 95 % intervals."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import (
    MAX_SAMPLES_PER_GROUP,
    UNKNOWN,
    Estimate,
    binomial_interval,
    clustered_variance,
    effective_n_groups,
    weights_of,
    weights_or_ones,
)
from faultline.stats.proportions import Proportion

_N_BINS = 10
_N_SIMULATIONS = 9999

OneVsRest = tuple[Array, Array]  # whether each sample is of a class, and its score for that class


def _kish_size(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def balancing_weights(y_true: Array, sample_weight: Array | None = None) -> Array:
    """Sample weights that give each class the same total."""
    codes = np.unique(y_true, return_inverse=True)[1]
    weights = weights_or_ones(sample_weight, len(y_true))
    return weights / np.bincount(codes, weights)[codes]


def balanced_accuracy(
    y_true: Array, y_pred: Array, groups: Array, sample_weight: Array | None = None
) -> Estimate:
    """The mean recall over the classes that occur."""
    if not len(y_true):
        return UNKNOWN
    weights = balancing_weights(y_true, sample_weight)
    return Proportion.of(y_true == y_pred, groups, weights).interval()


def _influence_interval(value: float, influence: Array, groups: Array, max_size: float) -> Estimate:
    """Korn and Graubard's interval, at an effective sample size of no more than `max_size`."""
    variance, n_groups = clustered_variance(influence, groups)
    if n_groups < 2:
        return Estimate(value, 0.0, 1.0)
    bernoulli_variance = value * (1 - value)
    size = max_size
    if min(variance, bernoulli_variance) > 1e-15:
        size = min(bernoulli_variance / variance, max_size)
    z_over_t = 1.96 / scipy.special.stdtrit(n_groups - 1, 0.975)
    return binomial_interval(value, size * z_over_t**2)


class AucComparison(NamedTuple):
    difference: Estimate
    p_greater: float
    p_less: float


@dataclass(frozen=True)
class RocAuc:
    """The area under the ROC curve, with DeLong's variance summed by group (Obuchowski, 1997)."""

    value: float
    influence: Array  # (n_samples,)
    groups: Array
    max_size: float  # the most independent samples that the rarer side's groups can stand for
    hanley_mcneil_size: float  # by their model, for where few samples show too little spread

    def interval(self) -> Estimate:
        max_size = min(self.hanley_mcneil_size, self.max_size)
        return _influence_interval(self.value, self.influence, self.groups, max_size)

    def compare(self, other: "RocAuc") -> AucComparison:
        """This area minus another on the same samples, with one-sided p-values."""
        difference = self.value - other.value
        variance, n_groups = clustered_variance(self.influence - other.influence, self.groups)
        standard_error = np.sqrt(variance + self.max_size**-2)
        degrees_of_freedom = max(min(n_groups, self.max_size / MAX_SAMPLES_PER_GROUP * 2) - 1, 1)
        margin = scipy.special.stdtrit(degrees_of_freedom, 0.975) * standard_error
        p_less = float(scipy.special.stdtr(degrees_of_freedom, difference / standard_error))
        interval = Estimate(difference, max(difference - margin, -1), min(difference + margin, 1))
        return AucComparison(interval, 1 - p_less, p_less)


def roc_auc(
    classes: Iterable[OneVsRest], groups: Array, sample_weight: Array | None = None
) -> RocAuc | None:
    """The macro average over the classes with positives and negatives. None if there are none."""
    weights = weights_or_ones(sample_weight, len(groups))
    influence = np.zeros(len(groups))
    areas = []
    hanley_mcneil_sizes = []
    rarer_side_groups = []
    for is_positive, y_score in classes:
        if not 0 < is_positive.sum() < len(groups):
            continue
        positives = _placements(y_score, is_positive, sample_weight)
        negatives = 1 - _placements(y_score, ~is_positive, sample_weight)
        positive_weights = weights[is_positive]
        negative_weights = weights[~is_positive]
        area = np.average(positives, weights=positive_weights)
        areas.append(area)
        influence[is_positive] += (positives - area) * positive_weights / positive_weights.sum()
        influence[~is_positive] += (negatives - area) * negative_weights / negative_weights.sum()

        n_positives = _kish_size(positive_weights)
        n_negatives = _kish_size(negative_weights)
        # Newcombe's form of Hanley and McNeil's variance.
        spread = (1 - area) / (2 - area) + area / (1 + area)
        inflation = 1 + ((n_positives + n_negatives) / 2 - 1) * spread
        hanley_mcneil_sizes.append(n_positives * n_negatives / inflation)
        is_rarer = is_positive if n_positives <= n_negatives else ~is_positive
        rarer_side_groups.append(effective_n_groups(groups[is_rarer], weights[is_rarer]))
    if not areas:
        return None
    n_groups = min(_size_of_mean(rarer_side_groups), effective_n_groups(groups))
    return RocAuc(
        value=float(np.mean(areas)),
        influence=influence / len(areas),
        groups=groups,
        max_size=MAX_SAMPLES_PER_GROUP * n_groups,
        hanley_mcneil_size=_size_of_mean(hanley_mcneil_sizes),
    )


def roc_auc_interval(
    classes: Iterable[OneVsRest], groups: Array, sample_weight: Array | None = None
) -> Estimate:
    area = roc_auc(classes, groups, sample_weight)
    return area.interval() if area else UNKNOWN


def _size_of_mean(sizes: list[float]) -> float:
    """The effective sample size of the mean of estimates that have these sample sizes."""
    return len(sizes) ** 2 / np.sum(1 / np.array(sizes))


def _placements(y_score: Array, members: Array, sample_weight: Array | None) -> Array:
    """For each member, the share of the other samples that score lower, ties counting half."""
    values = y_score[members]
    others = y_score[~members]
    if sample_weight is None:
        ordered = np.sort(others)
        totals = np.arange(len(others) + 1)
    else:
        order = np.argsort(others)
        ordered = others[order]
        totals = np.append(0, np.cumsum(sample_weight[~members][order]))
    n_below = np.searchsorted(ordered, values, "left")
    n_up_to = n_below.copy()
    tied = np.flatnonzero(ordered.take(n_below, mode="clip") == values)
    n_up_to[tied] = np.searchsorted(ordered, values[tied], "right")
    return (totals[n_below] + totals[n_up_to]) / (2 * totals[-1])


def average_precision(
    is_positive: Array, y_score: Array, groups: Array, sample_weight: Array | None = None
) -> Estimate:
    """The mean precision at the positives' scores, with a variance from the samples' influence."""
    n_positives = is_positive.sum()
    if not 0 < n_positives < len(is_positive):
        return UNKNOWN
    weights = weights_or_ones(sample_weight, len(groups))
    order = np.argsort(y_score[is_positive])
    thresholds = y_score[is_positive][order]
    positive_weights = weights[is_positive][order]
    n_passed = np.searchsorted(thresholds, y_score, "right")  # the thresholds that a sample meets

    def flagged_at_each(sample_weights: Array) -> Array:
        return np.cumsum(np.bincount(n_passed, sample_weights, n_positives + 1)[::-1])[::-1][1:]

    flagged = flagged_at_each(weights)
    precisions = flagged_at_each(weights * is_positive) / flagged
    value = float(np.average(precisions, weights=positive_weights))

    # At each threshold that it meets, a positive raises the precision and a negative lowers it.
    gain = np.append(0, np.cumsum(positive_weights * (1 - precisions) / flagged))[n_passed]
    loss = np.append(0, np.cumsum(positive_weights * precisions / flagged))[n_passed]
    influence = np.where(is_positive, precisions[n_passed - 1] - value + gain, -loss)
    influence *= weights / positive_weights.sum()
    n_groups = effective_n_groups(groups[is_positive], weights[is_positive])
    max_size = min(_kish_size(positive_weights), MAX_SAMPLES_PER_GROUP * n_groups)
    return _influence_interval(value, influence, groups, max_size)


@dataclass(frozen=True)
class ReliabilityBin:
    start: float
    end: float
    n_samples: int
    share: float  # of all samples, by weight
    n_independent: int  # the samples of one group err together
    confidence: float
    observed: Estimate


@dataclass(frozen=True)
class Reliability:
    curve: list[ReliabilityBin]
    error: Estimate  # the expected calibration error of Naeini et al. (2015)
    chance_error: float  # the mean error of a calibrated model, on bins of these sizes
    p_value: float


def confidence_bins(confidence: Array) -> Array:
    return np.minimum(confidence * _N_BINS + 1e-9, _N_BINS - 1).astype(int)


def reliability_curve(
    confidence: Array, is_right: Array, groups: Array, sample_weight: Array | None = None
) -> list[ReliabilityBin]:
    """The accuracy in each bin of confidence that has samples."""
    bin_indices = confidence_bins(confidence)
    curve = []
    for index in np.unique(bin_indices):
        members = bin_indices == index
        weights = weights_of(sample_weight, members)
        curve.append(
            ReliabilityBin(
                start=index / _N_BINS,
                end=(index + 1) / _N_BINS,
                n_samples=members.sum(),
                share=np.average(members, weights=sample_weight),
                n_independent=max(round(effective_n_groups(groups[members], weights)), 1),
                confidence=np.average(confidence[members], weights=weights),
                observed=Proportion.of(is_right[members], groups[members], weights).interval(),
            )
        )
    return curve


def assess_reliability(
    confidence: Array, is_right: Array, groups: Array, sample_weight: Array | None = None
) -> Reliability:
    """`confidence` is each sample's probability of its likeliest class."""
    curve = reliability_curve(confidence, is_right, groups, sample_weight)
    weights = np.array([bin_.share for bin_ in curve])
    sizes = [bin_.n_independent for bin_ in curve]
    stated = np.array([bin_.confidence for bin_ in curve])
    observed = np.array([bin_.observed.value for bin_ in curve])
    error = weights @ np.abs(observed - stated)

    def simulate_errors(true_rates: Array) -> Array:
        rng = np.random.default_rng(0)
        rates = rng.binomial(sizes, true_rates.clip(0, 1), (_N_SIMULATIONS, len(sizes))) / sizes
        return np.abs(rates - true_rates) @ weights

    if_calibrated = simulate_errors(stated)
    margin = max(np.quantile(if_calibrated, 0.975), np.quantile(simulate_errors(observed), 0.975))
    return Reliability(
        curve,
        Estimate(error, max(error - margin, 0), min(error + margin, 1)),
        chance_error=if_calibrated.mean(),
        p_value=(1 + np.sum(if_calibrated >= error - 1e-12)) / (1 + _N_SIMULATIONS),
    )
