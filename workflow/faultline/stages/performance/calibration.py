"""Whether confidence can be taken at its word, and the temperature that mends it (Guo et al.,
2017). The likeliest class's probability is judged, so the threshold plays no part."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.grading import NEW_MIX
from faultline.models.predictions import Predictions
from faultline.stats.metrics import assess_reliability

_MOST_VALUES = 2_000_000  # in the fit of the temperature


@dataclass(frozen=True)
class _Answers:
    """The labelled rows of each task in turn."""

    confidence: Array
    is_right: Array
    log_likelihood: Array  # of the true class
    ids: Array


def _answers(
    tasks: list[Predictions], rows: Array, log_prior_ratios: Array | None = None
) -> _Answers:
    """`log_prior_ratios`, of shape (tasks, classes), move the probabilities to another mix."""
    confidence, is_right, log_likelihood = [], [], []
    for number, task in enumerate(tasks):
        for block, logs in task.iter_log_probabilities(rows):
            if log_prior_ratios is not None:
                logs = scipy.special.log_softmax(logs + log_prior_ratios[number], axis=1)
            y_true = task.truth[block]
            confidence.append(np.exp(logs.max(axis=1)))
            is_right.append(logs.argmax(axis=1) == y_true)
            log_likelihood.append(logs[np.arange(len(block)), y_true])
    return _Answers(
        np.concatenate(confidence),
        np.concatenate(is_right),
        np.concatenate(log_likelihood),
        np.tile(tasks[0].ids[rows], len(tasks)),
    )


def class_shares(tasks: list[Predictions]) -> Array:
    """(tasks, classes), among the labelled rows. Half a sample keeps each above zero."""
    counts = 0.5 + np.array(
        [np.bincount(task.truth[task.truth >= 0], minlength=len(task.classes)) for task in tasks]
    )
    return counts / counts.sum(axis=1, keepdims=True)


def _least_error_at_own_mix(tasks: list[Predictions], rows: Array, reference: Array) -> float:
    """The lower bound of the error once the probabilities allow for this dataset's mix of classes
    (Saerens, Latinne and Decaestecker, 2002). NaN where the mix is the reference's."""
    shares = class_shares(tasks)
    if np.abs(shares - reference).max() < NEW_MIX:
        return np.nan
    answers = _answers(tasks, rows, np.log(shares / reference))
    return assess_reliability(answers.confidence, answers.is_right, answers.ids).error.low


def calibration(
    tasks: list[Predictions], reference_shares: Array | None = None
) -> tuple[list[list[Any]], list[list[Any]]]:
    """The rows of calibration.csv and of calibration_error.csv, less the dataset."""
    rows = np.flatnonzero(tasks[0].truth >= 0)
    if not len(rows) or not tasks[0].scored:
        return [], []
    answers = _answers(tasks, rows)
    reliability = assess_reliability(answers.confidence, answers.is_right, answers.ids)
    curve = [
        [bin_.start, bin_.end, bin_.n_samples, bin_.confidence, *bin_.observed]
        for bin_ in reliability.curve
    ]
    at_own_mix = np.nan
    if reference_shares is not None:
        at_own_mix = _least_error_at_own_mix(tasks, rows, reference_shares)
    summary = [
        len(rows),
        answers.confidence.mean(),
        answers.is_right.mean(),
        *reliability.error,
        reliability.chance_error,
        temperature(*_thinned(tasks, rows, answers.log_likelihood)),
        at_own_mix,
        reliability.p_value,
    ]
    return curve, [summary]


def _thinned(tasks: list[Predictions], rows: Array, of_truth: Array) -> tuple[Array, Array]:
    """Some rows' log-probabilities and classes. `of_truth` has those of the true classes, task
    after task. They are sorted first, so that the choice does not follow the order of the rows."""
    step = 1 + len(of_truth) * len(tasks[0].classes) // _MOST_VALUES
    which, places = np.divmod(np.argsort(of_truth, kind="stable")[::step], len(rows))
    kept = [(task, rows[places[which == column]]) for column, task in enumerate(tasks)]
    return (
        np.vstack([task.log_probabilities(own) for task, own in kept]),
        np.concatenate([task.truth[own] for task, own in kept]),
    )


def temperature(logs: Array, truth: Array) -> float:
    """What the logits should be divided by, for the least log loss."""
    logs = np.maximum(logs, -40)  # a probability that was rounded to 0 is not infinitely sure
    own = logs[np.arange(len(truth)), truth]

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(np.mean(scipy.special.logsumexp(logs * scale, axis=1) - own * scale))

    return float(
        np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-4}).x)
    )
