"""A requirement is met or unmet only if the whole 95 % interval says so, unless it is exact."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from faultline.config.verdicts import UNBOUNDED_METRICS, Requirement
from faultline.data.cells import fold
from faultline.data.datasets import MISSING
from faultline.stages.requirements.measures import Key, Measurement, Measures
from faultline.stages.requirements.plan import Basis, ResolvedRequirement
from faultline.stages.requirements.stage import ANY_OTHER, Verdict
from faultline.stats.intervals import Estimate
from faultline.stats.sample_size import size_to_exclude

_MIN_POSITIVES = 10


@dataclass(frozen=True)
class RequirementCheck:
    """A row of requirements.csv."""

    requirement: int  # its place in the config, from 1
    metric: str
    class_: str
    dataset: str
    subgroup: str
    at_least: float | None
    at_most: float | None
    n: int  # labelled samples
    value: Estimate
    verdict: Verdict
    more_labels: float
    more_positives: float  # among those: of its class, or of the positive one
    more_ids: float
    unit: str  # `row` or `id`: what the value and `n` count
    prevalence: float | None  # that is stated for the value, if it depends on one
    exact: bool
    chosen_labels: bool  # whether those gave the value


def check_requirements(
    requirements: list[ResolvedRequirement], measures: Measures, basis: Basis
) -> Iterator[RequirementCheck]:
    for number, (requirement, class_names) in enumerate(requirements, start=1):
        subgroups = _required_subgroups(requirement, measures.performance)
        for class_name, (dataset, subgroup) in product(class_names, subgroups):
            key = Key(dataset, subgroup, class_name)
            measurement = _measure(requirement, measures, key, basis)
            verdict = _verdict(measurement.estimate, requirement)
            more_labels = math.nan
            like = key  # the samples that further ones are taken to resemble
            may_be_settled = verdict == "undecided" and not requirement.exact
            if may_be_settled and measurement.n_labelled:
                more_labels = _labels_to_settle(measurement, requirement) - measurement.n_labelled
            elif may_be_settled:
                like = key._replace(dataset=basis.reference)
                more_labels = _labels_to_plan(requirement, measures, like, basis)
            ids_per_label = 1 if measurement.unit == "id" else measures.ids_per_row(like)
            yield RequirementCheck(
                requirement=number,
                metric=requirement.metric,
                class_=class_name,
                dataset=dataset,
                subgroup=subgroup,
                at_least=requirement.at_least,
                at_most=requirement.at_most,
                n=measurement.n_labelled,
                value=measurement.estimate,
                verdict=verdict,
                more_labels=more_labels,
                more_positives=np.ceil(more_labels * measures.positive_share(like)),
                more_ids=np.ceil(more_labels * ids_per_label),
                unit=measurement.unit,
                prevalence=measurement.prevalence,
                exact=requirement.exact,
                chosen_labels=measurement.is_by_chosen_labels,
            )


def _verdict(estimate: Estimate, requirement: Requirement) -> Verdict:
    if estimate.high < requirement.minimum or estimate.low > requirement.maximum:
        return "unmet"
    if requirement.minimum <= estimate.low and estimate.high <= requirement.maximum:
        return "met"
    return "undecided"


def _measure(requirement: Requirement, measures: Measures, key: Key, basis: Basis) -> Measurement:
    """Chosen labels count the table's own too, so their measure usually replaces the plain one.

    Its interval can be wider, and that alone must not clear an unmet requirement.
    """
    plain = measures.plain(requirement.metric, key, basis)
    if requirement.exact:
        value = plain.estimate.value
        return replace(plain, estimate=Estimate(value, value, value))
    weighted = measures.by_chosen_labels(requirement.metric, key)
    if math.isnan(weighted.estimate.value) or plain.unit == "id" or plain.prevalence:
        return plain
    was_unmet = _verdict(plain.estimate, requirement) == "unmet"
    is_undecided = _verdict(weighted.estimate, requirement) == "undecided"
    return plain if was_unmet and is_undecided else weighted


def _labels_to_settle(measurement: Measurement, requirement: Requirement) -> float:
    """About how many in all would decide it, if they were like those so far. NaN if none would."""
    estimate = measurement.estimate
    bounds = [bound for bound in (requirement.at_least, requirement.at_most) if bound is not None]
    if math.isnan(estimate.value):
        return math.nan
    # Beyond one bound, the other no longer matters.
    bounds = [bound for bound in bounds if estimate.low <= bound <= estimate.high] or bounds
    is_share = requirement.metric not in UNBOUNDED_METRICS
    factor = max(_growth(estimate, bound, is_share=is_share) for bound in bounds)
    if not math.isfinite(factor):
        return math.nan
    needed = math.ceil(measurement.n_labelled * factor)
    is_undecided = _verdict(estimate, requirement) == "undecided"
    return max(needed, measurement.n_labelled + 1) if is_undecided else needed


def _labels_to_plan(
    requirement: Requirement, measures: Measures, reference: Key, basis: Basis
) -> float:
    """For a dataset with no labels, if it is like the reference. A handful measure nothing."""
    needed = _labels_to_settle(_measure(requirement, measures, reference, basis), requirement)
    share = measures.positive_share(reference)
    fewest = math.ceil(_MIN_POSITIVES / share) if share > 0 else _MIN_POSITIVES
    return float(np.maximum(needed, fewest))


def _growth(estimate: Estimate, bound: float, *, is_share: bool) -> float:
    """The factor on the number of samples at which the interval would end at `bound`."""
    value = estimate.value
    end = estimate.low if bound < value else estimate.high
    if is_share:
        return size_to_exclude(value, bound) / size_to_exclude(value, end)
    return math.inf if bound == value else ((end - value) / (bound - value)) ** 2


def _required_subgroups(
    requirement: Requirement, performance: pd.DataFrame
) -> list[tuple[str, str]]:
    """Each dataset with each subgroup where the requirement must hold, even one that it lacks."""
    present = performance.groupby("dataset", sort=False)["subgroup"].agg(list).to_dict()
    prefixes = tuple(f"{attribute}=" for attribute in requirement.by)
    required = []
    for dataset in present:
        if requirement.datasets and dataset not in requirement.datasets:
            continue
        subgroups = ["all", *(name for name in present[dataset] if name.startswith(prefixes))]
        for attribute in requirement.by:
            subgroups += _absent_subgroups(attribute, dataset, present)
        required += [(dataset, subgroup) for subgroup in subgroups]
    return required


def _absent_subgroups(attribute: str, dataset: str, present: dict[str, list[str]]) -> list[str]:
    """The subgroups that other datasets have, and that this one should have too.

    Two datasets that share no value of an attribute, such as the site or the year, are told apart
    by it, so neither is asked for the other's values.
    """
    values = {name: _attribute_values(attribute, subgroups) for name, subgroups in present.items()}
    values_here = values[dataset]
    expected: dict[str, str] = {}
    for other_values in values.values():
        if not values_here or other_values.keys() & values_here.keys():
            expected |= other_values
    absent = [subgroup for value, subgroup in expected.items() if value not in values_here]
    if len(set().union(*values.values())) < 2:
        absent.append(f"{attribute}={ANY_OTHER}")
    return absent


def _attribute_values(attribute: str, subgroups: list[str]) -> dict[str, str]:
    """An attribute's subgroups, by a spelling that is the same in every dataset."""
    return {
        fold(subgroup): subgroup
        for subgroup in subgroups
        if subgroup.startswith(f"{attribute}=") and subgroup != f"{attribute}={MISSING}"
    }
