"""Groups of samples that share a class and every subgroup attribute, and triplets from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.data.cells import fold, natural_sort_key
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.stages.regions.stage import Drawing
from faultline.stats.sampling import derive_seed

_MIXED_CLASS = "(mixed)"
_DRAWS_AT_ONCE = 256


def draw_triplets(
    ids: ArrayLike, count: int, *, seed: int = 0, classes: ArrayLike | None = None
) -> Array:
    """Up to `count` distinct triplets, as (n_triplets, 3) positions in `ids`, each ascending.

    A triplet's samples have three different ids. Every id is equally likely, however many rows it
    has; with `classes`, every class is. Where there are no more than `count` triplets, all are
    returned.

    >>> draw_triplets(["a", "a", "b", "c"], 10).tolist()
    [[0, 2, 3], [1, 2, 3]]
    """
    _, id_codes, id_sizes = np.unique(np.asarray(ids), return_inverse=True, return_counts=True)
    rng = np.random.default_rng(seed)
    if _count_triplets(id_sizes) <= 4 * count:  # rejection would draw too many repeats
        triplets = _list_triplets(id_codes, len(id_sizes))
        chosen = rng.permutation(len(triplets))[:count]
        return triplets[np.sort(chosen)]

    weights = 1 / id_sizes[id_codes]
    if classes is not None:
        _, class_codes = np.unique(np.asarray(classes), return_inverse=True)
        weights = weights / np.bincount(class_codes, weights)[class_codes]
    return _draw_by_rejection(id_codes, weights, count, rng)


def _count_triplets(id_sizes: Array) -> float:
    """The sum of a·b·c over all sets of three ids, built up one factor at a time."""
    ways = id_sizes.astype(float)
    for _ in range(2):
        ways = id_sizes * (np.cumsum(ways) - ways)
    return float(ways.sum())


def _list_triplets(id_codes: Array, n_ids: int) -> Array:
    triplets = []
    if n_ids >= 3:
        indices_by_id = [np.flatnonzero(id_codes == code) for code in range(n_ids)]
        for three_ids in combinations(indices_by_id, 3):
            triplets += [sorted(triplet) for triplet in product(*three_ids)]
    return np.array(sorted(triplets), dtype=int).reshape(-1, 3)


def _draw_by_rejection(
    id_codes: Array, weights: Array, count: int, rng: np.random.Generator
) -> Array:
    cumulative = np.cumsum(weights)
    distinct: dict[tuple[int, ...], None] = {}  # a set that keeps the order of drawing
    while len(distinct) < count:
        draws = rng.random((_DRAWS_AT_ONCE, 3)) * cumulative[-1]
        triplets = np.sort(np.searchsorted(cumulative, draws), axis=1)
        a, b, c = id_codes[triplets].T
        for triplet in triplets[(a != b) & (b != c) & (a != c)].tolist():
            distinct[tuple(triplet)] = None
    return np.array(list(distinct)[:count], dtype=int).reshape(-1, 3)


@dataclass(frozen=True)
class Group:
    true_class: str
    subgroups: dict[str, str]  # each attribute's value
    members: list[int]  # indices in the dataset
    n_ids: int

    @property
    def name(self) -> str:
        attributes = [f"{attribute}={value}" for attribute, value in self.subgroups.items()]
        return ", ".join([self.true_class, *attributes])

    @property
    def has_triplets(self) -> bool:
        return self.n_ids >= 3


class _GroupKey(NamedTuple):
    class_index: int  # −1 where classes are mixed
    values: tuple[str, ...]


def dataset_groups(
    samples: Samples, y_true: Array, classes: Sequence[str], drawing: Drawing
) -> list[Group]:
    """Return the groups in the order of `classes`. Unlabelled samples belong to none."""
    attributes = {} if drawing.mix_subgroups else samples.subgroups
    members: dict[_GroupKey, list[int]] = defaultdict(list)
    for index in np.flatnonzero(y_true >= 0).tolist():
        class_index = -1 if drawing.mix_classes else int(y_true[index])
        values = tuple(column[index] for column in attributes.values())
        members[_GroupKey(class_index, values)].append(index)

    ids = samples.id_codes()
    keys = sorted(members, key=lambda key: (key.class_index, *map(natural_sort_key, key.values)))
    groups = [
        Group(
            true_class=_MIXED_CLASS if drawing.mix_classes else classes[key.class_index],
            subgroups=dict(zip(attributes, key.values, strict=True)),
            members=members[key],
            n_ids=len(np.unique(ids[members[key]])),
        )
        for key in keys
    ]
    if not any(group.has_triplets for group in groups):
        raise FaultlineError(
            f"{samples.table}: none of its {len(groups):,} groups has three labelled samples from "
            "different ids, so no triplet can be drawn. Use fewer `subgroups`, give numeric ones "
            "`bins`, or set `regions.mix_subgroups`."
        )
    return groups


def group_triplets(group: Group, y_true: Array, ids: Array, count: int, seed: int) -> Array:
    """(n_triplets, 3) indices in the dataset. The seed follows the group's name, not its place."""
    members = np.array(group.members)
    name_parts = [group.true_class, *group.subgroups.values()]
    group_seed = derive_seed(seed, "triplets", *map(fold, name_parts))
    return members[draw_triplets(ids[members], count, seed=group_seed, classes=y_true[members])]
