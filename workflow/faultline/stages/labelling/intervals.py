"""Intervals for shares among chosen labels, which take credit for how evenly those were drawn.

Neighbours on the line of the draw act as a stratum, so the variance comes from their differences
(Wolter, 2007). Fisch et al. (2024) show what stratifying gains in the evaluation of models.
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import Estimate, effective_n_groups, ratio_interval
from faultline.stats.proportions import proportion_interval

_MIN_LABELS = 25  # with fewer, the differences are too few to go by
_MAX_GAIN = 3  # the most random labels that a chosen one may count as
_HEAVIER = 2  # how much more an unseen miss must weigh than a hit, to need a bound of its own


@dataclass(frozen=True)
class ChosenLabels:
    """The labelled samples of a dataset or subgroup. The arrays have an entry for each."""

    groups: Array
    weights: Array
    places: Array  # on the line of the draw, or NaN for a label that was not drawn
    n_groups: float  # the effective number, in all of the dataset or subgroup

    def _unstratified(self, hits: Array, among: Array) -> Estimate:
        weights = self.weights[among]
        return proportion_interval(hits[among], self.groups[among], sample_weight=weights)

    def share(self, hits: Array, among: Array | None = None) -> Estimate:
        """The interval covers the choice of the labels, and the sampling of the dataset too."""
        if among is None:
            among = np.ones(len(hits), bool)
        cautious = self._unstratified(hits, among)
        share = cautious.value
        drawn = np.flatnonzero(~np.isnan(self.places))
        if among[drawn].sum() < _MIN_LABELS or not 0 < share < 1:
            return cautious

        total = self.weights @ among
        # A sample that was certain to be drawn adds no variance.
        corrections = np.sqrt(np.maximum(1 - 1 / self.weights, 0))
        residuals = among * (hits - share) * self.weights * corrections / total
        along_line = residuals[drawn[np.argsort(self.places[drawn])]]
        second_differences = np.roll(along_line, 1) - 2 * along_line + np.roll(along_line, -1)
        of_draw = second_differences @ second_differences / 6
        spread = share * (1 - share)
        of_dataset = spread / (self.n_groups * total / self.weights.sum())
        most = _MAX_GAIN * effective_n_groups(np.arange(among.sum()), self.weights[among])
        stratified = _wilson_interval(share, min(spread / (of_draw + of_dataset), most))
        return min(stratified, cautious, key=lambda interval: interval.high - interval.low)

    def recall(self, is_true: Array, is_predicted: Array) -> Estimate:
        """A rare class is mostly drawn where it is predicted, and its misses are seldom seen.

        So its lower bound also follows from the class's shares of both kinds of prediction.
        """
        recall = self.share(is_predicted, is_true)
        is_found = is_true & is_predicted
        if not is_found.any() or is_predicted.all():
            return recall
        if self.weights[~is_predicted].mean() < _HEAVIER * self.weights[is_found].mean():
            return recall
        found, missed = (
            self._unstratified(is_true, side).times(self.weights[side].sum())
            for side in (is_predicted, ~is_predicted)
        )
        odds = ratio_interval(found, missed).low
        return recall._replace(low=min(recall.low, odds / (1 + odds)))


def _wilson_interval(share: float, size: float) -> Estimate:
    z_squared = 1.96**2
    centre = (share + z_squared / (2 * size)) / (1 + z_squared / size)
    margin = np.sqrt(z_squared * (share * (1 - share) + z_squared / (4 * size)) / size)
    margin /= 1 + z_squared / size
    return Estimate(share, max(centre - margin, 0), min(centre + margin, 1))
