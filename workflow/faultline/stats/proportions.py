"""Proportions of grouped samples: their confidence bounds, and differences between two of them.

The groups are reweighted at random (the Bayesian bootstrap), with one more group that went unseen
and is all misses. That is Gaffke's bound (2005; see Learned-Miller and Thomas, arXiv 1905.06208).
It allows for a rare bad group, no further miss can raise it, and for independent samples it is
Clopper and Pearson's. Its distribution comes from a saddlepoint approximation, so nothing is drawn.
"""

from dataclasses import dataclass
from functools import cached_property
from math import copysign, log, sqrt
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use, so planning a run does not wait for them

from faultline.arrays import Array
from faultline.stats.intervals import UNKNOWN, Estimate, exclusive_difference, group_codes

_MAX_Z = 37.0  # the z-score beyond which a probability underflows


class BinomialCounts(NamedTuple):
    hits: float
    misses: float


class PValues(NamedTuple):
    """One-sided: that the first of two values is the greater, and that it is the smaller."""

    greater: float
    less: float


@dataclass(frozen=True)
class Proportion:
    """The share of hits among grouped samples, which may be weighted.

    Equal groups are stored once: `times[i]` groups each have `rows[i]` samples, and `hits[i]` of
    those are hits.
    """

    hits: Array
    rows: Array
    times: Array

    @staticmethod
    def of(hits: Array, groups: Array, weights: Array | None = None) -> "Proportion":
        """From arrays of shape (n_samples,)."""
        codes = group_codes(groups)
        if weights is None and hits.dtype == bool:  # integers are far quicker to merge
            sizes = np.bincount(codes)
            base = sizes.max(initial=0) + 1
            keys = np.bincount(codes[hits], minlength=len(sizes)) * base + sizes
            distinct_keys, times = np.unique(keys[sizes > 0], return_counts=True)
            n_hits, n_rows = np.divmod(distinct_keys, base)
            return Proportion(n_hits.astype(float), n_rows.astype(float), times.astype(float))
        if weights is None:
            weights = np.ones(len(codes))
        sizes = np.bincount(codes, weights)
        group_hits = np.bincount(codes, hits * weights)
        return Proportion.from_totals(group_hits, sizes, np.ones(len(sizes)))

    @staticmethod
    def from_totals(hits: Array, rows: Array, times: Array) -> "Proportion":
        """From the groups' totals. Equal groups are merged, and empty ones dropped."""
        kept = (rows > 0) & (times > 0)
        pairs, codes = np.unique((hits + 1j * rows)[kept], return_inverse=True)
        return Proportion(pairs.real, pairs.imag, np.bincount(codes, times[kept]))

    @cached_property
    def total(self) -> float:
        """The number of samples, or their weight."""
        return float(self.times @ self.rows)

    @cached_property
    def share(self) -> float:
        return min(1.0, float(self.times @ self.hits) / self.total)

    @cached_property
    def complement(self) -> "Proportion":
        """The proportion of misses."""
        return Proportion(np.maximum(self.rows - self.hits, 0), self.rows, self.times)

    @cached_property
    def binomial_counts(self) -> BinomialCounts | None:
        """None unless the groups are of one size, and each is all hits or all misses."""
        tolerance = 1e-9 * self.rows[0]
        all_or_none = np.minimum(self.hits, self.rows - self.hits).max() < tolerance
        if not all_or_none or np.ptp(self.rows) > tolerance:
            return None
        n_groups = float(self.times.sum())
        n_hits = round(self.share * n_groups)
        return BinomialCounts(n_hits, n_groups - n_hits)

    @cached_property
    def _with_unseen_group(self) -> "Proportion":
        size = self.times @ self.rows**2 / self.total  # of the group that a random sample is in
        return Proportion(
            np.append(self.hits, 0), np.append(self.rows, size), np.append(self.times, 1)
        )

    def z_above(self, threshold: float) -> float:
        """The evidence that the true share is above `threshold`, as a z-score."""
        if threshold >= 1 or not self.share:
            return -_MAX_Z
        if counts := self.binomial_counts:
            p_value = scipy.special.betainc(counts.hits, counts.misses + 1, threshold)
            return float(np.clip(-scipy.special.ndtri(p_value), -_MAX_Z, _MAX_Z))
        padded = self._with_unseen_group
        return _saddlepoint_z(padded.hits - threshold * padded.rows, padded.times)

    def low(self, tail: float = 0.025) -> float:
        if counts := self.binomial_counts:
            if not counts.hits:
                return 0.0
            return float(scipy.special.betaincinv(counts.hits, counts.misses + 1, tail))
        critical_z = -scipy.special.ndtri(tail)
        nearly_zero = 1e-9
        if self.z_above(nearly_zero) <= critical_z:
            return 0.0
        return scipy.optimize.brentq(
            lambda bound: self.z_above(bound) - critical_z, nearly_zero, self.share, xtol=1e-9
        )

    def high(self, tail: float = 0.025) -> float:
        return 1 - self.complement.low(tail)

    def interval(self, tail: float = 0.025) -> Estimate:
        return Estimate(self.share, self.low(tail), self.high(tail))


