"""A floor under the accuracy: the disagreement discrepancy of Rosenfeld and Garg (2023).

A rival head is fitted to agree with the model on the reference and to disagree on the candidate.
The floor assumes that the truth is no more hostile than that. The rival sees only the scores and
the first principal components, which makes the floor tighter than the published one.
"""

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.estimation.probabilities import bounded_logits
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval
from faultline.stats.sampling import group_folds

_COMPONENTS, _PENALTY = 6, 1e-3


def _rival(old: Array, old_said: Array, new: Array, new_said: Array) -> Array:
    """Its weights. The predictions come as rows of indicators."""
    count = old_said.shape[1]
    against = (new_said * count - 1) / (count - 1)

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, count)
        own, lead = (
            scipy.special.log_softmax(old @ weights, axis=1),
            np.sum(new @ weights * against, axis=1),
        )
        value = np.logaddexp(0, lead).mean() - np.sum(own * old_said) / len(old)
        slope = old.T @ (np.exp(own) - old_said) / len(old)
        slope += new.T @ (against * scipy.special.expit(lead)[:, None]) / len(new)
        return value + _PENALTY * flat @ flat / 2, slope.ravel() + _PENALTY * flat

    start = np.zeros(old.shape[1] * count)
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    return found.x.reshape(-1, count)


def discrepancy(old: ModelOutputs, new: ModelOutputs, points: tuple[Array, Array]) -> Estimate:
    """How much more the rival disagrees on the candidate, on ids that it was not fitted on."""
    sides, rng = (old, new), np.random.default_rng(0)
    inputs = [
        np.hstack([bounded_logits(s.logits), p[:, :_COMPONENTS]])
        for s, p in zip(sides, points, strict=True)
    ]
    for own in inputs:
        own[:, : old.logits.shape[1]] -= own[:, : old.logits.shape[1]].mean(axis=1, keepdims=True)
    centre, spread = (
        inputs[0].mean(axis=0),
        np.vstack(inputs).std(axis=0) / 2 + inputs[0].std(axis=0) / 2,
    )
    inputs = [
        np.column_stack([(own - centre) / (spread + 1e-9), np.ones(len(own))]) for own in inputs
    ]
    halves, said = (
        [group_folds(s.ids, 2, rng) for s in sides],
        [np.eye(s.logits.shape[1])[s.predicted] for s in sides],
    )
    if not all(half.any() for half in halves):
        return Estimate(1, 0, 1)
    differs = [np.zeros(len(half), bool) for half in halves]
    for part in (0, 1):
        first, second = (half != part for half in halves)
        weights = _rival(inputs[0][first], said[0][first], inputs[1][second], said[1][second])
        for side, own, half, flags in zip(sides, inputs, halves, differs, strict=True):
            flags[half == part] = ((own @ weights).argmax(axis=1) != side.predicted)[half == part]
    return difference_interval(
        Proportion.of(differs[1], new.ids), Proportion.of(differs[0], old.ids)
    )
