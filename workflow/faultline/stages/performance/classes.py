"""Each class against the rest: its measures, its curves, and whether it is mostly missed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from faultline.core.grading import MOSTLY
from faultline.core.models.outcomes import Outcomes
from faultline.core.models.predictions import Predictions
from faultline.core.models.thresholds import balancing_cut
from faultline.core.statistics.intervals import UNKNOWN, bounded, mean_share
from faultline.core.statistics.measures import auc, average_precision
from faultline.core.statistics.tally import Tally

_ALL_LISTED = 50  # with more classes, a subgroup has rows only for those that occur in it
_CURVES, _POINTS = 16, 200


def class_measures(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """The rows of classes.csv, less the dataset. A multi-label model's `not X` is left out."""
    for subgroup, rows, _ in Outcomes.of(tasks).subgroups():
        ids = tasks[0].ids[rows]
        for task in tasks:
            truth, predicted, count = task.truth[rows], task.predicted[rows], len(task.classes)
            listed = np.arange(count) if count <= _ALL_LISTED else np.union1d(truth, predicted)
            for index in [1] if len(tasks) > 1 else listed.tolist():
                own, said, scores = truth == index, predicted == index, task.scores(index, rows)
                pairs = (said, own), (~said, ~own), (own, said), (~own, ~said)
                measures = [mean_share(hits[among], ids[among]) for hits, among in pairs]
                measures += (
                    [auc([(own, scores)], ids), average_precision(own, scores, ids)]
                    if task.scored
                    else [UNKNOWN] * 2
                )
                counts = own.sum(), (own & said).sum(), said.sum(), len(rows)
                yield [subgroup, task.classes[index], *counts, *np.ravel(measures)]


def weak_classes(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """For each class that occurs: its recall, how surely that is under half, and then its cause."""
    found = Outcomes.of(tasks)
    rows = np.flatnonzero(found.labelled)
    for code in np.unique(found.truth[rows]).tolist():
        column, index = found.place(code)
        task, own = tasks[column], found.truth[rows, column] == code
        hits = task.predicted[rows[own]] == index
        tally, area, balance = Tally.of(hits, found.ids[rows[own]]), UNKNOWN, [np.nan] * 3
        if tally.share < MOSTLY and task.scored and not own.all():
            area = auc([(own, task.scores(index, rows))], found.ids[rows])
            if found.binary:
                cut, *rates = balancing_cut(task.scores(1, rows), task.truth[rows] == 1)
                balance = [scipy.special.expit(cut), *rates]
        p_value = scipy.special.ndtr(-tally.misses.excess(1 - MOSTLY))
        yield [
            found.classes[code],
            found.measure(code),
            len(hits),
            hits.sum(),
            *bounded(tally),
            *area,
            *balance,
            p_value,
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
        for index in (index for index in drawn if 0 < counts[index] < len(rows)):
            scores = task.scores(index, rows)
            alarms, recall, cuts = (
                own[1:] for own in roc_curve(truth == index, scores, drop_intermediate=False)
            )
            precision = recall / (recall + alarms * (len(rows) / counts[index] - 1))
            chances = scipy.special.expit(cuts) if len(counts) == 2 else np.exp(cuts)
            kept = np.unique(np.searchsorted(alarms + recall, np.linspace(0, 2, _POINTS)))
            points = np.column_stack([chances, recall, 1 - alarms, precision])[kept]
            yield from ([task.classes[index], *point] for point in points)
