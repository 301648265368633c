"""Guessed labels for a candidate's unlabelled samples, so that a few real ones go further."""

from dataclasses import replace

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.repair.corrections import Correction, fit
from faultline.stages.repair.material import Material
from faultline.stages.repair.targets import Target
from faultline.stats.components import PrincipalComponents
from faultline.stats.estimation.probabilities import blended_logits

MOST_GUESSED = 2000  # rows of a candidate
_DIMENSIONS, _ROUNDS = 32, 15
_MASS = 3  # of all guesses together, against all labels


def _guessed(known: Material, pool: Material, first: Correction) -> Material:
    both, count = Material.joined([known, pool]), len(known.truth)
    assert both.vectors is not None
    points = PrincipalComponents.of(both.vectors, _DIMENSIONS)(both.vectors).astype(np.float64)
    found = logits = first(both) - both.offset
    for _ in range(_ROUNDS):
        chances = scipy.special.softmax(found, axis=1)
        chances[:count] = np.arange(logits.shape[1]) == known.truth[:, None]
        found = blended_logits(points, chances, logits)
    weights = np.full(len(pool.truth), _MASS * known.weights.sum() / len(pool.truth))
    return replace(pool, truth=found[count:].argmax(axis=1), weights=weights)


def self_trained(
    data: Material, targets: list[Target], fitted: Array, pools: dict[str, Material]
) -> Correction:
    """A refit, and a second one with the guesses that it leads to. `pools` are by dataset."""
    first = fit(data, targets, fitted, "refit")
    guesses = [
        _guessed(data.take(own), pool, first)
        for name, pool in pools.items()
        if (own := fitted & (data.datasets == name)).any()
    ]
    more = Material.joined([data.take(fitted), *guesses])
    added = more.datasets[fitted.sum() :]
    widened = [
        replace(
            one, among=np.append(one.among[fitted], (added == one.dataset) & one.is_of_decisions)
        )
        for one in targets
    ]
    return fit(more, widened, np.ones(len(more.truth), bool), "refit")
