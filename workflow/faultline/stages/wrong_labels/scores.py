"""The chance that each label is wrong, after Northcutt, Jiang and Chuang (2021).

The surest samples show how often each class gets each label. Allowing for that, the two witnesses
are weighed and calibrated on the given labels.
"""

from collections.abc import Callable

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.wrong_labels.witnesses import Witnesses
from faultline.stats.sampling import subsample

_CELLS = 2_000_000  # rows times classes at a time
_PRIOR = 6.0  # the wrong labels that a class needs before its own pattern of them counts


def confusion(sure: Array, labels: Array, count: int, noise: float) -> Array:
    """(true class, label): how often each goes with each, from samples whose class is `sure`.
    It is scaled so that the share `noise` of all labels is wrong."""
    counts, others = np.zeros((count, count)), 1 - np.eye(count)
    np.add.at(counts, (sure, labels), 1)
    sizes, seen = counts.sum(axis=1, keepdims=True), max(np.mean(sure != labels), noise)
    rates = others * (counts + _PRIOR / (count - 1)) / (sizes + _PRIOR / seen) * noise / seen
    rates /= np.maximum(rates.sum(axis=1, keepdims=True) / 0.49, 1)
    return rates + np.diag(1 - rates.sum(axis=1))


def _posterior(chances: Array, likelihoods: Array) -> Array:
    joint = chances * likelihoods
    return joint / joint.sum(axis=1, keepdims=True)


def _calibrated(witnesses: Witnesses, fitted: Array, mixing: Array) -> Callable[[Array], Array]:
    """Gives each class's chance for some rows, with no regard to their own labels."""
    likelihoods, count = mixing.T[witnesses.labels[fitted]], len(mixing)
    inputs = np.stack([witnesses.model(fitted), witnesses.neighbours(fitted)])

    def loss(weights: Array) -> tuple[float, Array]:
        chances = scipy.special.softmax(np.tensordot(weights[:2], inputs, 1) + weights[2:], axis=1)
        change = chances - _posterior(chances, likelihoods)
        slope = np.append(np.tensordot(inputs, change), change.sum(axis=0)) + weights
        return weights @ weights / 2 - np.log((chances * likelihoods).sum(axis=1)).sum(), slope

    start = np.append([0.5, 0.5], np.zeros(count))
    bounds = scipy.optimize.Bounds(np.append([0.01, 0], np.full(count, -np.inf)))
    found = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 60}).x
    return lambda among: scipy.special.softmax(
        found[0] * witnesses.model(among) + found[1] * witnesses.neighbours(among) + found[2:],
        axis=1,
    )


def doubts(witnesses: Witnesses, mixing: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each labelled row, the chance that its label is wrong, and the likeliest other class.
    `mixing` is from `confusion`."""
    every, labels, size = np.arange(len(witnesses.rows)), witnesses.labels, _CELLS // len(mixing)
    chances, parts = _calibrated(witnesses, subsample(every, min(size, 50_000), rng), mixing), []
    for among in (every[part] for part in batches(len(every), size)):
        found = _posterior(chances(among), mixing.T[labels[among]])
        found[np.arange(len(among)), labels[among]] = 0
        parts.append((found.sum(axis=1), found.argmax(axis=1)))
    scores, suggested = map(np.concatenate, zip(*parts, strict=True))
    return scores, suggested
