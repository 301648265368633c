"""A subgroup against the rest, class by class, in a time that follows only the subgroup's size.

Samples with one id form a group. Groups with equal counts are stored once, so the rest of a large
dataset is a short table, from which the subgroup's own groups are subtracted.
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import weights_or_ones
from faultline.stats.proportions import Proportion


@dataclass(frozen=True)
class ClassCounts:
    """A sparse table of hits and samples, with a cell for each group and each class in it.

    Samples count by their weight.
    """

    group: Array  # (n_cells,)
    class_index: Array  # (n_cells,)
    n_hits: Array  # (n_cells,)
    n_samples: Array  # (n_cells,)
    multiplicity: Array  # (n_groups,) the number of equal groups that each stands for

    @staticmethod
    def of(y_true: Array, hits: Array, groups: Array, weights: Array) -> "ClassCounts":
        """From arrays of shape (n_samples,). The cells are sorted by group."""
        distinct_groups, codes = np.unique(groups, return_inverse=True)
        n_classes = y_true.max(initial=0) + 1
        cells, cell_of_sample = np.unique(codes * n_classes + y_true, return_inverse=True)
        group, class_index = np.divmod(cells, n_classes)
        return ClassCounts(
            group=group,
            class_index=class_index,
            n_hits=np.bincount(cell_of_sample, hits * weights),
            n_samples=np.bincount(cell_of_sample, weights),
            multiplicity=np.ones(len(distinct_groups)),
        )

    def merge_equal_groups(self) -> tuple["ClassCounts", Array]:
        """Return the merged counts, and the new index of each former group."""
        # Equal cells get the same random number, so a group's sum of them is a hash of its cells.
        count_codes = np.unique(self.n_hits + 1j * self.n_samples, return_inverse=True)[1]
        cell_keys = count_codes * (self.class_index.max(initial=0) + 1) + self.class_index
        cell_codes = np.unique(cell_keys, return_inverse=True)[1]
        rng = np.random.default_rng(0)
        cell_hashes = rng.integers(2**63, size=len(cell_codes), dtype=np.uint64)[cell_codes]
        group_starts = np.searchsorted(self.group, np.arange(len(self.multiplicity)))
        group_hashes = np.add.reduceat(cell_hashes, group_starts)

        _, representatives, new_index, multiplicity = np.unique(
            group_hashes, return_index=True, return_inverse=True, return_counts=True
        )
        kept = np.isin(self.group, representatives)
        merged = ClassCounts(
            group=new_index[self.group[kept]],
            class_index=self.class_index[kept],
            n_hits=self.n_hits[kept],
            n_samples=self.n_samples[kept],
            multiplicity=multiplicity,
        )
        return merged, new_index

    def class_sizes(self, n_classes: int) -> Array:
        sizes = self.n_samples * self.multiplicity[self.group]
        return np.bincount(self.class_index, sizes, n_classes)

    def recall(self, class_index: int) -> Proportion:
        cells = self.class_index == class_index
        multiplicity = self.multiplicity[self.group[cells]]
        return Proportion.from_totals(self.n_hits[cells], self.n_samples[cells], multiplicity)

    def accuracy(self, class_weights: Array) -> Proportion:
        """Where a sample counts as much as its class's weight."""
        weights = class_weights[self.class_index]
        n_groups = len(self.multiplicity)
        hits = np.bincount(self.group, self.n_hits * weights, n_groups)
        sizes = np.bincount(self.group, self.n_samples * weights, n_groups)
        return Proportion.from_totals(hits, sizes, self.multiplicity)


class Contrast:
    """A dataset's counts, ready to be split. `y_true` and `hits` are (n_samples, n_tasks)."""

    def __init__(
        self, y_true: Array, hits: Array, groups: Array, sample_weight: Array | None = None
    ) -> None:
        self._weights = weights_or_ones(sample_weight, len(groups))
        self._y_true = y_true
        self._hits = hits
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._rows_by_group = np.argsort(self._groups, kind="stable")
        self._group_sizes = np.bincount(self._groups)
        self._group_starts = np.cumsum(self._group_sizes) - self._group_sizes
        self.whole, self._merged_index = self._count(np.arange(len(groups))).merge_equal_groups()

    def split(self, rows: Array) -> tuple[ClassCounts, ClassCounts]:
        """Return the counts of these rows, and those of all the others."""
        whole = self.whole
        n_merged = len(whole.multiplicity)
        # The groups that these rows belong to are taken out whole. Their other rows are put back.
        touched = np.unique(self._groups[rows])
        n_removed = np.bincount(self._merged_index[touched], minlength=n_merged)
        put_back = self._count(np.setdiff1d(self._rows_of(touched), rows))
        rest = ClassCounts(
            group=np.concatenate([whole.group, put_back.group + n_merged]),
            class_index=np.concatenate([whole.class_index, put_back.class_index]),
            n_hits=np.concatenate([whole.n_hits, put_back.n_hits]),
            n_samples=np.concatenate([whole.n_samples, put_back.n_samples]),
            multiplicity=np.concatenate([whole.multiplicity - n_removed, put_back.multiplicity]),
        )
        return self._count(rows), rest

    def _count(self, rows: Array) -> ClassCounts:
        groups = np.repeat(self._groups[rows], self._y_true.shape[1])
        weights = np.repeat(self._weights[rows], self._y_true.shape[1])
        return ClassCounts.of(self._y_true[rows].ravel(), self._hits[rows].ravel(), groups, weights)

    def _rows_of(self, groups: Array) -> Array:
        sizes = self._group_sizes[groups]
        starts_in_result = np.cumsum(sizes) - sizes
        offsets = np.repeat(self._group_starts[groups] - starts_in_result, sizes)
        return self._rows_by_group[offsets + np.arange(sizes.sum())]
