"""The search over all of an audit's datasets, and the tables that come of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.auditing.findings import SEVERITIES, Severity
from faultline.auditing.grading import LEVEL
from faultline.models.predictions import Predictions
from faultline.stages.slices.confirmation import (
    Slice,
    compare_with_rest,
    find_slices,
    searchable_strata,
)
from faultline.stages.slices.explanation import (
    KnownProblems,
    class_name,
    describe,
    describe_anonymously,
    find_cause,
    lasting_name,
    nearest_correct,
)
from faultline.stages.slices.growth import Prevalence, SearchData, measure_prevalence
from faultline.stages.slices.search import Group
from faultline.stages.slices.stage import WEAK_SLICE
from faultline.stats.intervals import Estimate
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import difference_interval, difference_p_value
from faultline.stats.sampling import derive_seed

_GROWTH_FACTOR = 1.5  # from which a slice counts as grown


@dataclass(frozen=True, kw_only=True)
class SliceSummary:
    """A row of slices.csv, but for the slice's number."""

    dataset: str
    n: int
    accuracy: float
    description: str
    class_: str
    others_accuracy: float
    share_of_errors: float
    confidence: float
    held_out: int
    gap: Estimate
    p_value: float
    severity: Severity
    cause: str
    cause_name: str
    anonymous_description: str
    lasting_name: str


@dataclass(frozen=True)
class Member:
    """A row of members.csv, but for the slice's number."""

    dataset: str
    row: int
    right: bool
    similar_row: int | None


@dataclass(frozen=True)
class SliceRow:
    slice: int
    summary: SliceSummary


@dataclass(frozen=True)
class MemberRow:
    slice: int
    member: Member


@dataclass(frozen=True)
class GrowthRow:
    slice: int
    candidate: str
    reference_share: float
    share: float
    change: Estimate
    grown: bool


@dataclass(frozen=True)
class SearchedRow:
    dataset: str
    labelled: int
    errors: int
    searched_errors: int


@dataclass(frozen=True)
class SliceTables:
    slices: list[SliceRow]
    members: list[MemberRow]
    growth: list[GrowthRow]
    searched: list[SearchedRow]


@dataclass(frozen=True, eq=False)
class _DescribedSlice:
    """What is kept of a slice once its dataset has left the memory."""

    summary: SliceSummary
    members: list[Member]


@dataclass(frozen=True)
class _Growth:
    described: _DescribedSlice
    candidate: str
    prevalence: Prevalence


def _is_error(task: Predictions) -> Array:
    return (task.truth >= 0) & (task.truth != task.predicted)


def _summarise(
    dataset: str, weak_slice: Slice, data: SearchData, problems: KnownProblems, is_tabular: bool
) -> SliceSummary:
    traits = data.traits
    group = weak_slice.group
    task = group.stratum.task
    errors = group.error_indices
    accuracies = compare_with_rest(group, np.arange(len(group.is_member)))
    share_of_errors = len(errors) / np.sum(_is_error(task))
    cause = find_cause(group, problems, traits if is_tabular else None, data.points)
    severity = WEAK_SLICE.grade(weak_slice.gap, share_of_errors)
    return SliceSummary(
        dataset=dataset,
        n=len(group.indices),
        accuracy=1 - len(errors) / len(group.indices),
        description=describe(group, traits),
        class_=class_name(group),
        others_accuracy=accuracies.rest.share if accuracies else np.nan,
        share_of_errors=share_of_errors,
        confidence=np.median(task.confidence()[errors]),
        held_out=weak_slice.n_held_out,
        gap=weak_slice.gap,
        p_value=weak_slice.p_value,
        severity="low" if cause.kind in ("foreseen", "scattered") else severity,
        cause=cause.kind,
        cause_name=cause.name,
        anonymous_description=describe_anonymously(group, traits),
        lasting_name=lasting_name(group, traits),
    )


