"""Thresholds on a score: for a recall, for equal errors, and behind logged decisions."""

from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.config.models import ThresholdRule
from faultline.models.predictions import Predictions
from faultline.stats.intervals import weights_or_ones


class OperatingPoint(NamedTuple):
    threshold: float  # a score above it is predicted positive
    sensitivity: float
    specificity: float


def _weight_up_to(y_score: Array, weights: Array, thresholds: Array) -> Array:
    """The total weight of the samples whose score is at most each threshold."""
    order = np.argsort(y_score)
    totals = np.append(0, np.cumsum(weights[order]))
    return totals[np.searchsorted(y_score[order], thresholds, "right")]


def _midpoints(y_score: Array) -> Array:
    values = np.unique(y_score)
    return (values[1:] + values[:-1]) / 2 if len(values) > 1 else values


def threshold_for_recall(
    y_score: Array, is_positive: Array, recall: float, sample_weight: Array | None = None
) -> float:
    """Cut halfway between the lowest positive that `recall` needs and the next lower score."""
    weights = weights_or_ones(sample_weight, len(y_score))
    descending = np.argsort(-y_score[is_positive])
    found = np.cumsum(weights[is_positive][descending])
    n_passed_over = np.searchsorted(found, recall * found[-1] * (1 - 1e-12))
    lowest_needed = y_score[is_positive][descending[n_passed_over]]
    lower_scores = y_score[y_score < lowest_needed]
    if not len(lower_scores):
        return float(lowest_needed - 1)
    return float((lowest_needed + lower_scores.max()) / 2)


def equal_error_point(
    y_score: Array, is_positive: Array, sample_weight: Array | None = None
) -> OperatingPoint:
    """Find the threshold at which sensitivity and specificity are closest."""
    weights = weights_or_ones(sample_weight, len(y_score))
    thresholds = _midpoints(y_score)

    def share_predicted_negative(members: Array) -> Array:
        return (
            _weight_up_to(y_score[members], weights[members], thresholds) / weights[members].sum()
        )

    sensitivity = 1 - share_predicted_negative(is_positive)
    specificity = share_predicted_negative(~is_positive)
    best = np.abs(sensitivity - specificity).argmin()
    return OperatingPoint(
        float(thresholds[best]), float(sensitivity[best]), float(specificity[best])
    )


def most_accurate_cut(log_odds: Array, is_positive: Array) -> float:
    """The log-odds that puts most samples on their side. A tie goes to 0."""
    cuts = np.append(0.0, _midpoints(log_odds))
    gains = _weight_up_to(log_odds, np.where(is_positive, -1, 1), cuts)
    return float(cuts[gains.argmax()])


def cut_behind_decisions(task: Predictions) -> float:
    """The log-odds that reproduces most of a binary task's logged decisions."""
    return most_accurate_cut(task.log_odds, task.predicted == 1)


def threshold_or_error(task: Predictions, model: str, choice: ThresholdRule) -> float | str:
    """The log-odds that the rule chooses, or why it cannot."""
    key = f"models.{model}.threshold"
    if not task.scored:
        return (
            f"{key}: the scores in {choice.dataset} are all 0 or 1. Give probabilities, or remove "
            "it."
        )
    # Specificity is the recall of the negative class.
    class_index = 1 if choice.recall else 0
    recall = choice.recall or choice.specificity or 1
    rows = np.flatnonzero(task.truth >= 0)
    in_class = task.truth[rows] == class_index
    if not in_class.any():
        return (
            f"{key}: {choice.dataset} has no row labelled {task.classes[class_index]!r}, so no "
            "threshold can be chosen on it. Add some, or give a number."
        )
    y_score = task.scores(class_index, rows)
    threshold = threshold_for_recall(y_score, in_class, recall, task.sample_weight(rows))
    return threshold if class_index == 1 else -threshold
