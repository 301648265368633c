"""Differences in accuracy: a subgroup against the rest, and a candidate against the reference."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy

from faultline.core.arrays import Array
from faultline.core.models.predictions import Predictions
from faultline.core.statistics.intervals import Estimate, share_interval
from faultline.core.statistics.subgroups import subgroup_rows


def _by_id(hits: Array, codes: Array) -> Array:
    """(ids, 2): each one's hits and rows."""
    return np.column_stack([np.bincount(codes, hits), np.bincount(codes)])


def _share(total: Array, products: Array, ids: int) -> Estimate:
    """`total` sums the rows of `_by_id`, and `products` their outer products."""
    share, rows = total[0] / total[1], total[1]
    variance = np.dot([1, -share], products @ [1, -share]) / rows**2 * ids / max(ids - 1, 1)
    return share_interval(share, max(variance, share * (1 - share) / rows), ids)


class Contrast:
    """Sets some rows against the rest, in a time that follows their own number only."""

    def __init__(self, hits: Array, ids: Array) -> None:
        self._hits, self._codes = hits, np.unique(ids, return_inverse=True)[1]
        self._all = _by_id(hits, self._codes)
        self._total, self._products = self._all.sum(axis=0), self._all.T @ self._all

    def gap(self, rows: Array) -> list[float]:
        """Both shares of hits, how far the rows fall short, its interval, and a one-sided p.

        Fisher's test suits few errors and a t-test over ids repeated ones. Both must agree.
        """
        touched, codes = np.unique(self._codes[rows], return_inverse=True)
        own, whole = _by_id(self._hits[rows], codes), self._all[touched]
        left, untouched = whole - own, self._products - whole.T @ whole
        (hits, count), ids = self._total, len(self._all)
        sizes = len(own), ids - np.sum(left[:, 1] == 0)
        inside = _share(own.sum(axis=0), own.T @ own, sizes[0])
        rest = _share(self._total - own.sum(axis=0), untouched + left.T @ left, sizes[1])
        difference = rest.value - inside.value
        low = difference - np.hypot(rest.value - rest.low, inside.high - inside.value)
        high = difference + np.hypot(rest.high - rest.value, inside.value - inside.low)
        p_value = scipy.stats.hypergeom.cdf(own[:, 0].sum(), count, hits, len(rows))
        if ids < count:
            centre, others = np.array([1, -hits / count]), count - len(rows)
            pulls = (left / others - own / len(rows)) @ centre
            variance = (
                (pulls @ pulls + centre @ untouched @ centre / others**2) * ids / max(ids - 1, 1)
            )
            t = difference / np.sqrt(max(variance, 0) + 1e-18)
            p_value = max(p_value, scipy.special.stdtr(min(sizes) - 1, -t) if min(sizes) > 1 else 1)
        return [inside.value, rest.value, difference, low, high, float(p_value)]


def gaps(datasets: Mapping[str, Predictions], reference: str) -> Iterator[list[Any]]:
    """The rows of gaps.csv. The subgroup `all` is a whole candidate, against the reference."""

    def labelled(found: Predictions) -> tuple[Array, Array]:
        known = found.truth >= 0
        return (found.truth == found.logits.argmax(axis=1))[known], found.ids[known]

    for name, found in datasets.items():
        known, (hits, ids) = found.truth >= 0, labelled(found)
        contrast, position = Contrast(hits, ids), np.cumsum(known) - 1
        for subgroup, members in subgroup_rows(found.samples.subgroups, len(known)):
            if 0 < len(own := position[members[known[members]]]) < len(hits):
                yield [name, subgroup, len(own), *contrast.gap(own)]
        if name != reference and reference in datasets and len(hits):
            old_hits, old_ids = labelled(datasets[reference])
            if len(old_hits):
                both = Contrast(np.append(hits, old_hits), np.append(ids, -1 - old_ids))
                yield [name, "all", len(hits), *both.gap(np.arange(len(hits)))]
