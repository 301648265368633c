"""The search for groups of samples with many errors. It sees the errors of one half of the ids.

After d'Eon et al. (Spotlight, 2022) and Eyuboglu et al. (Domino, 2022). Groups are ranked by
Kulldorff's scan statistic (1997).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stages.slices.conditions import Condition, conditions_on
from faultline.stats.sampling import subsample

LEAST_MEMBERS = 5  # in each half
_BEAM, _DEPTH, _SEARCHED = 4, 3, 20_000
_PRICE = 2.0  # of one more condition, in log-likelihood


@dataclass(frozen=True)
class Population:
    """The labelled rows that a slice is set against: one true class, or all if `code` is None."""

    task: Predictions
    code: int | None
    rows: Array

    @property
    def wrong(self) -> Array:
        return self.task.truth[self.rows] != self.task.predicted[self.rows]

    def expected(self, among: Array) -> Array:
        """Each row's chance of an error, going by its class alone and by the rows `among`."""
        truth, count = self.task.truth[self.rows], len(self.task.classes)
        errors = np.bincount(truth[among], self.wrong[among], count)
        return (errors / np.maximum(np.bincount(truth[among], minlength=count), 1))[truth]


@dataclass(frozen=True, eq=False)
class Group:
    population: Population
    inside: Array  # for each of its population's rows
    conditions: tuple[Condition, ...] = ()  # none for a cluster of embeddings

    @property
    def rows(self) -> Array:
        return self.population.rows[self.inside]

    @property
    def errors(self) -> Array:
        return self.population.rows[self.inside & self.population.wrong]

    def strength(self, among: Array) -> float:
        """Going by these of its population's rows."""
        totals = _totals(self.population, among)
        own = _scan(totals[self.inside[among]].sum(axis=0), totals.sum(axis=0))
        return float(own) - _PRICE * max(len(self.conditions) - 1, 0)


def _totals(population: Population, among: Array) -> Array:
    """What to sum over a group: 1, whether the row is wrong, and its chance of that."""
    wrong = population.wrong[among]
    return np.column_stack([np.ones(len(wrong)), wrong, population.expected(among)[among]])


def _scan(inside: Array, whole: Array) -> Array:
    """The log-likelihood ratio for a group's own rate of errors, or 0 if it has no excess."""
    ratio = 0
    for count, errors, expected in (inside.T, (whole - inside).T):
        pairs = (errors, expected), (count - errors, count - expected)
        ratio += sum(rel_entr(np.maximum(a, 0), np.maximum(b, 1e-6)) for a, b in pairs)
    count, errors, expected = inside.T
    fit = (errors > expected) & (count >= LEAST_MEMBERS) & (whole[0] - count >= LEAST_MEMBERS)
    return np.where(fit, ratio, 0)


def conjunctions(
    population: Population, traits: pd.DataFrame, among: Array, rng: np.random.Generator
) -> Iterator[Group]:
    """Of up to three conditions, by a beam search on the rows `among`."""
    own, among = traits.iloc[population.rows], subsample(among, _SEARCHED, rng)
    if not (options := list(conditions_on(searched := own.iloc[among]))):
        return
    holds = np.array([one.holds(searched) for one in options], np.float32)
    totals, beam = _totals(population, among).astype(np.float32), [frozenset[int]()]
    for _ in range(_DEPTH):
        grown: dict[frozenset[int], float] = {}
        for chosen in beam:
            inside = holds[sorted(chosen)].prod(axis=0)
            scores = _scan(holds @ (totals * inside[:, None]), totals.sum(axis=0))
            scores[sorted(chosen)] = 0
            best = np.argsort(-scores, kind="stable")[:_BEAM]
            grown |= {chosen | {int(i)}: scores[i] for i in best if scores[i] > 0}
        beam = sorted(grown, key=lambda chosen: -grown[chosen])[:_BEAM]
        for conditions in (tuple(options[i] for i in sorted(chosen)) for chosen in beam):
            yield Group(population, np.all([c.holds(own) for c in conditions], axis=0), conditions)
