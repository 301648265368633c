"""Intervals for shares whose samples are not independent, because they share ids."""

from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, which the Snakefile never makes

from faultline.core.arrays import Array


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def share_interval(share: float, variance: float, units: float, tail: float = 0.025) -> Estimate:
    """Korn and Graubard's interval (Survey Methodology, 1998) for a mean in [0, 1].

    It is Clopper and Pearson's, at the sample size that would give this variance, so it holds
    near 0 and 1. `units` counts the independent units, and is that size where nothing varies.
    """
    share = float(np.clip(share, 0, 1))
    if units < 2:
        return Estimate(share, 0.0, 1.0)
    spread = share * (1 - share)
    if variance > 1e-15 and spread > 1e-12:
        size = (
            spread
            / variance
            * (scipy.special.ndtri(tail) / scipy.special.stdtrit(units - 1, tail)) ** 2
        )
    else:
        size = units
    hits, misses = share * size, (1 - share) * size
    low = scipy.special.betaincinv(hits, misses + 1, tail) if hits > 1e-9 else 0.0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - tail) if misses > 1e-9 else 1.0
    return Estimate(share, float(low), float(high))


def variance_by_id(influence: Array, ids: Array) -> tuple[float, int]:
    """Variance of a sum of centred terms where an id's rows move together, and the id count."""
    _, codes = np.unique(ids, return_inverse=True)
    totals = np.bincount(codes, weights=influence)
    count = len(totals)
    return float(totals @ totals) * count / max(count - 1, 1), count


def mean_share(hits: Array, ids: Array, tail: float = 0.025) -> Estimate:
    """The share of true values in `hits`, with its interval."""
    share = float(np.mean(hits))
    variance, units = variance_by_id((hits - share) / len(hits), ids)
    # Few ids can show no spread by luck; never claim more than independent rows would give.
    return share_interval(share, max(variance, share * (1 - share) / len(hits)), units, tail)


def paired_difference(first: Array, second: Array, ids: Array, tail: float = 0.025) -> Estimate:
    """The share of `first` less that of `second`, both true or false for the same rows.

    Rows gained and rows lost each get an interval, joined by Zou and Donner's method (2008).
    """
    gain, loss = mean_share(first & ~second, ids, tail), mean_share(second & ~first, ids, tail)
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
