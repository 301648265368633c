"""Each class against the rest: its measures, its curves, and whether it is mostly missed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from faultline.auditing.grading import MOSTLY
from faultline.models.decision import equal_error_point
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.stats.intervals import UNKNOWN
from faultline.stats.metrics import average_precision, roc_auc_interval
from faultline.stats.proportions import Proportion, proportion_interval

_ALL_LISTED = 50  # with more classes, a subgroup has rows only for those that occur in it
_CURVES, _POINTS = 16, 200


def class_measures(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """The rows of classes.csv, less the dataset. A multi-label model's `not X` is left out."""
    for subgroup, rows, _ in Outcomes.of(tasks).subgroups():
        ids = tasks[0].ids[rows]
        for task in tasks:
            truth, predicted, count = task.truth[rows], task.predicted[rows], len(task.classes)
            listed = np.arange(count) if count <= _ALL_LISTED else np.union1d(truth, predicted)
            indices = [1] if len(tasks) > 1 else listed.tolist()
            for index, scores in zip(indices, task.iter_scores(indices, rows), strict=True):
                own, said = truth == index, predicted == index
                pairs = (said, own), (~said, ~own), (own, said), (~own, ~said)
                measures = [proportion_interval(hits[among], ids[among]) for hits, among in pairs]
                measures += (
                    [roc_auc_interval([(own, scores)], ids), average_precision(own, scores, ids)]
                    if task.scored
                    else [UNKNOWN] * 2
                )
                counts = own.sum(), (own & said).sum(), said.sum(), len(rows)
                yield [subgroup, task.classes[index], *counts, *np.ravel(measures)]


def weak_classes(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """For each class that occurs: its recall, how surely that is under half, and then its cause."""
    found = Outcomes.of(tasks)
    rows = np.flatnonzero(found.labelled)
    for column, task in enumerate(tasks):
        truth, tallies = task.truth[rows], {}
        for index in np.unique(truth).tolist():
            own = rows[truth == index]
            tallies[index] = Proportion.of(task.predicted[own] == index, found.ids[own])
        ranked = task.scored and len(tallies) > 1
        missed = [index for index, tally in tallies.items() if ranked and tally.share < MOSTLY]
        areas = {
            index: roc_auc_interval([(truth == index, scores)], found.ids[rows])
            for index, scores in zip(missed, task.iter_scores(missed, rows), strict=True)
        }
        for index, tally in tallies.items():
            code, balance = 2 * column + index, [np.nan] * 3
            if index in areas and found.binary:
                cut, *rates = equal_error_point(task.scores(1, rows), truth == 1)
                balance = [scipy.special.expit(cut), *rates]
            yield [
                found.classes[code],
                found.measure(code),
                round(tally.total),
                round(tally.total * tally.share),
                *tally.interval(),
                *areas.get(index, UNKNOWN),
                *balance,
                scipy.special.ndtr(-tally.complement.z_above(1 - MOSTLY)),
            ]


def curves(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """Points of the ROC and precision-recall curves, of the positive classes or the weakest."""
    from sklearn.metrics import roc_curve  # slow to import

    rows = np.flatnonzero(tasks[0].truth >= 0)
    for task in (task for task in tasks if task.scored and len(rows)):
        truth = task.truth[rows]
        counts = np.bincount(truth, minlength=len(task.classes))
        recalls = np.bincount(truth, truth == task.predicted[rows], len(counts)) / np.maximum(
            counts, 1
        )
        drawn = (
            [1] if len(counts) == 2 else np.sort(np.argsort(recalls + 2 * (counts == 0))[:_CURVES])
        )
        indices = [int(index) for index in drawn if 0 < counts[index] < len(rows)]
        for index, scores in zip(indices, task.iter_scores(indices, rows), strict=True):
            alarms, recall, cuts = (
                own[1:] for own in roc_curve(truth == index, scores, drop_intermediate=False)
            )
            precision = recall / (recall + alarms * (len(rows) / counts[index] - 1))
            chances = scipy.special.expit(cuts) if len(counts) == 2 else np.exp(cuts)
            kept = np.unique(np.searchsorted(alarms + recall, np.linspace(0, 2, _POINTS)))
            points = np.column_stack([chances, recall, 1 - alarms, precision])[kept]
            yield from ([task.classes[index], *point] for point in points)
