"""An estimate with its confidence interval, and intervals from a sample size or a variance."""

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use, so planning a run does not wait for them

from faultline.arrays import Array


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def complement(self) -> "Estimate":
        """One minus a share."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def times(self, factor: float) -> "Estimate":
        """`factor` must not be negative."""
        return Estimate(factor * self.value, factor * self.low, factor * self.high)


UNKNOWN = Estimate(np.nan, np.nan, np.nan)
# A few groups can show no spread by luck, so each counts as at most this many independent samples.
MAX_SAMPLES_PER_GROUP = 3


def binomial_interval(share: float, size: float, tail: float = 0.025) -> Estimate:
    """Clopper and Pearson's interval."""
    # scipy's binomtest takes only whole counts, and an effective sample size is fractional.
    hits = share * size
    misses = (1 - share) * size
    low = scipy.special.betaincinv(hits, misses + 1, tail) if hits > 1e-9 else 0.0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - tail) if misses > 1e-9 else 1.0
    return Estimate(share, float(low), float(high))


def korn_graubard_interval(
    share: float, variance: float, n_groups: float, tail: float = 0.025
) -> Estimate:
    """Korn and Graubard's interval (Survey Methodology, 1998) for a mean in [0, 1].

    It is Clopper and Pearson's at the sample size that would give this variance, so it holds
    near 0 and 1. Where nothing varies, that size is the number of independent groups.
    """
    share = float(np.clip(share, 0, 1))
    if n_groups < 2:
        return Estimate(share, 0.0, 1.0)
    bernoulli_variance = share * (1 - share)
    size = n_groups
    if variance > 1e-15 and bernoulli_variance > 1e-12:
        z_over_t = scipy.special.ndtri(tail) / scipy.special.stdtrit(n_groups - 1, tail)
        size = bernoulli_variance / variance * z_over_t**2
    return binomial_interval(share, size, tail)


def ratio_interval(numerator: Estimate, denominator: Estimate) -> Estimate:
    """Of two independent shares, from their own intervals (Donner and Zou, 2012).

    It holds where either share is 0, and is infinite where the denominator may be.
    """
    if np.isnan([numerator.value, denominator.value]).any():
        return UNKNOWN

    def lower_bound(top: Estimate, bottom: Estimate) -> float:
        product = top.value * bottom.value
        top_term = top.low * (2 * top.value - top.low)
        bottom_term = bottom.high * (2 * bottom.value - bottom.high)
        root = np.sqrt(max(product**2 - top_term * bottom_term, 0))
        return float(top_term / (product + root)) if top_term > 0 else 0.0

    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.divide(numerator.value, denominator.value)
        high = np.divide(1, lower_bound(denominator, numerator))
    return Estimate(float(value), lower_bound(numerator, denominator), float(high))


def exclusive_difference(gain: Estimate, loss: Estimate, loss_weight: float = 1.0) -> Estimate:
    """`gain` minus the weighted `loss`, from their own intervals (Zou and Donner, 2008).

    They are shares of the same samples. No sample is in both, so they err in opposite ways.
    """
    odds = gain.value * loss.value / max((1 - gain.value) * (1 - loss.value), 1e-12)
    anticorrelation = np.sqrt(min(odds, 1))
    harm = loss.times(loss_weight)

    def joint_margin(a: float, b: float) -> float:
        return float(np.sqrt(a * a + b * b + 2 * anticorrelation * a * b))

    difference = gain.value - harm.value
    below = joint_margin(gain.value - gain.low, harm.high - harm.value)
    above = joint_margin(gain.high - gain.value, harm.value - harm.low)
    return Estimate(difference, difference - below, difference + above)


def group_codes(groups: Array) -> Array:
    """A small integer for each sample's group, for `np.bincount`. Some may go unused."""
    is_integer = groups.dtype.kind == "i" and len(groups) > 0
    if is_integer and groups.min() >= 0 and groups.max() < 4 * len(groups):
        return groups  # saves the sort in np.unique
    return np.unique(groups, return_inverse=True)[1]


def clustered_variance(influence: Array, groups: Array) -> tuple[float, int]:
    """The cluster-robust variance of a sum of centred terms, and the number of groups."""
    codes = group_codes(groups)
    totals = np.bincount(codes, weights=influence)
    n_groups = int(np.count_nonzero(np.bincount(codes)))
    return float(totals @ totals) * n_groups / max(n_groups - 1, 1), n_groups


def effective_n_groups(groups: Array, sample_weight: Array | None = None) -> float:
    """Kish's effective number of groups, which is lower where a few hold most of the weight."""
    sizes = np.bincount(group_codes(groups), sample_weight)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def weights_of(sample_weight: Array | None, selection: Array) -> Array | None:
    """Those of some of the samples, if there are weights at all."""
    return None if sample_weight is None else sample_weight[selection]


def weights_or_ones(sample_weight: Array | None, n_samples: int) -> Array:
    return np.ones(n_samples) if sample_weight is None else sample_weight
