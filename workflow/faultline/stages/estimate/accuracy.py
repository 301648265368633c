"""A candidate's accuracy without its labels. The interval covers the method's own error too."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions, apply_by_row, row_logsumexp
from faultline.stages.estimate.discrepancy import disagreement_discrepancy, separability
from faultline.stats.estimation.estimator import AccuracyEstimator, ModelOutputs
from faultline.stats.intervals import UNKNOWN, Estimate, effective_n_groups
from faultline.stats.novelty import MIN_GROUPS, NoveltyDetector
from faultline.stats.proportions import proportion_interval

_MIN_LABELS = 20  # in the reference
# Set on the benchmark of shifts: the method's error at any shift, and for each point of the drop
# and of the discrepancy.
_METHOD_ERROR = {"class_mix": 0.025, "shift": 0.07, "constant": 0.07}
_ERROR_PER_DROP = 0.35
_ERROR_PER_DISCREPANCY = 0.3
_EXTRAPOLATION_POWER = 3  # of the separability: errors grow only once little overlap is left


@dataclass(frozen=True, kw_only=True)
class AccuracyEstimate:
    """The defaults stand where the reference has too few labels."""

    estimate: Estimate = UNKNOWN
    floor: float = np.nan
    separability: float = np.nan
    method: str = ""
    fits_class_mix: bool | None = None
    mean_confidence: float
    accuracy: float  # by the candidate's labels, which nothing else here uses
    thresholded_confidence: float
    reference_accuracy: float


def estimate_accuracy(
    reference: Predictions,
    reference_embeddings: Array,
    candidate: Predictions,
    candidate_embeddings: Array,
    *,
    standardise: bool = False,
    may_be_mix: bool = True,
) -> AccuracyEstimate:
    labelled = np.flatnonzero(reference.truth >= 0)
    hits = (reference.truth == reference.predicted)[labelled]
    groups = reference.ids[labelled]
    candidate_hits = (candidate.truth == candidate.predicted)[candidate.truth >= 0]
    by_confidence = thresholded_confidence(
        apply_by_row(_log_odds, reference.logits, labelled),
        hits,
        groups,
        apply_by_row(_log_odds, candidate.logits),
        candidate.ids,
    )
    baselines = AccuracyEstimate(
        mean_confidence=candidate.confidence().mean(),
        accuracy=candidate_hits.mean() if len(candidate_hits) else np.nan,
        thresholded_confidence=by_confidence.value,
        reference_accuracy=hits.mean() if len(hits) else np.nan,
    )
    if len(labelled) < _MIN_LABELS:
        return baselines

    source = ModelOutputs.subsample(
        reference.logits, reference_embeddings, reference.ids, reference.truth, labelled
    )
    every_row = np.arange(len(candidate.ids))
    target = ModelOutputs.subsample(
        candidate.logits, candidate_embeddings, candidate.ids, candidate.truth, every_row
    )
    estimator = AccuracyEstimator(source, standardise)
    fit = estimator.estimate(target, may_be_mix=may_be_mix)
    before = proportion_interval(hits, groups)
    accuracy = fit.accuracy
    if standardise and fit.method == "shift":
        accuracy = _under_covariate_shift(estimator, target) or accuracy
    # The estimator saw a subsample of the reference, so only its change in accuracy is taken.
    value = float(np.clip(accuracy + before.value - estimator.accuracy, 0, 1))
    discrepancy = disagreement_discrepancy(source, target, fit.components)
    estimate = _interval(value, fit.method, before, discrepancy, effective_n_groups(candidate.ids))
    margin = np.hypot(before.value - before.low, discrepancy.high - discrepancy.value)
    floor = float(np.clip(before.value - max(discrepancy.value, 0) - margin, 0, estimate.low))
    apart = separability(source, target, fit.components)
    if fit.method == "shift":
        estimate = _widened(estimate, floor, before.value, apart**_EXTRAPOLATION_POWER)
    return replace(
        baselines,
        estimate=estimate,
        floor=floor,
        separability=apart,
        method=fit.method,
        fits_class_mix=fit.method == "class_mix" if estimator.has_enough_labels else None,
    )


def _under_covariate_shift(estimator: AccuracyEstimator, candidate: ModelOutputs) -> float | None:
    reference = estimator.reference
    if len(np.unique(reference.ids)) < MIN_GROUPS:
        return None
    detector = NoveltyDetector(reference.embeddings, reference.ids, is_tabular=True)
    outliers = detector.clear_excess(candidate.embeddings, candidate.ids)
    return estimator.accuracy_under_covariate_shift(candidate, outliers)


def _interval(
    value: float, method: str, before: Estimate, discrepancy: Estimate, n_groups: float
) -> Estimate:
    standard_error = np.sqrt(max(value * (1 - value), 0.02) / n_groups)
    sampling_error = np.hypot(before.value - before.low, 2 * standard_error)
    error_above = _METHOD_ERROR[method]
    error_below = _METHOD_ERROR[method]
    if method != "class_mix":
        drop = max(before.value - value, 0)
        error_above += _ERROR_PER_DROP * drop
        error_below += _ERROR_PER_DISCREPANCY * max(discrepancy.value, drop)
    low = value - np.hypot(sampling_error, error_below)
    high = value + np.hypot(sampling_error, error_above)
    return Estimate(value, max(low, 0), min(high, 1))


def _widened(estimate: Estimate, floor: float, before: float, extrapolation: float) -> Estimate:
    """With no overlap, anything from the floor to the reference's accuracy may be true."""
    value = estimate.value
    low = min(estimate.low, value - extrapolation * (value - floor))
    high = max(estimate.high, value + extrapolation * (before - value))
    return Estimate(value, low, high)


