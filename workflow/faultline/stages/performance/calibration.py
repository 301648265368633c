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
    logs = np.vstack([task.log_probabilities()[rows] for task in tasks])
    truth, ids = (
        np.concatenate([task.truth[rows] for task in tasks]),
        np.tile(tasks[0].ids[rows], len(tasks)),
    )
    confidence, hits = np.exp(logs.max(axis=1)), logs.argmax(axis=1) == truth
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
    return bins, [
        [len(rows), *means, error, *interval, calibrated.mean(), temperature(logs, truth), p_value]
    ]


def temperature(logs: Array, truth: Array) -> float:
    """What the logits should be divided by, for the least log loss."""
    # Sorted first, so that the choice does not follow the order of the rows.
    kept = np.argsort(logs[np.arange(len(truth)), truth], kind="stable")[
        :: 1 + logs.size // _MOST_VALUES
    ]
    logs = np.maximum(logs[kept], -40)  # a probability that was rounded to 0 is not infinitely sure
    own = logs[np.arange(len(kept)), truth[kept]]

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(np.mean(scipy.special.logsumexp(logs * scale, axis=1) - own * scale))

    return float(
        np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-4}).x)
    )
