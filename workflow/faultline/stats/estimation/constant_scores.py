"""Finds a model that has stopped answering: it gives many samples the very same scores.

An outage that logs 0, a feature that arrives empty and a collapsed network all look like this.
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_lower_bound

_TAIL = 1e-4  # the commonest of many scores is tested, in each of a monitor's many windows
_NEARLY_ALL = 0.99
_MIN_EXCESS = 0.05
_MIN_TIED = 10
_NEAR_QUANTILE = 0.05
_RARE_TIES = 0.02  # a model with more ties than this has discrete scores, as trees do


@dataclass(frozen=True)
class ConstantScores:
    share: float  # of the candidate's samples, that have its commonest scores
    possible: float  # the largest share that a mix of the reference's classes would give
    excess: Estimate  # the difference between those two
    predicted: int  # the class that those scores stand for


def find_constant_scores(
    reference: Array,
    y_true: Array,
    reference_groups: Array,
    candidate: Array,
    candidate_groups: Array,
) -> ConstantScores | None:
    """None where the candidate has no more ties than a mix of the classes could give.

    `reference` and `candidate` are logits of shape (n_samples, n_classes). Where the reference has
    no labels, `y_true` is the same for all of its samples.
    """
    codes = np.unique(np.vstack([reference, candidate]), axis=0, return_inverse=True)[1]
    reference_codes, candidate_codes = np.split(codes.ravel(), [len(reference)])
    commonest = np.bincount(candidate_codes).argmax()
    reference_tied = reference_codes == commonest
    candidate_tied = candidate_codes == commonest
    tied = Proportion.of(candidate_tied, candidate_groups)
    if tied.share < _MIN_EXCESS or candidate_tied.sum() < _MIN_TIED:
        return None

    possible = _largest_class_share(reference_tied, y_true, reference_groups)
    min_excess = difference_lower_bound(tied, possible, _TAIL)
    scores = candidate[np.argmax(candidate_tied)]
    is_total_outage = tied.share >= _NEARLY_ALL and min_excess > 0
    if not is_total_outage:
        is_discrete = np.bincount(reference_codes).max() > max(_RARE_TIES * len(reference), 2)
        if is_discrete or min_excess < _MIN_EXCESS:
            return None
        if _others_moved_towards(scores, reference[~reference_tied], candidate[~candidate_tied]):
            return None
    excess = difference_interval(tied, possible)
    return ConstantScores(tied.share, possible.share, excess, int(scores.argmax()))


def _largest_class_share(is_tied: Array, y_true: Array, groups: Array) -> Proportion:
    """The proportion of ties in the class where it is largest, or in all samples if it is 0."""
    if not is_tied.any():
        return Proportion.of(is_tied, groups)
    shares = np.bincount(y_true, is_tied) / np.maximum(np.bincount(y_true), 1)
    members = y_true == np.argmax(shares)
    return Proportion.of(is_tied[members], groups[members])


def _others_moved_towards(scores: Array, reference: Array, candidate: Array) -> bool:
    """Whether the other samples have moved towards these scores too. Then the ties are only
    probabilities that were rounded to 0 or 1."""
    radius = np.quantile(np.abs(reference - scores).sum(axis=1), _NEAR_QUANTILE)
    is_near = np.abs(candidate - scores).sum(axis=1) <= radius
    return bool(is_near.mean() > 2 * _NEAR_QUANTILE)