def _list_members(dataset: str, group: Group, points: Array | None) -> Iterator[Member]:
    """The errors come first, and among them those that have a similar correct sample."""
    task = group.stratum.task
    rows = task.samples.rows
    similar = nearest_correct(group, points)
    for index in dict.fromkeys([*similar, *group.error_indices, *group.indices]):
        is_correct = task.truth[index] == task.predicted[index]
        similar_row = rows[similar[index]] if index in similar else None
        yield Member(dataset, rows[index], is_correct, similar_row)


def _count_searched(dataset: str, tasks: list[Predictions]) -> SearchedRow:
    is_error = np.any([_is_error(task) for task in tasks], axis=0)
    is_searched = np.zeros(len(is_error), bool)
    for stratum in searchable_strata(tasks):
        is_searched[stratum.indices[stratum.is_error]] = True
    n_labelled = int(np.sum(tasks[0].truth >= 0))
    return SearchedRow(dataset, n_labelled, is_error.sum(), is_searched.sum())


def _number_slices(slices: list[_DescribedSlice]) -> dict[_DescribedSlice, int]:
    """The dataset with the worst slice comes first. Within each, the search's order stays."""
    worst: dict[str, int] = {}
    for described in slices:
        dataset = described.summary.dataset
        rank = SEVERITIES.index(described.summary.severity)
        worst[dataset] = min(rank, worst.get(dataset, rank))
    ordered = sorted(slices, key=lambda described: worst[described.summary.dataset])
    return {described: number for number, described in enumerate(ordered, 1)}


def _growth_rows(growths: list[_Growth], numbers: Mapping[_DescribedSlice, int]) -> list[GrowthRow]:
    if not growths:
        return []
    p_values = [
        difference_p_value(growth.prevalence.candidate, growth.prevalence.reference)
        for growth in growths
    ]
    rows = []
    for growth, has_changed in zip(growths, discoveries(np.array(p_values), LEVEL), strict=True):
        before, after = growth.prevalence
        row = GrowthRow(
            slice=numbers[growth.described],
            candidate=growth.candidate,
            reference_share=before.share,
            share=after.share,
            change=difference_interval(after, before),
            grown=bool(has_changed and after.share >= _GROWTH_FACTOR * before.share),
        )
        rows.append(row)
    return rows


def slice_tables(
    datasets: list[str],
    load: Callable[[str], SearchData],
    problems: Mapping[str, KnownProblems],
    is_tabular: bool,
    seed: int,
) -> SliceTables:
    """The reference comes first. `load` is called once for each dataset."""

    def search(name: str, data: SearchData) -> dict[Group, _DescribedSlice]:
        known_problems = problems.get(name, KnownProblems())
        slices = find_slices(data.tasks, data.points, data.traits, derive_seed(seed, "slices"))
        return {
            weak_slice.group: _DescribedSlice(
                _summarise(name, weak_slice, data, known_problems, is_tabular),
                list(_list_members(name, weak_slice.group, data.points)),
            )
            for weak_slice in slices
        }

    reference_name, *candidates = datasets
    reference = load(reference_name)
    reference_slices = search(reference_name, reference)
    slices = list(reference_slices.values())
    searched = [_count_searched(reference_name, reference.tasks)]
    growths = []
    for name in candidates:
        candidate = load(name)
        slices += search(name, candidate).values()
        searched.append(_count_searched(name, candidate.tasks))
        prevalences = measure_prevalence(list(reference_slices), reference, candidate, seed)
        for group, prevalence in prevalences.items():
            growths.append(_Growth(reference_slices[group], name, prevalence))

    numbers = _number_slices(slices)
    slice_rows = []
    member_rows = []
    for described, number in numbers.items():
        slice_rows.append(SliceRow(number, described.summary))
        member_rows += [MemberRow(number, member) for member in described.members]
    return SliceTables(slice_rows, member_rows, _growth_rows(growths, numbers), searched)
