"""Measures a candidate again on the samples since its harm ended: a row of monitor/recovery.csv.

Other findings judge the whole candidate. They may be put down to harm that is over only where
these samples no longer show them.
"""

import numpy as np

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.models.predictions import Predictions
from faultline.stages.monitor.states import LEAST_LABELS, Labelled, Watch
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.metrics import assess_reliability
from faultline.stats.proportions import proportion_interval


def _finds_missed_classes(task: Predictions, labelled: Array) -> bool:
    """Whether each class that is mostly missed over the whole time is now mostly found."""
    is_right = task.truth == task.predicted
    known = task.truth >= 0
    sizes = np.bincount(task.truth[known])
    hits = np.bincount(task.truth[known], is_right[known])
    missed = np.flatnonzero(hits < grading.MOSTLY * sizes)
    for code in missed:
        rows = labelled[task.truth[labelled] == code]
        if (
            not len(rows)
            or proportion_interval(is_right[rows], task.ids[rows]).low < grading.MOSTLY
        ):
            return False
    return bool(len(missed))


def _calibration_error(task: Predictions, labelled: Array) -> dict[str, float]:
    if len(labelled) < LEAST_LABELS or not task.scored:
        return {}
    parts = [
        (logs.max(axis=1), logs.argmax(axis=1)) for _, logs in task.iter_log_probabilities(labelled)
    ]
    log_confidence, likeliest = map(np.concatenate, zip(*parts, strict=True))
    is_right = likeliest == task.truth[labelled]
    error = assess_reliability(np.exp(log_confidence), is_right, task.ids[labelled]).error
    return {"calibration_error": error.value, "calibration_error_low": error.low}


def recovery(
    watch: Watch, task: Predictions, rows: Array, drawn: ModelOutputs
) -> dict[str, object]:
    """`rows` are the candidate's since the end of its harm, and `drawn` is some or all of them."""
    labelled = rows[task.truth[rows] >= 0]
    labels = Labelled(task.truth[labelled], task.predicted[labelled], task.ids[labelled])
    return {
        "n": len(rows),
        "labelled": len(labelled),
        "as_before": watch.is_as_before(drawn, labels),
        "finds_missed_classes": _finds_missed_classes(task, labelled),
        **_calibration_error(task, labelled),
    }
