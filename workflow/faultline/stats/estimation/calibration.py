"""Probabilities that come true on the reference, and ways to move them to new data."""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array

_ROUNDS = 100
_FLOOR = -30.0  # a logged probability of 0 is only a rounded one


def bounded_logits(logits: Array) -> Array:
    return np.maximum(logits - logits.max(axis=1, keepdims=True), _FLOOR)


@dataclass(frozen=True)
class Calibration:
    """A temperature, and a bias for each class (Alexandari, Kundaje and Shrikumar, 2020)."""

    slope: float
    bias: Array

    @staticmethod
    def fitted(logits: Array, truth: Array, weights: Array | None = None) -> "Calibration":
        scores, rows = bounded_logits(logits), np.arange(len(truth))
        mass = np.ones(len(truth)) if weights is None else weights / weights.mean()

        def loss(values: Array) -> tuple[float, Array]:
            own = scipy.special.log_softmax(np.exp(values[0]) * scores + values[1:], axis=1)
            change = np.exp(own)
            change[rows, truth] -= 1
            change *= mass[:, None]
            slope = np.append(np.exp(values[0]) * np.sum(change * scores), change.sum(axis=0))
            return values @ values / 2 - mass @ own[rows, truth], slope + values

        found = scipy.optimize.minimize(
            loss, np.zeros(logits.shape[1] + 1), jac=True, method="L-BFGS-B"
        ).x
        return Calibration(float(np.exp(found[0])), found[1:])

    def __call__(self, logits: Array) -> Array:
        return self.slope * bounded_logits(logits) + self.bias


def at_shares(logits: Array, shares: Array) -> Array:
    """Probabilities whose means are `shares`: a cheap form of Lu et al. (2023)."""
    chances = scipy.special.softmax(logits, axis=1) + 1e-30
    for _ in range(_ROUNDS):
        chances *= shares / (chances.mean(axis=0) + 1e-30)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances


def at_own_shares(logits: Array, shares: Array) -> Array:
    """Probabilities at the mix of classes that explains them best (Saerens, Latinne and
    Decaestecker, 2002). They were calibrated at `shares`."""
    likelihoods, found = scipy.special.softmax(logits, axis=1) / np.maximum(shares, 1e-9), shares
    for _ in range(_ROUNDS):
        chances = likelihoods * found + 1e-30
        chances /= chances.sum(axis=1, keepdims=True)
        found = chances.mean(axis=0)
    return chances
