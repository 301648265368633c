"""Differences between two shares: on separate rows, and on the same rows."""

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import Estimate, bounded
from faultline.stats.tally import Tally


def least_gap(first: Tally, second: Tally, tail: float = 0.025) -> float:
    """A lower bound of the first share less the second, by Zou and Donner's method (2008)."""
    reach = np.hypot(first.share - first.low(tail), second.high(tail) - second.share)
    return float(first.share - second.share - reach)


def gap(first: Tally, second: Tally) -> Estimate:
    return Estimate(first.share - second.share, least_gap(first, second), -least_gap(second, first))


def gap_p_value(first: Tally, second: Tally) -> float:
    """One-sided, that the first share is higher. For independent rows it is Fisher's exact test."""
    if first.counts and second.counts:
        (a, b), (c, d) = first.counts, second.counts
        return float(scipy.stats.hypergeom.cdf(c, a + b + c + d, a + c, c + d))
    if first.share <= second.share:
        return 1.0

    def strain(common: float) -> float:
        """How hard it is to believe that both have this share."""
        return max(first.excess(common), 0) ** 2 + max(second.misses.excess(1 - common), 0) ** 2

    # Scores are capped, so a coarse look comes first to keep the search off the flat parts.
    grid = np.linspace(second.share, first.share, 6)
    best = 1 + int(np.argmin([strain(common) for common in grid[1:-1]]))
    found = scipy.optimize.minimize_scalar(
        strain, bounds=grid[[best - 1, best + 1]], options={"xatol": (grid[1] - grid[0]) / 200}
    )
    return float(scipy.special.ndtr(-np.sqrt(found.fun)))


class Paired:
    """Two sets of hits on the same rows. Only the rows on which they differ tell them apart."""

    def __init__(
        self, first: Array, second: Array, ids: Array, weights: Array | None = None
    ) -> None:
        self._gained, self._lost = (
            Tally.of(own, ids, weights) for own in (first & ~second, second & ~first)
        )
        differ = first != second
        self._contested = (
            Tally.of(first[differ], ids[differ], None if weights is None else weights[differ])
            if differ.any()
            else None
        )

    def difference(self, tail: float = 0.025) -> Estimate:
        """Rows gained and rows lost each get an interval, joined by Zou and Donner's method."""
        gain, loss = bounded(self._gained, tail), bounded(self._lost, tail)
        odds = gain.value * loss.value / max((1 - gain.value) * (1 - loss.value), 1e-12)
        opposed = np.sqrt(min(odds, 1))  # no row is both gained and lost

        def reach(a: float, b: float) -> float:
            return float(np.sqrt(a * a + b * b + 2 * opposed * a * b))

        difference = gain.value - loss.value
        return Estimate(
            difference,
            max(-1.0, difference - reach(gain.value - gain.low, loss.high - loss.value)),
            min(1.0, difference + reach(gain.high - gain.value, loss.value - loss.low)),
        )

    def p_values(self) -> tuple[float, float]:
        """That the first is better, and that it is worse. For independent rows, McNemar's test."""
        if not (won := self._contested):
            return 1.0, 1.0
        return scipy.special.ndtr(-won.excess(0.5)), scipy.special.ndtr(-won.misses.excess(0.5))


def paired_difference(first: Array, second: Array, ids: Array, tail: float = 0.025) -> Estimate:
    """The share of `first` less that of `second`, both true or false for the same rows."""
    return Paired(first, second, ids).difference(tail)
