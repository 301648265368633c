"""How large the reference's weak slices are in a candidate, which needs no labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stages.slices.search import Group, meets_all
from faultline.stats.components import nearest_neighbours
from faultline.stats.proportions import Proportion
from faultline.stats.sampling import group_folds, subsample

_MAX_MATCHED = 10_000  # in each half


@dataclass(frozen=True)
class SearchData:
    """A dataset as the search sees it."""

    tasks: list[Predictions]
    points: Array | None  # its embeddings, along their own principal components
    traits: pd.DataFrame
    common_points: Array | None = None  # its embeddings, along the reference's components

    @property
    def ids(self) -> Array:
        return self.tasks[0].ids


class Prevalence(NamedTuple):
    """The share of each dataset that resembles a slice, whatever the class."""

    reference: Proportion
    candidate: Proportion


@dataclass(frozen=True)
class _Matching:
    """Some of a dataset's samples, each with its nearest labelled sample in the reference."""

    ids: Array
    nearest: Array

    def share_near(self, group: Group) -> Proportion:
        return Proportion.of(np.isin(self.nearest, group.indices), self.ids)


def _match_to_reference(
    reference: SearchData, candidate: SearchData, rng: np.random.Generator
) -> tuple[_Matching, _Matching]:
    """Each half of the ids is matched to the reference's other half, so that none finds itself."""
    reference_halves = group_folds(reference.ids, 2, rng)
    candidate_halves = group_folds(candidate.ids, 2, rng)
    is_labelled = reference.tasks[0].truth >= 0
    pools = [
        subsample(np.flatnonzero(is_labelled & (reference_halves != half)), _MAX_MATCHED, rng)
        for half in (0, 1)
    ]

    def match(data: SearchData, halves: Array) -> _Matching:
        assert data.common_points is not None and reference.common_points is not None
        ids = []
        nearest = []
        for half, pool in zip(np.unique(halves), pools, strict=False):
            indices = subsample(np.flatnonzero(halves == half), _MAX_MATCHED, rng)
            queries = data.common_points[indices]
            neighbours = nearest_neighbours(queries, reference.common_points[pool], 1)
            ids.append(data.ids[indices])
            nearest.append(pool[neighbours[:, 0]])
        return _Matching(np.concatenate(ids), np.concatenate(nearest))

    return match(reference, reference_halves), match(candidate, candidate_halves)


def _share_meeting(group: Group, data: SearchData) -> Proportion:
    """Among the samples for which the conditions' traits are known."""
    names = list({condition.trait for condition in group.conditions})
    is_known = data.traits[names].notna().all(axis=1).to_numpy()
    return Proportion.of(meets_all(group.conditions, data.traits)[is_known], data.ids[is_known])


def measure_prevalence(
    groups: list[Group], reference: SearchData, candidate: SearchData, seed: int
) -> dict[Group, Prevalence]:
    """A sample resembles a slice if it meets its conditions, or its nearest match is a member.

    A slice is left out if it cannot be measured in both datasets.
    """
    if not all(group.conditions for group in groups):
        rng = np.random.default_rng(seed)
        in_reference, in_candidate = _match_to_reference(reference, candidate, rng)
    prevalences = {}
    for group in groups:
        if not group.conditions:
            shares = Prevalence(in_reference.share_near(group), in_candidate.share_near(group))
        elif all(condition.applies_to(candidate.traits) for condition in group.conditions):
            shares = Prevalence(_share_meeting(group, reference), _share_meeting(group, candidate))
        else:
            continue
        if len(shares.reference.rows) and len(shares.candidate.rows):
            prevalences[group] = shares
    return prevalences
