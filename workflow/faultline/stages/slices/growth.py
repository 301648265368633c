"""How large the reference's weak slices are in a candidate, which needs no labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stages.slices.search import Group
from faultline.stats.components import nearest_neighbours
from faultline.stats.proportions import Proportion
from faultline.stats.sampling import group_folds, subsample

_MATCHED = 10_000


@dataclass(frozen=True)
class Described:
    """A dataset as the search sees it."""

    tasks: list[Predictions]
    points: Array | None  # its embeddings' own principal components
    traits: pd.DataFrame
    common: Array | None = None  # the same along the reference's


def shares(
    groups: list[Group], old: Described, new: Described, seed: int
) -> dict[Group, tuple[Proportion, Proportion]]:
    """The share of each dataset that resembles the slice, whatever its class: those that meet its
    conditions, or whose nearest labelled sample in the other half of the reference is a member."""
    rng, sides, found = np.random.default_rng(seed), (old, new), {}
    ids, labelled = [side.tasks[0].ids for side in sides], old.tasks[0].truth >= 0
    matches = []
    if not all(group.conditions for group in groups):
        halves = [group_folds(own, 2, rng) for own in ids]
        pools = [
            subsample(np.flatnonzero(labelled & (halves[0] != k)), _MATCHED, rng) for k in (0, 1)
        ]
        for side, half in zip(sides, halves, strict=True):
            assert side.common is not None and old.common is not None
            parts = [subsample(np.flatnonzero(half == k), _MATCHED, rng) for k in np.unique(half)]
            near = [
                pool[nearest_neighbours(side.common[rows], old.common[pool], 1)[:, 0]]
                for rows, pool in zip(parts, pools, strict=False)
            ]
            matches.append((np.concatenate(parts), np.concatenate(near)))
    for group in groups:
        if not group.conditions:
            first, second = (
                Proportion.of(np.isin(near, group.rows), own[rows])
                for (rows, near), own in zip(matches, ids, strict=True)
            )
            found[group] = first, second
        elif all(one.applies(new.traits) for one in group.conditions):
            first, second = (
                _meeting(group, side.traits, own) for side, own in zip(sides, ids, strict=True)
            )
            found[group] = first, second
    return {group: both for group, both in found.items() if all(len(one.rows) for one in both)}


def _meeting(group: Group, traits: pd.DataFrame, ids: Array) -> Proportion:
    known = traits[list({one.trait for one in group.conditions})].notna().all(axis=1).to_numpy()
    return Proportion.of(
        np.all([one.holds(traits) for one in group.conditions], axis=0)[known], ids[known]
    )
