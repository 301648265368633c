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
from faultline.stages.labelling.design import Selection
from faultline.stages.labelling.intervals import ChosenLabels
from faultline.stats.drops import MetricDrop, ReferenceMetrics
from faultline.stats.intervals import Estimate, effective_n_groups
from faultline.stats.metrics import balanced_accuracy

_MAX_LISTED_CLASSES = 50  # beyond that, only those that are labelled or predicted get a row


def chosen_labels(ids: Array, selection: Selection, members: Array) -> tuple[Array, ChosenLabels]:
    """The labelled rows among `members`, and how they were chosen."""
    rows = members[selection.weights[members] > 0]
    n_groups = effective_n_groups(ids[members])
    return rows, ChosenLabels(ids[rows], selection.weights[rows], selection.places[rows], n_groups)


def _balanced_accuracy(y_true: Array, y_pred: Array, labels: ChosenLabels) -> Estimate:
    """With two classes, it is no surer than their recalls are."""
    estimate = balanced_accuracy(y_true, y_pred, labels.groups, labels.weights)
    codes = np.unique(y_true)
    if len(codes) != 2:
        return estimate
    recalls = [labels.recall(y_true == code, y_pred == code) for code in codes]
    margin = math.hypot(*(recall.value - recall.low for recall in recalls)) / 2
    return estimate._replace(low=min(estimate.low, estimate.value - margin))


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


def weighted_measures(
    dataset: str, task: Predictions, selection: Selection
) -> Iterator[MeasuresRow]:
    """For each subgroup with labels: a row for the whole, and one for each class."""
    for subgroup, members in subgroup_rows(task.samples.subgroups, len(task.ids)):
        rows, labels = chosen_labels(task.ids, selection, members)
        if not len(rows):
            continue
        y_true = task.truth[rows]
        y_pred = task.predicted[rows]
        balanced = _balanced_accuracy(y_true, y_pred, labels)
        yield MeasuresRow(
            dataset, subgroup, "", len(rows), labels.share(y_true == y_pred), balanced
        )
        codes = np.arange(len(task.classes))
        if len(codes) > _MAX_LISTED_CLASSES:
            codes = np.union1d(y_true, y_pred)
        for code in codes:
            is_true = y_true == code
            is_predicted = y_pred == code
            hits = is_true == is_predicted
            yield MeasuresRow(
                dataset,
                subgroup,
                task.classes[code],
                len(rows),
                recall=labels.recall(is_true, is_predicted),
                specificity=labels.recall(~is_true, ~is_predicted),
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


def compare_with_reference(
    reference: Predictions, task: Predictions, selection: Selection
) -> DropTest:
    rows, labels = chosen_labels(task.ids, selection, np.arange(len(task.ids)))
    y_true = task.truth[rows]
    y_pred = task.predicted[rows]
    accuracy = labels.share(y_true == y_pred)
    baseline = ReferenceMetrics(
        reference.truth, reference.predicted, reference.ids, reference.classes
    )
    drops = baseline.drops(y_true, y_pred, labels.groups, labels.weights)
    if not drops:
        return DropTest("undecided", accuracy)
    if clear := list(_clear_drops(drops)):
        worst = min(clear, key=lambda drop: (SEVERITIES.index(drop.severity), -drop.lower_bound))
        return DropTest("lower", accuracy, Drop.of(worst.drop), worst.severity)
    overall = drops[0]
    if overall.size.high < grading.HARM:
        return DropTest("no_harm", accuracy, Drop.of(overall))
    n_labels = len(rows)
    more_labels = min(_labels_needed(overall.size, n_labels), len(task.ids) - n_labels)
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
