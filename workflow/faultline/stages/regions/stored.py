"""Drawn and scored triplets, as the rules of this stage hand them on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.stages.regions.groups import Group
from faultline.stats.multiple_testing import alpha_share, sequential_sizes

MANY_CLASSES = 20  # above this, tables leave out shares of zero
_FIRST_LOOK = 32

_OWN_COLUMNS = {
    "triplet", "group", "true_class", "class", "share", "model_calls", "corner", "row", "source",
    "samples", "ids", "triplets", "note",
}  # fmt: skip


def attribute_columns(group: Group) -> dict[str, str]:
    """The group's attributes, renamed where they would take one of our columns."""
    renamed = {
        name + "_attribute" * (name in _OWN_COLUMNS): v for name, v in group.subgroups.items()
    }
    return {"group": group.name, "true_class": group.true_class, **renamed}


@dataclass(frozen=True)
class Scored:
    """Triplets with their composition. The arrays have a row a triplet."""

    classes: Sequence[str]
    shares: Array
    ids: Array  # (triplets, 3)
    truth: Array  # (triplets, 3): each corner's class
    groups: Array
    true_classes: Array
    error_share: float = 1.0  # of its intervals' 5 %, where it was looked at several times

    def parts(self) -> Iterator[tuple[str, str, str, Array]]:
        """Level, group, true class and rows, for each line of the summary."""
        for level, names in (("group", self.groups), ("class", self.true_classes)):
            for name in dict.fromkeys(names.tolist()):
                rows = np.flatnonzero(names == name)
                yield level, name, self.true_classes[rows[0]], rows
        yield "overall", "all", "", np.arange(len(self.shares))


@dataclass(frozen=True)
class Drawn:
    """The lists from `group_of` on have an entry a triplet."""

    classes: list[str]
    groups: list[Group]
    group_of: list[int]
    indices: list[list[int]]
    ids: list[list[int]]
    truth: list[list[int]]

    def table(self) -> pd.DataFrame:
        """A row per triplet."""
        groups = pd.DataFrame(map(attribute_columns, self.groups))
        return groups.iloc[self.group_of].reset_index(drop=True).reset_index(names="triplet")

    def looks(self) -> list[int]:
        """The numbers of triplets at which adaptive sampling may stop."""
        present = len({self.groups[group].true_class for group in self.group_of})
        return sequential_sizes(max(_FIRST_LOOK, 2 * present), len(self.indices))

    def scored(self, shares: Array, adaptive: bool = False) -> Scored:
        """Without the triplets that were not needed, whose shares are NaN."""
        kept = ~np.isnan(shares[:, 0])
        table, sizes = self.table()[kept], self.looks()
        groups, true_classes = (table[name].to_numpy(object) for name in ("group", "true_class"))
        ids, truth = np.array(self.ids)[kept], np.array(self.truth)[kept]
        error = alpha_share(sizes.index(len(table)), len(sizes)) if adaptive else 1.0
        return Scored(self.classes, shares[kept], ids, truth, groups, true_classes, error)

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self))


_FORMAT = TypeAdapter(Drawn)


def load_drawn(path: Path) -> Drawn:
    return _FORMAT.validate_json(path.read_bytes())
