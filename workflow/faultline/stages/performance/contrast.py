"""Some rows against the rest, class by class, in a time that follows their own number only."""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.proportions import Proportion


@dataclass(frozen=True)
class ByClass:
    """A cell holds one class's hits and rows in one unit, which stands for `times` like ids."""

    unit: Array
    of: Array
    hits: Array
    rows: Array
    times: Array

    @staticmethod
    def count(truth: Array, hits: Array, ids: Array) -> "ByClass":
        """The units are the ids, in their order."""
        names, units = np.unique(ids, return_inverse=True)
        width = truth.max(initial=0) + 1
        cells, which = np.unique(units * width + truth, return_inverse=True)
        totals = np.bincount(which, hits), np.bincount(which).astype(float)
        return ByClass(*np.divmod(cells, width), *totals, np.ones(len(names)))

    def compact(self) -> tuple["ByClass", Array]:
        """With like ids as one unit, and each former unit's place."""
        cells = np.unique(
            np.column_stack([self.of, self.hits, self.rows]) @ [1j, 1, 2**26], return_inverse=True
        )[1]
        marks = np.random.default_rng(0).integers(2**63, size=len(cells), dtype=np.uint64)[cells]
        signatures = np.add.reduceat(marks, np.searchsorted(self.unit, np.arange(len(self.times))))
        _, first, place, times = np.unique(
            signatures, return_index=True, return_inverse=True, return_counts=True
        )
        kept = np.isin(self.unit, first)
        return ByClass(
            place[self.unit[kept]], self.of[kept], self.hits[kept], self.rows[kept], times
        ), place

    def sizes(self, classes: int) -> Array:
        return np.bincount(self.of, self.rows * self.times[self.unit], classes)

    def recall(self, code: int) -> Proportion:
        own = self.of == code
        return Proportion.from_totals(self.hits[own], self.rows[own], self.times[self.unit[own]])

    def accuracy(self, weights: Array) -> Proportion:
        """Where a row counts as much as its class's weight."""
        totals = [
            np.bincount(self.unit, own * weights[self.of], len(self.times))
            for own in (self.hits, self.rows)
        ]
        return Proportion.from_totals(totals[0], totals[1], self.times)


class Contrast:
    def __init__(self, truth: Array, hits: Array, ids: Array) -> None:
        """`truth` and `hits` are (samples, tasks)."""
        self._truth, self._hits, self._ids = truth, hits, np.unique(ids, return_inverse=True)[1]
        self._order = np.argsort(self._ids, kind="stable")
        self._sizes = np.bincount(self._ids)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.whole, self._unit_of = self._count(np.arange(len(ids))).compact()

    def _count(self, rows: Array) -> ByClass:
        ids = np.repeat(self._ids[rows], self._truth.shape[1])
        return ByClass.count(self._truth[rows].ravel(), self._hits[rows].ravel(), ids)

    def split(self, rows: Array) -> tuple[ByClass, ByClass]:
        """These rows, and the rest: all ids but theirs, with what is left of theirs."""
        touched, whole = np.unique(self._ids[rows]), self.whole
        sizes = self._sizes[touched]
        places = np.repeat(self._starts[touched] - np.cumsum(sizes) + sizes, sizes) + np.arange(
            sizes.sum()
        )
        left = self._count(np.setdiff1d(self._order[places], rows))
        times = whole.times - np.bincount(self._unit_of[touched], minlength=len(whole.times))
        cells = [
            (whole.unit, left.unit + len(times)),
            (whole.of, left.of),
            (whole.hits, left.hits),
            (whole.rows, left.rows),
        ]
        rest = ByClass(*(np.concatenate(both) for both in (*cells, (times, left.times))))
        return self._count(rows), rest