def _saddlepoint_z(terms: Array, times: Array) -> float:
    """The z-score of P(sum of terms × standard exponentials > 0): Barndorff-Nielsen's r*."""
    smallest = float(terms.min())
    largest = float(terms.max())
    if smallest >= 0 or largest <= 0:
        return _MAX_Z if largest > 0 else -_MAX_Z
    saddlepoint = scipy.optimize.brentq(
        lambda tilt: times @ (terms / (1 - tilt * terms)),
        (1 - 1e-12) / smallest,
        (1 - 1e-12) / largest,
        maxiter=500,
    )
    tilted = terms / (1 - saddlepoint * terms)
    variance = float(times @ tilted**2)
    deviance = max(2 * times @ np.log1p(-saddlepoint * terms), 0)
    signed_root = copysign(sqrt(deviance), -saddlepoint)
    if abs(signed_root) < 1e-3:  # the limit at the mean
        return signed_root - float(times @ tilted**3) / variance**1.5 / 3
    z = signed_root + log(-saddlepoint * sqrt(variance) / signed_root) / signed_root
    return max(-_MAX_Z, min(_MAX_Z, z))


def proportion_interval(
    hits: Array, groups: Array, tail: float = 0.025, *, sample_weight: Array | None = None
) -> Estimate:
    """The share of true values in `hits`, with its interval."""
    return Proportion.of(hits, groups, sample_weight).interval(tail) if len(hits) else UNKNOWN


def difference_lower_bound(first: Proportion, second: Proportion, tail: float = 0.025) -> float:
    """Of `first` minus `second`, on separate samples, by Zou and Donner's method (2008)."""
    margin = np.hypot(first.share - first.low(tail), second.high(tail) - second.share)
    return float(first.share - second.share - margin)


def difference_interval(first: Proportion, second: Proportion) -> Estimate:
    """`first` minus `second`, on separate samples, with a 95 % interval."""
    return Estimate(
        first.share - second.share,
        difference_lower_bound(first, second),
        -difference_lower_bound(second, first),
    )


def difference_p_value(first: Proportion, second: Proportion) -> float:
    """One-sided, that `first` is greater. For independent samples it is Fisher's exact test."""
    if first.binomial_counts and second.binomial_counts:
        a, b = first.binomial_counts
        c, d = second.binomial_counts
        return float(scipy.stats.hypergeom.cdf(c, a + b + c + d, a + c, c + d))
    if first.share <= second.share:
        return 1.0

    def chi_squared(common_share: float) -> float:
        """The evidence against both having this share."""
        first_above = max(first.z_above(common_share), 0)
        second_below = max(second.complement.z_above(1 - common_share), 0)
        return first_above**2 + second_below**2

    # The z-scores are capped, so a coarse grid comes first to keep the search off the flat parts.
    grid = np.linspace(second.share, first.share, 6)
    best = 1 + int(np.argmin([chi_squared(share) for share in grid[1:-1]]))
    minimum = scipy.optimize.minimize_scalar(
        chi_squared, bounds=grid[[best - 1, best + 1]], options={"xatol": (grid[1] - grid[0]) / 200}
    )
    return float(scipy.special.ndtr(-np.sqrt(minimum.fun)))


class PairedProportions:
    """Two boolean arrays over the same samples. Only the discordant samples tell them apart."""

    def __init__(
        self, first: Array, second: Array, groups: Array, weights: Array | None = None
    ) -> None:
        self._only_first = Proportion.of(first & ~second, groups, weights)
        self._only_second = Proportion.of(second & ~first, groups, weights)
        self._first_wins: Proportion | None = None
        discordant = first != second
        if discordant.any():
            their_weights = None if weights is None else weights[discordant]
            self._first_wins = Proportion.of(first[discordant], groups[discordant], their_weights)

    def difference(self, tail: float = 0.025) -> Estimate:
        """First minus second. Gains and losses each get an interval, and Zou and Donner's method
        joins the two."""
        gain = self._only_first.interval(tail)
        loss = self._only_second.interval(tail)
        difference, low, high = exclusive_difference(gain, loss)
        return Estimate(difference, max(-1.0, low), min(1.0, high))

    def p_values(self) -> PValues:
        """For independent samples, this is McNemar's exact test."""
        if self._first_wins is None:
            return PValues(1.0, 1.0)
        return PValues(
            greater=scipy.special.ndtr(-self._first_wins.z_above(0.5)),
            less=scipy.special.ndtr(-self._first_wins.complement.z_above(0.5)),
        )


def paired_difference(first: Array, second: Array, groups: Array, tail: float = 0.025) -> Estimate:
    """The share of `first` minus that of `second`, two boolean arrays over the same samples."""
    return PairedProportions(first, second, groups).difference(tail)
