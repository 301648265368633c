"""Balanced accuracy, AUC and average precision, with 95 % intervals that respect ids."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import (
    UNKNOWN,
    Estimate,
    binomial_interval,
    bounded,
    effective_ids,
    variance_by_id,
)
from faultline.stats.tally import Tally

# A few ids can show no spread by luck. So an id is worth at most this many independent rows.
_WORTH = 3

Side = tuple[Array, Array]  # for one class: whether each row is of it, and each row's score for it


def balancing_weights(truth: Array) -> Array:
    """Row weights that give each class the same total."""
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return 1 / counts[codes]


def balanced_accuracy(truth: Array, predicted: Array, ids: Array) -> Estimate:
    """The mean recall over the classes that occur."""
    if not len(truth):
        return UNKNOWN
    return bounded(Tally.of(truth == predicted, ids, balancing_weights(truth)))


def _interval(value: float, influence: Array, ids: Array, most: float) -> Estimate:
    """Korn and Graubard's, at a sample size of no more than `most`."""
    variance, units = variance_by_id(influence, ids)
    if units < 2:
        return Estimate(value, 0.0, 1.0)
    spread = value * (1 - value)
    size = spread / variance if min(variance, spread) > 1e-15 else most
    return binomial_interval(
        value, min(size, most) * (1.96 / scipy.special.stdtrit(units - 1, 0.975)) ** 2
    )


@dataclass(frozen=True)
class Area:
    """Under the ROC curve. Its variance is DeLong's, summed by id as in Obuchowski (1997)."""

    value: float
    influence: Array
    ids: Array
    worth: float  # the most independent rows that the ids of the rarer side can stand for
    size: float  # by Hanley and McNeil's model, for where few samples show too little spread

    def interval(self) -> Estimate:
        return _interval(self.value, self.influence, self.ids, min(self.size, self.worth))

    def against(self, other: "Area") -> tuple[Estimate, float, float]:
        """On the same rows: the difference, and p-values that this is higher and is lower."""
        variance, units = variance_by_id(self.influence - other.influence, self.ids)
        error, difference = np.sqrt(variance + self.worth**-2), self.value - other.value
        freedom = max(min(units, self.worth / _WORTH * 2) - 1, 1)
        reach = scipy.special.stdtrit(freedom, 0.975) * error
        below = float(scipy.special.stdtr(freedom, difference / error))
        return (
            Estimate(difference, max(difference - reach, -1), min(difference + reach, 1)),
            1 - below,
            below,
        )


def area_of(sides: Iterable[Side], ids: Array) -> Area | None:
    """Each class against the rest, averaged over those that have both sides."""
    areas, sizes, worth, influence = [], [], [], np.zeros(len(ids))
    for own, scores in (side for side in sides if 0 < side[0].sum() < len(ids)):
        above, below = (
            _placements(scores[own], scores[~own]),
            1 - _placements(scores[~own], scores[own]),
        )
        areas.append(area := above.mean())
        influence[own] += (above - area) / len(above)
        influence[~own] += (below - area) / len(below)
        spread = 1 + (len(ids) / 2 - 1) * (
            (1 - area) / (2 - area) + area / (1 + area)
        )  # Newcombe's form
        sizes.append(len(above) * len(below) / spread)
        worth.append(effective_ids(ids[own if len(above) <= len(below) else ~own]))
    if not (count := len(areas)):
        return None
    rarer, size = (count**2 / np.sum(1 / np.array(own)) for own in (worth, sizes))
    return Area(
        float(np.mean(areas)), influence / count, ids, _WORTH * min(rarer, effective_ids(ids)), size
    )


def auc(sides: Iterable[Side], ids: Array) -> Estimate:
    area = area_of(sides, ids)
    return area.interval() if area else UNKNOWN


def _placements(values: Array, others: Array) -> Array:
    """The share of `others` below each value, ties counting half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left")
    tied = np.flatnonzero(ordered.take(below, mode="clip") == values)
    twice = 2 * below
    twice[tied] = below[tied] + np.searchsorted(ordered, values[tied], "right")
    return twice / (2 * len(ordered))


def average_precision(own: Array, scores: Array, ids: Array) -> Estimate:
    """The mean precision at the positives' scores, with a variance from each row's influence."""
    if not 0 < (count := own.sum()) < len(own):
        return UNKNOWN
    cuts = np.sort(scores[own])
    passed = np.searchsorted(cuts, scores, "right")  # how many of the cuts each row reaches
    flagged = np.cumsum(np.bincount(passed, minlength=count + 1)[::-1])[::-1][1:]
    precisions = (count - np.searchsorted(cuts, cuts, "left")) / flagged
    value = float(precisions.mean())
    raising, lowering = (
        np.append(0, np.cumsum(one / flagged))[passed] for one in (1 - precisions, precisions)
    )
    influence = np.where(own, precisions[passed - 1] - value + raising, -lowering) / count
    return _interval(value, influence, ids, min(count, _WORTH * effective_ids(ids[own])))
