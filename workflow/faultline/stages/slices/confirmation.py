"""Slices: the groups that one half of the ids suggests and the other half confirms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.models.predictions import Predictions
from faultline.stages.slices.clusters import clusters
from faultline.stages.slices.search import LEAST_MEMBERS, Group, Population, conjunctions
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_p_value
from faultline.stats.sampling import group_folds

LEAST_IDS, LEAST_ERRORS = 40, 8
MOST_CLASSES, _MOST_SLICES = 30, 10
DIMENSIONS = 96  # principal components of the embeddings


@dataclass(frozen=True)
class Slice:
    group: Group
    held_out: int  # its members among the ids that the search did not see
    gap: Estimate  # there: the accuracy of the rest of their classes, less theirs
    p_value: float


def populations(tasks: list[Predictions]) -> list[Population]:
    """Those with enough samples and errors to search, the classes with most errors first."""
    found = []
    for task in tasks:
        labelled = np.flatnonzero(task.truth >= 0)
        groups = pd.Series(labelled).groupby(task.truth[labelled])
        found += [Population(task, code, rows.to_numpy()) for code, rows in groups]
        found += [Population(task, None, labelled)] * (len(groups) > 1)
    return sorted(filter(is_searchable, found), key=lambda one: -one.wrong.sum())[:MOST_CLASSES]


def is_searchable(population: Population) -> bool:
    ids = population.task.ids[population.rows]
    return len(np.unique(ids)) >= LEAST_IDS and population.wrong.sum() >= LEAST_ERRORS


def against_the_rest(group: Group, among: Array) -> tuple[Proportion, Proportion] | None:
    """The hits of the rest, weighted to the group's mix of classes, and the group's own."""
    task, rows = group.population.task, group.population.rows[among]
    inside, right, truth = group.inside[among], ~group.population.wrong[among], task.truth[rows]
    own, others = (np.bincount(truth[s], minlength=len(task.classes)) for s in (inside, ~inside))
    shared = ((own > 0) & (others > 0))[truth]
    members, rest = inside & shared, ~inside & shared
    if min(members.sum(), rest.sum()) < LEAST_MEMBERS:
        return None
    weights = (own / np.maximum(others, 1))[truth[rest]]
    return (
        Proportion.of(right[rest], task.ids[rows[rest]], weights / weights.mean()),
        Proportion.of(right[members], task.ids[rows[members]]),
    )


def _distinct(ranked: list[Group], seen: Array) -> Iterator[Group]:
    """A group is merged into stronger ones that have half of its errors, or half of whose errors
    it has. Only the rows `seen` count."""
    owners, sizes = np.full(len(seen), -1), list[int]()
    for group in ranked:
        errors = group.errors[seen[group.errors]]
        shared = np.bincount(owners[errors] + 1, minlength=len(sizes) + 1)[1:]
        if 2 * shared.sum() < len(errors) and (2 * shared < sizes).all():
            owners[errors] = len(sizes)
            sizes.append(len(errors))
            yield group


def _ranked(groups: list[Group], seen: Array) -> list[Group]:
    strengths = {g: g.strength(np.flatnonzero(seen[g.population.rows])) for g in groups}
    return sorted((g for g in groups if strengths[g] > 0), key=lambda g: -strengths[g])


def find_slices(
    tasks: list[Predictions], points: Array | None, traits: pd.DataFrame, seed: int
) -> list[Slice]:
    """The worst first. `points` are the embeddings' principal components, if there are any."""
    rng, searched, first = np.random.default_rng(seed), populations(tasks), tasks[0]
    alike = [] if points is None else [g for one in searched for g in clusters(one, points, rng)]
    halves, confirmed = group_folds(first.ids, 2, rng, first.truth), dict[Group, Slice]()
    for seen in (halves == 0, halves == 1):
        groups = alike + [
            group
            for one in searched
            for group in conjunctions(one, traits, np.flatnonzero(seen[one.rows]), rng)
        ]
        best = _distinct(_ranked(groups, seen), seen)
        for rank, group in zip(range(1, _MOST_SLICES + 1), best, strict=False):
            unseen = ~seen[group.population.rows]
            if not (sides := against_the_rest(group, np.flatnonzero(unseen))):
                continue
            # The two halves share the level, and the ranks' parts of it add up to 1.
            level, p_value = grading.LEVEL / 2 / (rank * (rank + 1)), difference_p_value(*sides)
            if (
                p_value <= level
                and (size := difference_interval(*sides)).value >= grading.SLICE_GAP
            ):
                held_out = int(np.sum(unseen & group.inside))
                confirmed.setdefault(group, Slice(group, held_out, size, p_value))
    every = np.ones(len(halves), bool)
    return [confirmed[g] for g in _distinct(_ranked(list(confirmed), every), every)][:_MOST_SLICES]
