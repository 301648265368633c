"""Error rates where two attributes meet (Buolamwini and Gebru, 2018), and subgroups that coincide.

An intersection's gap is diluted in each of its two subgroups, where it may not show at all.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.data.datasets import MISSING
from faultline.data.subgroups import BOTH
from faultline.models.outcomes import Outcomes
from faultline.stats.intervals import Estimate, weights_of
from faultline.stats.proportions import (
    Proportion,
    difference_interval,
    difference_lower_bound,
    difference_p_value,
)

_MAX_ATTRIBUTES = 8  # the first ones
_MAX_VALUES = 12  # of an attribute: the commonest
_MAX_TESTED = 8  # in a dataset, of those that stand out most
_MIN_SAMPLES = 10  # of the class, in an intersection
_LEVEL_WITHIN = 0.01  # at which it must differ from the rest of each of its two subgroups
_MAX_OWN_SHARE = 1 / 3  # of its excess, that the rest of either subgroup may show too
_MIN_OVERLAP = 0.7


class _Attribute(NamedTuple):
    subgroups: list[str]
    codes: Array  # each sample's position in `subgroups`, or their number if it is in none


class _Cell(NamedTuple):
    z_score: float
    true_class: int
    first: _Attribute
    first_code: int
    second: _Attribute
    second_code: int


@dataclass(frozen=True, kw_only=True)
class Intersection:
    """A row of intersections.csv."""

    dataset: str
    subgroup: str
    class_: str  # the true class of the samples that are counted
    error: str  # `fpr` or `fnr`
    n: int
    others_n: int
    rate: float
    others_rate: float
    gap: Estimate
    p_value: float  # these two allow for the number of intersections
    sure_gap: float
    clear: bool
    alone: bool  # neither attribute by itself accounts for it


@dataclass(frozen=True)
class Overlap:
    """A row of subgroup_overlaps.csv."""

    dataset: str
    subgroup: str
    other_subgroup: str
    overlap: float  # the Jaccard index


def _attributes(outcomes: Outcomes) -> list[_Attribute]:
    attributes = []
    for name, cells in list(outcomes.samples.subgroups.items())[:_MAX_ATTRIBUTES]:
        codes, values = pd.factorize(np.array(cells, object), sort=True)
        commonest = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_VALUES]
        kept = [code for code in commonest if values[code] != MISSING]
        positions = np.full(len(values), len(kept))
        positions[kept] = np.arange(len(kept))
        attributes.append(_Attribute([f"{name}={values[code]}" for code in kept], positions[codes]))
    return attributes


def _cross_table(first: _Attribute, second: _Attribute, counted: Array) -> Array:
    shape = len(first.subgroups) + 1, len(second.subgroups) + 1
    cells = np.ravel_multi_index((first.codes, second.codes), shape)
    return np.bincount(cells, counted, np.prod(shape)).reshape(shape)


def _screen(outcomes: Outcomes) -> Iterator[_Cell]:
    """Every intersection that is large enough, with a rough score of its excess of errors."""
    pairs = list(combinations(_attributes(outcomes), 2))
    for true_class in (0, 1):
        members = outcomes.truth[:, 0] == true_class
        is_error = members & ~outcomes.right
        rate = is_error.sum() / max(members.sum(), 1)
        for first, second in pairs:
            sizes = _cross_table(first, second, members)
            excess = _cross_table(first, second, is_error) - rate * sizes
            # Where it is nearly all of one subgroup, it is no intersection.
            rest_sizes = np.minimum(sizes.sum(axis=0), sizes.sum(axis=1, keepdims=True)) - sizes
            is_usable = np.minimum(sizes, rest_sizes) >= _MIN_SAMPLES
            for i, j in np.argwhere(is_usable[:-1, :-1]):
                yield _Cell(excess[i, j] / np.sqrt(sizes[i, j]), true_class, first, i, second, j)


def _test(dataset: str, outcomes: Outcomes, cell: _Cell, n_cells: int) -> Intersection:
    members = outcomes.truth[:, 0] == cell.true_class
    in_first = cell.first.codes == cell.first_code
    in_second = cell.second.codes == cell.second_code

    def errors_among(mask: Array) -> Proportion:
        rows = np.flatnonzero(mask & members)
        weights = weights_of(outcomes.weights, rows)
        return Proportion.of(~outcomes.right[rows], outcomes.ids[rows], weights)

    in_both = in_first & in_second
    in_neither = ~in_first & ~in_second
    inside = errors_among(in_both)
    outside = errors_among(~in_both)
    baseline = errors_among(in_neither).share if (in_neither & members).any() else outside.share
    is_alone = all(
        difference_p_value(inside, rest) <= _LEVEL_WITHIN
        and rest.share - baseline <= _MAX_OWN_SHARE * (inside.share - baseline)
        for rest in (errors_among(in_first & ~in_both), errors_among(in_second & ~in_both))
    )
    p_value = min(difference_p_value(inside, outside) * n_cells, 1)
    names = cell.first.subgroups[cell.first_code], cell.second.subgroups[cell.second_code]
    return Intersection(
        dataset=dataset,
        subgroup=BOTH.join(names),
        class_=outcomes.classes[cell.true_class],
        error=("fpr", "fnr")[cell.true_class],
        n=np.sum(in_both & members),
        others_n=np.sum(~in_both & members),
        rate=inside.share,
        others_rate=outside.share,
        gap=difference_interval(inside, outside),
        p_value=p_value,
        sure_gap=difference_lower_bound(inside, outside, 0.025 / n_cells),
        clear=p_value <= FAMILY_LEVEL,
        alone=is_alone,
    )


def find_intersections(datasets: Mapping[str, Outcomes]) -> list[Intersection]:
    """For a binary model. Within a dataset, those that stand out most come first."""
    cells = {
        dataset: sorted(_screen(outcomes), key=lambda cell: -cell.z_score)
        for dataset, outcomes in datasets.items()
        if len(outcomes.classes) == 2
    }
    n_cells = sum(map(len, cells.values()))
    return [
        _test(dataset, datasets[dataset], cell, n_cells)
        for dataset, its_cells in cells.items()
        for cell in its_cells[:_MAX_TESTED]
        if cell.z_score > 0
    ]


def find_overlaps(datasets: Mapping[str, Outcomes]) -> Iterator[Overlap]:
    """Subgroups of two attributes that are nearly the same samples, in both orders."""
    for dataset, outcomes in datasets.items():
        for first, second in combinations(_attributes(outcomes), 2):
            shared = _cross_table(first, second, np.ones(len(outcomes.ids)))
            either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
            overlaps = shared[:-1, :-1] / either[:-1, :-1]
            for i, j in np.argwhere(overlaps >= _MIN_OVERLAP):
                yield Overlap(dataset, first.subgroups[i], second.subgroups[j], overlaps[i, j])
                yield Overlap(dataset, second.subgroups[j], first.subgroups[i], overlaps[i, j])
