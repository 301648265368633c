"""Finds a model that has stopped answering: it gives many samples the very same scores.

An outage that logs 0, a feature that arrives empty and a collapsed network all look like this.
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.differences import gap, least_gap
from faultline.stats.intervals import Estimate
from faultline.stats.tally import Tally

_TAIL = 1e-4  # the commonest of many scores is tested, in each of a monitor's many windows
_NEARLY_ALL = 0.99
_LEAST_EXCESS = 0.05
_LEAST_TIED = 10
_NEAREST = 0.05
_RARE_TIES = 0.02  # a model whose commonest scores are rarer than this has no steps, as trees do


@dataclass(frozen=True)
class ConstantScores:
    share: float  # of the candidate, that has its commonest scores
    possible: float  # the largest share that a mix of the reference's classes would give
    excess: Estimate
    predicted: int  # the class that those scores stand for


def constant_scores(
    reference: Array, y_true: Array, reference_ids: Array, candidate: Array, candidate_ids: Array
) -> ConstantScores | None:
    """None where the candidate's ties are no more than any mix of the classes could give.

    `reference` and `candidate` are logits of shape (samples, classes). Where the reference has no
    labels, `y_true` is the same for all of its rows.
    """
    codes = np.unique(np.vstack([reference, candidate]), axis=0, return_inverse=True)[1]
    old, new = np.split(codes.ravel(), [len(reference)])
    commonest = np.bincount(new).argmax()
    tied = Tally.of(new == commonest, candidate_ids)
    if tied.share < _LEAST_EXCESS or np.sum(new == commonest) < _LEAST_TIED:
        return None
    richest_class = np.argmax(
        np.bincount(y_true, old == commonest) / np.maximum(np.bincount(y_true), 1)
    )
    members = (y_true == richest_class) | (commonest not in old)
    possible = Tally.of(old[members] == commonest, reference_ids[members])
    sure_excess = least_gap(tied, possible, _TAIL)
    is_total = tied.share >= _NEARLY_ALL and sure_excess > 0
    has_steps = np.bincount(old).max() > max(_RARE_TIES * len(old), 2)
    is_partial = not has_steps and sure_excess >= _LEAST_EXCESS
    scores = candidate[np.argmax(new == commonest)]
    if is_partial and not is_total:
        is_partial = not _crowd_towards(
            scores, reference[old != commonest], candidate[new != commonest]
        )
    if not (is_total or is_partial):
        return None
    return ConstantScores(tied.share, possible.share, gap(tied, possible), int(scores.argmax()))


def _crowd_towards(scores: Array, reference: Array, candidate: Array) -> bool:
    """Whether the other samples have moved towards these scores too. Then the ties are only
    probabilities that were rounded to 0 or 1."""
    near = np.quantile(np.abs(reference - scores).sum(axis=1), _NEAREST)
    return bool(np.mean(np.abs(candidate - scores).sum(axis=1) <= near) > 2 * _NEAREST)
