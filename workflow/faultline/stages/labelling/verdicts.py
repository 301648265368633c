"""Whether the drawn labels show harm, rule it out, or are too few."""

import math
from typing import Any

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.findings import SEVERITIES
from faultline.models.predictions import Predictions
from faultline.stages.labelling.measures import share
from faultline.stats.drops import MetricDrop, ReferenceMetrics

LEAST_LABELS = 10


def _more_labels(fall: MetricDrop, count: int) -> int:
    """Until the interval leaves out either no fall or a harmful one, if the value holds."""
    value, low, high = fall.size
    growth = (
        min((value - low) / max(value, 1e-3), (high - value) / max(grading.HARM - value, 1e-3)) ** 2
    )
    return 10 * math.ceil(max(count * (growth - 1), 1) / 10)


def reference_metrics(reference: Predictions) -> ReferenceMetrics:
    return ReferenceMetrics(reference.truth, reference.predicted, reference.ids, reference.classes)


def verdict(baseline: ReferenceMetrics, task: Predictions, weights: Array) -> dict[str, Any]:
    rows = weights > 0
    truth, said, ids, mass = (own[rows] for own in (task.truth, task.predicted, task.ids, weights))
    row: dict[str, Any] = share("accuracy", truth == said, ids, mass) | {"severity": "low"}
    if not (falls := baseline.drops(truth, said, ids, mass)):
        return row | {"verdict": "undecided"}
    # Accuracy has half of the level, and the classes share the rest.
    tails = [grading.LEVEL / 2] + [grading.LEVEL / 2 / (len(falls) - 1)] * (len(falls) - 1)
    clear = [
        (grading.labelled_shift(one.size.value, sure, one_class=bool(one.class_name)), -sure, one)
        for one, tail in zip(falls, tails, strict=True)
        if (sure := one.lower_bound(tail)) > 0
    ]
    if clear:
        severity, _, worst = min(clear, key=lambda one: (SEVERITIES.index(one[0]), one[1]))
        return row | worst.cells() | {"verdict": "lower", "severity": severity}
    if falls[0].size.high < grading.HARM:
        return row | falls[0].cells() | {"verdict": "no_harm"}
    more = min(_more_labels(falls[0], len(truth)), len(weights) - len(truth))
    return row | falls[0].cells() | {"verdict": "undecided", "more_labels": more}