def lower_to_windows(whole: AccuracyEstimate, windows: pd.DataFrame) -> AccuracyEstimate:
    """Lowers a candidate's estimate to the mean of its windows' in monitor/windows.csv.

    A shift that lasts for part of the time is diluted in the whole, and plain in its own windows.
    """
    windows = windows.dropna(subset="estimate")
    is_harmed = windows["state"] == "harmed"
    if not is_harmed.any():
        return whole
    excess = whole.estimate.value - np.average(windows["estimate"], weights=windows["n"])
    if not excess > 0:
        return whole
    estimate = Estimate(*(max(value - excess, 0) for value in whole.estimate))
    lowered = replace(whole, estimate=estimate, floor=min(whole.floor, estimate.low))
    if whole.method == "class_mix" and (windows["shifted"] & is_harmed).any():
        return replace(lowered, method="shift", fits_class_mix=False)
    return lowered


def _log_odds(logits: Array) -> Array:
    """Of the predicted class. They rank samples as its probability does, and do not saturate."""
    others = logits.copy()
    others[np.arange(len(logits)), logits.argmax(axis=1)] = -np.inf
    return logits.max(axis=1) - row_logsumexp(others)


def thresholded_confidence(
    reference: Array,
    hits: Array,
    reference_groups: Array,
    candidate: Array,
    candidate_groups: Array,
) -> Estimate:
    """Average thresholded confidence (Garg et al., arXiv 2201.04234), from two sets' confidences.

    The threshold lets as many of the reference pass as are right. The interval covers the sampling
    of both sets, and not the method's own bias.
    """
    if not len(reference):
        return UNKNOWN
    ordered = np.sort(reference)
    # Each candidate sample's rank among the reference. A tie spans the ranks of all that share it.
    below = np.searchsorted(ordered, candidate, "left") / len(reference)
    up_to = np.searchsorted(ordered, candidate, "right") / len(reference)

    def passes(accuracy: float) -> Array:
        share_of_tie = np.clip((up_to - (1 - accuracy)) / np.maximum(up_to - below, 1e-12), 0, 1)
        return np.where(up_to > below, share_of_tie, below >= 1 - accuracy - 1e-12)

    accuracy = proportion_interval(hits, reference_groups)
    value, low, high = proportion_interval(passes(accuracy.value), candidate_groups)
    error_below = np.hypot(value - passes(accuracy.low).mean(), value - low)
    error_above = np.hypot(passes(accuracy.high).mean() - value, high - value)
    return Estimate(value, max(value - error_below, 0), min(value + error_above, 1))
