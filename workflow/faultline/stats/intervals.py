"""Intervals for shares whose samples are not independent, because they share ids."""

from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, which the Snakefile never makes

from faultline.arrays import Array
from faultline.stats.tally import Tally, id_bins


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
    return binomial_interval(share, size, tail)


def binomial_interval(share: float, size: float, tail: float = 0.025) -> Estimate:
    """Clopper and Pearson's, for a size that need not be whole."""
    hits, misses = share * size, (1 - share) * size
    low = scipy.special.betaincinv(hits, misses + 1, tail) if hits > 1e-9 else 0.0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - tail) if misses > 1e-9 else 1.0
    return Estimate(share, float(low), float(high))


def variance_by_id(influence: Array, ids: Array) -> tuple[float, int]:
    """Variance of a sum of centred terms where an id's rows move together, and the id count."""
    codes = id_bins(ids)
    totals = np.bincount(codes, weights=influence)
    count = int(np.count_nonzero(np.bincount(codes)))
    return float(totals @ totals) * count / max(count - 1, 1), count


def effective_ids(ids: Array) -> float:
    """Kish's count, which is lower where a few ids hold most of the rows."""
    sizes = np.unique(ids, return_counts=True)[1]
    return float(len(ids) ** 2 / (sizes @ sizes))


def bounded(tally: Tally, tail: float = 0.025) -> Estimate:
    return Estimate(tally.share, tally.low(tail), tally.high(tail))


def mean_share(hits: Array, ids: Array, tail: float = 0.025) -> Estimate:
    """The share of true values in `hits`, with its interval."""
    return bounded(Tally.of(hits, ids), tail) if len(hits) else UNKNOWN
