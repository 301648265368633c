"""Whether a model is right as often as it claims, and temperature scaling (Guo et al., 2017).

The probability of the likeliest class is judged, so the threshold plays no part.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.grading import NEW_MIX
from faultline.models.predictions import Predictions
from faultline.stats.intervals import Estimate, weights_of
from faultline.stats.metrics import Reliability, ReliabilityBin, assess_reliability

_MAX_FITTED_VALUES = 2_000_000  # log-probabilities in the fit of the temperature


@dataclass(frozen=True)
class Calibration:
    curve: list[ReliabilityBin]
    n_samples: int
    mean_confidence: float
    accuracy: float  # of the likeliest class
    error: Estimate  # the expected calibration error
    chance_error: float  # what a calibrated model would show on as many samples
    p_value: float
    temperature: float
    prior_adjusted_error_low: float  # NaN unless the class priors differ from the reference's


@dataclass(frozen=True)
class _TopClass:
    """The likeliest class on each labelled row, task after task."""

    confidence: Array
    is_right: Array
    log_likelihood: Array  # of the true class
    groups: Array
    sample_weight: Array | None

    def reliability(self) -> Reliability:
        return assess_reliability(self.confidence, self.is_right, self.groups, self.sample_weight)


def assess_calibration(
    tasks: list[Predictions], reference_priors: Array | None = None
) -> Calibration | None:
    """None without labels or probabilities. `reference_priors` are from `class_priors`."""
    rows = np.flatnonzero(tasks[0].truth >= 0)
    if not len(rows) or not tasks[0].has_probabilities:
        return None
    top = _top_class(tasks, rows)
    reliability = top.reliability()
    temperature = np.nan
    if tasks[0].has_class_scores:
        temperature = fit_temperature(*_subsample(tasks, rows, top))
    return Calibration(
        curve=reliability.curve,
        n_samples=len(rows),
        mean_confidence=np.average(top.confidence, weights=top.sample_weight),
        accuracy=np.average(top.is_right, weights=top.sample_weight),
        error=reliability.error,
        chance_error=reliability.chance_error,
        p_value=reliability.p_value,
        temperature=temperature,
        prior_adjusted_error_low=_prior_adjusted_error_low(tasks, rows, reference_priors),
    )


def class_priors(tasks: list[Predictions]) -> Array:
    """The share of each class among the labelled rows, of shape (n_tasks, n_classes)."""
    rows = np.flatnonzero(tasks[0].truth >= 0)
    weights = tasks[0].sample_weight(rows)
    counts = np.array([np.bincount(task.truth[rows], weights, len(task.classes)) for task in tasks])
    smoothed = 0.5 + counts  # keeps each share above zero
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def fit_temperature(y_true: Array, log_proba: Array, sample_weight: Array | None = None) -> float:
    """What the logits should be divided by, for the least log loss."""
    log_proba = np.maximum(log_proba, -40)  # a probability rounded to 0 is not infinitely sure
    log_likelihood = log_proba[np.arange(len(y_true)), y_true]

    def log_loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        log_normaliser = scipy.special.logsumexp(log_proba * scale, axis=1)
        return float(np.average(log_normaliser - log_likelihood * scale, weights=sample_weight))

    best = scipy.optimize.minimize_scalar(log_loss, bounds=(-4, 4), options={"xatol": 1e-4})
    return float(np.exp(best.x))


def _top_class(
    tasks: list[Predictions], rows: Array, log_prior_ratios: Array | None = None
) -> _TopClass:
    """`log_prior_ratios`, of shape (n_tasks, n_classes), move the probabilities to other priors."""
    confidence = []
    is_right = []
    log_likelihood = []
    for task_index, task in enumerate(tasks):
        for block, log_proba in task.iter_log_probabilities(rows):
            if log_prior_ratios is not None:
                adjusted = log_proba + log_prior_ratios[task_index]
                log_proba = scipy.special.log_softmax(adjusted, axis=1)
            y_true = task.truth[block]
            confidence.append(np.exp(log_proba.max(axis=1)))
            is_right.append(log_proba.argmax(axis=1) == y_true)
            log_likelihood.append(log_proba[np.arange(len(block)), y_true])
    weights = tasks[0].sample_weight(rows)
    return _TopClass(
        sample_weight=None if weights is None else np.tile(weights, len(tasks)),
        confidence=np.concatenate(confidence),
        is_right=np.concatenate(is_right),
        log_likelihood=np.concatenate(log_likelihood),
        groups=np.tile(tasks[0].ids[rows], len(tasks)),
    )


def _prior_adjusted_error_low(
    tasks: list[Predictions], rows: Array, reference_priors: Array | None
) -> float:
    """The lower bound of the error, once the probabilities allow for this dataset's class priors.

    The adjustment is that of Saerens, Latinne and Decaestecker (2002).
    """
    if reference_priors is None or not tasks[0].has_class_scores:
        return np.nan
    priors = class_priors(tasks)
    if np.abs(priors - reference_priors).max() < NEW_MIX:
        return np.nan
    top = _top_class(tasks, rows, np.log(priors / reference_priors))
    return top.reliability().error.low


def _subsample(
    tasks: list[Predictions], rows: Array, top: _TopClass
) -> tuple[Array, Array, Array | None]:
    """Return `y_true`, log-probabilities and weights of few enough rows to fit the temperature on.

    They are evenly spaced by likelihood, so that the choice does not follow the order of the rows.
    """
    step = 1 + len(top.log_likelihood) * len(tasks[0].classes) // _MAX_FITTED_VALUES
    chosen = np.argsort(top.log_likelihood, kind="stable")[::step]
    task_indices, positions = np.divmod(chosen, len(rows))
    y_true = []
    log_proba = []
    for task_index, task in enumerate(tasks):
        task_rows = rows[positions[task_indices == task_index]]
        y_true.append(task.truth[task_rows])
        log_proba.append(task.log_probabilities(task_rows))
    by_task = chosen[np.argsort(task_indices, kind="stable")]
    return np.concatenate(y_true), np.vstack(log_proba), weights_of(top.sample_weight, by_task)
