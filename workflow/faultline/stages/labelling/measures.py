"""Measures from labels that each have a weight, and how they compare with the reference's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.findings import SEVERITIES, Severity
from faultline.auditing.harm.evidence import Drop
from faultline.data.subgroups import subgroup_rows
from faultline.models.predictions import Predictions
from faultline.stats.drops import MetricDrop, ReferenceMetrics
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import Proportion

_MAX_LISTED_CLASSES = 50  # beyond that, only those that are labelled or predicted get a row


class _WeightedLabels(NamedTuple):
    y_true: Array
    y_pred: Array
    groups: Array
    weights: Array

    @staticmethod
    def of(task: Predictions, weights: Array, rows: Array) -> "_WeightedLabels":
        return _WeightedLabels(
            task.truth[rows], task.predicted[rows], task.ids[rows], weights[rows]
        )

    def accuracy(self) -> Estimate:
        return weighted_share(self.y_true == self.y_pred, self.groups, self.weights)

    def balanced_accuracy(self) -> Estimate:
        balanced = self.weights / np.bincount(self.y_true, self.weights)[self.y_true]
        return weighted_share(self.y_true == self.y_pred, self.groups, balanced)

    def share(self, hits: Array, among: Array) -> Estimate:
        return weighted_share(hits[among], self.groups[among], self.weights[among])


def weighted_share(hits: Array, groups: Array, weights: Array) -> Estimate:
    return Proportion.of(hits, groups, weights).interval() if len(hits) else UNKNOWN


@dataclass(frozen=True)
class MeasuresRow:
    dataset: str
    subgroup: str
    class_: str  # blank for all classes together
    n: int
    accuracy: Estimate | None = None
    balanced_accuracy: Estimate | None = None
    recall: Estimate | None = None
    specificity: Estimate | None = None
    precision: Estimate | None = None
    npv: Estimate | None = None


def weighted_measures(dataset: str, task: Predictions, weights: Array) -> Iterator[MeasuresRow]:
    """For each subgroup with labels: a row for the whole, and one for each class."""
    for subgroup, members in subgroup_rows(task.samples.subgroups, len(weights)):
        rows = members[weights[members] > 0]
        if not len(rows):
            continue
        labels = _WeightedLabels.of(task, weights, rows)
        yield MeasuresRow(
            dataset, subgroup, "", len(rows), labels.accuracy(), labels.balanced_accuracy()
        )
        codes = np.arange(len(task.classes))
        if len(codes) > _MAX_LISTED_CLASSES:
            codes = np.union1d(labels.y_true, labels.y_pred)
        for code in codes:
            is_true = labels.y_true == code
            is_predicted = labels.y_pred == code
            hits = is_true == is_predicted
            yield MeasuresRow(
                dataset,
                subgroup,
                task.classes[code],
                len(rows),
                recall=labels.share(hits, is_true),
                specificity=labels.share(hits, ~is_true),
                precision=labels.share(hits, is_predicted),
                npv=labels.share(hits, ~is_predicted),
            )


@dataclass(frozen=True)
class DropTest:
    """What the chosen labels show by themselves. The verdict on harm weighs it with the rest."""

    verdict: Literal["waiting", "lower", "no_harm", "undecided"]
    accuracy: Estimate | None = None
    drop: Drop | None = None
    severity: Severity = "low"
    more_labels: int | None = None


class _ClearDrop(NamedTuple):
    drop: MetricDrop
    lower_bound: float
    severity: Severity


def compare_with_reference(reference: Predictions, task: Predictions, weights: Array) -> DropTest:
    labels = _WeightedLabels.of(task, weights, np.flatnonzero(weights > 0))
    accuracy = labels.accuracy()
    baseline = ReferenceMetrics(
        reference.truth, reference.predicted, reference.ids, reference.classes
    )
    drops = baseline.drops(*labels)
    if not drops:
        return DropTest("undecided", accuracy)
    if clear := list(_clear_drops(drops)):
        worst = min(clear, key=lambda drop: (SEVERITIES.index(drop.severity), -drop.lower_bound))
        return DropTest("lower", accuracy, Drop.of(worst.drop), worst.severity)
    overall = drops[0]
    if overall.size.high < grading.HARM:
        return DropTest("no_harm", accuracy, Drop.of(overall))
    n_labels = len(labels.y_true)
    more_labels = min(_labels_needed(overall.size, n_labels), len(weights) - n_labels)
    return DropTest("undecided", accuracy, Drop.of(overall), more_labels=more_labels)


def _clear_drops(drops: list[MetricDrop]) -> Iterator[_ClearDrop]:
    """Accuracy, which comes first, has half of the level. The classes share the rest."""
    n_classes = len(drops) - 1
    tails = [grading.LEVEL / 2] + [grading.LEVEL / 2 / n_classes] * n_classes
    for drop, tail in zip(drops, tails, strict=True):
        bound = drop.lower_bound(tail)
        if bound > 0:
            one_class = bool(drop.class_name)
            severity = grading.labelled_shift(drop.size.value, bound, one_class=one_class)
            yield _ClearDrop(drop, bound, severity)


def _labels_needed(drop: Estimate, n_labels: int) -> int:
    """How many more, in tens, until the interval leaves out no drop or a harmful one.

    That takes the value to hold, and the interval to narrow with the root of the number of labels.
    """
    to_show_harm = (drop.value - drop.low) / max(drop.value, 1e-3)
    to_rule_out_harm = (drop.high - drop.value) / max(grading.HARM - drop.value, 1e-3)
    growth = min(to_show_harm, to_rule_out_harm) ** 2
    return 10 * math.ceil(max(n_labels * (growth - 1), 1) / 10)
