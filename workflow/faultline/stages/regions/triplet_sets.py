"""An audit's triplets as the jobs hand them on: drawn, then scored, and as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.stages.regions.composition import Composition
from faultline.stages.regions.triplets import Group, group_triplets
from faultline.stats.multiple_testing import alpha_share, sequential_sizes

MANY_CLASSES = 20  # above this, tables leave out shares of zero
_FIRST_INTERIM_SIZE = 32

_RESERVED_COLUMNS = {
    "triplet",
    "group",
    "true_class",
    "class",
    "share",
    "model_calls",
    "corner",
    "row",
    "source",
    "samples",
    "ids",
    "triplets",
    "note",
}


@dataclass(frozen=True)
class Compositions:
    """Those of many triplets. One that adaptive sampling did not need has shares of NaN."""

    shares: Array  # (n_triplets, n_classes)
    model_calls: Array  # (n_triplets,)

    @staticmethod
    def stack(compositions: Iterable[Composition], n_classes: int) -> "Compositions":
        compositions = list(compositions)
        shares = [composition.shares for composition in compositions]
        model_calls = [composition.model_calls for composition in compositions]
        return Compositions(np.reshape(shares, (-1, n_classes)), np.array(model_calls, dtype=int))

    def save(self, path: Path) -> None:
        np.save(path, np.column_stack([self.shares, self.model_calls]))

    @staticmethod
    def load(shards: Iterable[Path]) -> "Compositions":
        matrix = np.vstack([np.load(path) for path in shards])
        return Compositions(shares=matrix[:, :-1], model_calls=matrix[:, -1].astype(int))


@dataclass(frozen=True)
class ScoredTriplets:
    classes: Sequence[str]
    shares: Array  # (n_triplets, n_classes)
    ids: Array  # (n_triplets, 3)
    y_true: Array  # (n_triplets, 3): each corner's class
    groups: Array  # (n_triplets,): the name of each one's group
    true_classes: Array  # (n_triplets,): the name of that group's class
    alpha_share: float = 1.0  # the part of the 5 % error rate that this interim analysis may spend


@dataclass(frozen=True)
class DrawnTriplets:
    classes: list[str]
    groups: list[Group]  # without their members, which can be many
    group_indices: list[int]  # (n_triplets,)
    indices: list[list[int]]  # (n_triplets, 3), in the dataset
    ids: list[list[int]]  # (n_triplets, 3)
    y_true: list[list[int]]  # (n_triplets, 3)

    def __len__(self) -> int:
        return len(self.indices)

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self))

    @staticmethod
    def load(path: Path) -> "DrawnTriplets":
        return _FORMAT.validate_json(path.read_bytes())

    def table(self) -> pd.DataFrame:
        """A row per triplet, with its number and its group's columns."""
        table = _describe_groups(self.groups).iloc[self.group_indices]
        return table.reset_index(drop=True).reset_index(names="triplet")

    def interim_sizes(self) -> list[int]:
        """The numbers of triplets at which adaptive sampling may stop."""
        n_classes = len({self.groups[index].true_class for index in self.group_indices})
        return sequential_sizes(max(_FIRST_INTERIM_SIZE, 2 * n_classes), len(self))

    def scored(self, shares: Array, adaptive: bool = False) -> ScoredTriplets:
        """Attach their shares, and leave out the triplets whose shares are NaN."""
        is_scored = ~np.isnan(shares[:, 0])
        table = self.table()[is_scored]
        sizes = self.interim_sizes()
        return ScoredTriplets(
            classes=self.classes,
            shares=shares[is_scored],
            ids=np.array(self.ids)[is_scored],
            y_true=np.array(self.y_true)[is_scored],
            groups=table["group"].to_numpy(object),
            true_classes=table["true_class"].to_numpy(object),
            alpha_share=alpha_share(sizes.index(len(table)), len(sizes)) if adaptive else 1.0,
        )


_FORMAT = TypeAdapter(DrawnTriplets)


def draw_from_groups(
    groups: list[Group], classes: list[str], y_true: Array, ids: Array, count: int, seed: int
) -> DrawnTriplets:
    """Draw up to `count` triplets from each group."""
    by_group = [group_triplets(group, y_true, ids, count, seed) for group in groups]
    sizes = [len(triplets) for triplets in by_group]
    indices = np.vstack(by_group)
    return DrawnTriplets(
        classes=classes,
        groups=[replace(group, members=[]) for group in groups],
        group_indices=np.repeat(range(len(groups)), sizes).tolist(),
        indices=indices.tolist(),
        ids=ids[indices].tolist(),
        y_true=y_true[indices].tolist(),
    )


def _describe_groups(groups: Sequence[Group]) -> pd.DataFrame:
    """Names, classes and attributes. An attribute that would take one of our columns is renamed."""
    columns = {
        "group": [group.name for group in groups],
        "true_class": [group.true_class for group in groups],
    }
    for attribute in groups[0].subgroups:
        column = f"{attribute}_attribute" if attribute in _RESERVED_COLUMNS else attribute
        columns[column] = [group.subgroups[attribute] for group in groups]
    return pd.DataFrame(columns)


def group_table(groups: Sequence[Group], drawn: DrawnTriplets) -> pd.DataFrame:
    table = _describe_groups(groups)
    table["samples"] = [len(group.members) for group in groups]
    table["ids"] = [group.n_ids for group in groups]
    table["triplets"] = np.bincount(drawn.group_indices, minlength=len(groups))
    table["note"] = np.where(table["triplets"] == 0, "skipped: fewer than three ids", "")
    return table


def corner_table(drawn: DrawnTriplets, samples: Samples) -> pd.DataFrame:
    """Three rows per triplet, which name its samples."""
    indices = np.ravel(drawn.indices)
    table = drawn.table().iloc[np.repeat(range(len(drawn)), 3)]
    table["corner"] = [1, 2, 3] * len(drawn)
    table["row"] = [samples.rows[index] for index in indices]
    table["source"] = [samples.sources[index] for index in indices]
    return table


def composition_table(drawn: DrawnTriplets, compositions: Compositions) -> pd.DataFrame:
    """A row per triplet and class."""
    is_listed = (compositions.shares > 0) | (len(drawn.classes) <= MANY_CLASSES)
    triplets, class_indices = np.nonzero(is_listed)
    table = drawn.table().iloc[triplets]
    table["class"] = np.array(drawn.classes, dtype=object)[class_indices]
    table["share"] = compositions.shares[triplets, class_indices]
    table["model_calls"] = compositions.model_calls[triplets]
    return table
