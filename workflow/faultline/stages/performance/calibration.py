"""Whether confidence can be taken at its word: reliability, its test, and the temperature that
mends it.

The expected calibration error is Naeini et al.'s (2015), and temperature scaling Guo et al.'s
(2017).
"""

from typing import Any

import numpy as np
import scipy

from faultline.core.arrays import Array
from faultline.core.models.predictions import Predictions
from faultline.core.statistics.intervals import effective_ids, mean_share

_BINS, _DRAWS = 10, 9999
_MOST_VALUES = 2_000_000  # in the fit of the temperature


def calibration(tasks: list[Predictions]) -> tuple[list[list[Any]], list[list[Any]]]:
    """The rows of calibration.csv and of calibration_error.csv, less the dataset.

    They judge the likeliest class's probability, so the threshold plays no part.
    """
    rows = np.flatnonzero(tasks[0].truth >= 0)
    if not len(rows) or not tasks[0].scored:
        return [], []
    ids, parts = np.tile(tasks[0].ids[rows], len(tasks)), []
    for task in tasks:
        for part, logs in task.in_blocks(rows):
            truth = task.truth[part]
            own = logs[np.arange(len(part)), truth]
            parts.append((np.exp(logs.max(axis=1)), logs.argmax(axis=1) == truth, own))
    confidence, hits, of_truth = map(np.concatenate, zip(*parts, strict=True))
    places, bins, sizes = np.minimum(confidence * _BINS + 1e-9, _BINS - 1).astype(int), [], []
    for place in np.unique(places):
        own = places == place
        bins.append(
            [
                place / _BINS,
                (place + 1) / _BINS,
                own.sum(),
                confidence[own].mean(),
                *mean_share(hits[own], ids[own]),
            ]
        )
        sizes.append(max(round(effective_ids(ids[own])), 1))
    counts, stated, observed = np.array(bins)[:, 2:5].T
    weights = counts / counts.sum()
    error = weights @ np.abs(observed - stated)

    def noise(true: Array) -> Array:
        """The errors that chance gives bins of these sizes, where an id's rows err together."""
        drawn = (
            np.random.default_rng(0).binomial(sizes, true.clip(0, 1), (_DRAWS, len(sizes))) / sizes
        )
        return np.abs(drawn - true) @ weights

    calibrated = noise(stated)
    reach = max(np.quantile(own, 0.975) for own in (calibrated, noise(observed)))
    p_value = (1 + np.sum(calibrated >= error - 1e-12)) / (1 + _DRAWS)
    interval = max(error - reach, 0), min(error + reach, 1)
    means = confidence.mean(), hits.mean()
    scale = temperature(*_thinned(tasks, rows, of_truth))
    return bins, [[len(rows), *means, error, *interval, calibrated.mean(), scale, p_value]]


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
