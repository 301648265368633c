"""Groups of samples that share a class and every subgroup attribute, and their triplets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import fold, natural_sort_key
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.stages.regions.config import Drawing
from faultline.stages.regions.triplets import draw_triplets
from faultline.stats.sampling import derive_seed

MIXED = "(mixed)"


@dataclass(frozen=True)
class Group:
    true_class: str
    subgroups: dict[str, str]
    members: list[int]
    ids: int

    @property
    def name(self) -> str:
        return ", ".join([self.true_class, *(f"{k}={v}" for k, v in self.subgroups.items())])


def dataset_groups(
    samples: Samples, truth: Array, classes: Sequence[str], drawing: Drawing
) -> list[Group]:
    """In the order of `classes`. Unlabelled samples belong to no group."""
    attributes = {} if drawing.mix_subgroups else samples.subgroups
    ids = samples.id_codes()
    members: dict[tuple[int, tuple[str, ...]], list[int]] = {}
    for row in np.flatnonzero(truth >= 0).tolist():
        values = tuple(column[row] for column in attributes.values())
        members.setdefault((-1 if drawing.mix_classes else int(truth[row]), values), []).append(row)
    groups = [
        Group(
            true_class=MIXED if drawing.mix_classes else classes[index],
            subgroups=dict(zip(attributes, values, strict=True)),
            members=members[index, values],
            ids=len(np.unique(ids[members[index, values]])),
        )
        for index, values in sorted(
            members, key=lambda key: (key[0], list(map(natural_sort_key, key[1])))
        )
    ]
    if all(group.ids < 3 for group in groups):
        raise FaultlineError(
            f"{samples.table}: none of its {len(groups):,} groups has three labelled samples from "
            "different ids, so no triplet can be drawn. Use fewer `subgroups`, give numeric ones "
            "`bins`, or set `regions.mix_subgroups`."
        )
    return groups


def group_triplets(group: Group, truth: Array, ids: Array, count: int, seed: int) -> Array:
    """(triplets, 3) rows of the dataset. The seed follows the group, not its place in a list."""
    members = np.array(group.members)
    own_seed = derive_seed(
        seed, "triplets", *map(fold, [group.true_class, *group.subgroups.values()])
    )
    return members[draw_triplets(ids[members], count, seed=own_seed, classes=truth[members])]
