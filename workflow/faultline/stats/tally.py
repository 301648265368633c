"""Confidence bounds for a share of rows, where the rows of one id need not be independent.

The ids are reweighted at random (the Bayesian bootstrap), with one more id that went unseen and is
all misses. That is Gaffke's bound (2005; see Learned-Miller and Thomas, arXiv 1905.06208). It
allows for a rare bad id, no further miss can raise it, and for independent rows it is Clopper and
Pearson's. Its distribution comes from a saddlepoint approximation, so nothing is drawn.
"""

from dataclasses import dataclass
from functools import cached_property
from math import copysign, log, sqrt

import numpy as np
import scipy  # its parts load on first use, which the Snakefile never makes

from faultline.arrays import Array

_FAR = 37.0  # the normal score beyond which a probability underflows


def id_bins(ids: Array) -> Array:
    """A small whole number for each id, to count by. Some numbers may go unused."""
    small = ids.dtype.kind == "i" and len(ids) and ids.min() >= 0 and ids.max() < 4 * len(ids)
    return ids if small else np.unique(ids, return_inverse=True)[1]  # which has to sort


@dataclass(frozen=True)
class Tally:
    """`times` ids each have `rows` rows, of which `hits` are hits. Rows may be weighted."""

    hits: Array
    rows: Array
    times: Array

    @staticmethod
    def of(hits: Array, ids: Array, weights: Array | None = None) -> "Tally":
        codes = id_bins(ids)
        if weights is None and hits.dtype == bool:  # whole numbers are far quicker to merge
            rows = np.bincount(codes)
            base = rows.max(initial=0) + 1
            keys = np.bincount(codes[hits], minlength=len(rows)) * base + rows
            pairs, times = np.unique(keys[rows > 0], return_counts=True)
            return Tally(*(own.astype(float) for own in (*np.divmod(pairs, base), times)))
        weights = np.ones(len(codes)) if weights is None else weights
        rows = np.bincount(codes, weights)
        return Tally.merged(np.bincount(codes, hits * weights), rows, np.ones(len(rows)))

    @staticmethod
    def merged(hits: Array, rows: Array, times: Array) -> "Tally":
        """Like ids are counted together, and empty ones dropped."""
        kept = (rows > 0) & (times > 0)
        pairs, codes = np.unique((hits + 1j * rows)[kept], return_inverse=True)
        return Tally(pairs.real, pairs.imag, np.bincount(codes, times[kept]))

    @cached_property
    def total(self) -> float:
        return float(self.times @ self.rows)

    @cached_property
    def share(self) -> float:
        return min(1.0, float(self.times @ self.hits) / self.total)

    @cached_property
    def misses(self) -> "Tally":
        return Tally(np.maximum(self.rows - self.hits, 0), self.rows, self.times)

    @cached_property
    def counts(self) -> tuple[float, float] | None:
        """The ids that hit and that miss, if all are of one size and each does one or the other."""
        whole = np.minimum(self.hits, self.rows - self.hits).max() < 1e-9 * self.rows[0]
        if not whole or np.ptp(self.rows) > 1e-9 * self.rows[0]:
            return None
        ids = float(self.times.sum())
        return round(self.share * ids), ids - round(self.share * ids)

    @cached_property
    def _with_unseen(self) -> tuple[Array, Array, Array]:
        size = self.times @ self.rows**2 / self.total  # of the id that a random row belongs to
        return np.append(self.hits, 0), np.append(self.rows, size), np.append(self.times, 1)

    def excess(self, bar: float) -> float:
        """How surely the true share is above `bar`, as a normal score."""
        if bar >= 1 or not self.share:
            return -_FAR
        if self.counts:
            below = scipy.special.betainc(self.counts[0], self.counts[1] + 1, bar)
            return float(np.clip(-scipy.special.ndtri(below), -_FAR, _FAR))
        hits, rows, times = self._with_unseen
        return _score_of_positive_sum(hits - bar * rows, times)

    def low(self, tail: float = 0.025) -> float:
        if self.counts:
            hits, misses = self.counts
            return float(scipy.special.betaincinv(hits, misses + 1, tail)) if hits else 0.0
        wanted, least = -scipy.special.ndtri(tail), 1e-9
        if self.excess(least) <= wanted:
            return 0.0
        return scipy.optimize.brentq(
            lambda bar: self.excess(bar) - wanted, least, self.share, xtol=1e-9
        )

    def high(self, tail: float = 0.025) -> float:
        return 1 - self.misses.low(tail)


def _score_of_positive_sum(terms: Array, times: Array) -> float:
    """The normal score of P(sum of terms × standard exponentials > 0): Barndorff-Nielsen's r*."""
    least, most = float(terms.min()), float(terms.max())
    if least >= 0 or most <= 0:
        return _FAR if most > 0 else -_FAR
    ends = (1 - 1e-12) / least, (1 - 1e-12) / most
    tilt = scipy.optimize.brentq(lambda s: times @ (terms / (1 - s * terms)), *ends, maxiter=500)
    scaled = terms / (1 - tilt * terms)
    variance = float(times @ scaled**2)
    root = copysign(sqrt(max(2 * times @ np.log1p(-tilt * terms), 0)), -tilt)
    if abs(root) < 1e-3:  # the limit at the mean
        return root - float(times @ scaled**3) / variance**1.5 / 3
    return max(-_FAR, min(_FAR, root + log(-tilt * sqrt(variance) / root) / root))
