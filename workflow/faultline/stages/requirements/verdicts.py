"""A requirement is met or unmet only if the whole 95 % interval says so."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import pandas as pd
import scipy

from faultline.config.verdicts import Requirement
from faultline.data.cells import fold
from faultline.data.datasets import MISSING
from faultline.stages.requirements.plan import ResolvedRequirement
from faultline.stages.requirements.stage import ANY_OTHER, Verdict
from faultline.stats.intervals import UNKNOWN, Estimate, binomial_interval

_MAX_SAMPLE_SIZE = 1e9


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


@dataclass(frozen=True)
class _Measurement:
    estimate: Estimate
    n_labelled: int


class _Measurements:
    """A table of metrics, looked up by dataset, subgroup and class."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._rows = table.set_index(["dataset", "subgroup", "class"]).to_dict("index")

    def get(self, dataset: str, subgroup: str, class_name: str, metric: str) -> _Measurement:
        row = self._rows.get((dataset, subgroup, class_name), {})
        n_labelled = self._rows.get((dataset, subgroup, ""), {}).get("n", 0)
        if pd.isna(row.get(metric)):
            return _Measurement(UNKNOWN, n_labelled)
        estimate = Estimate(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])
        return _Measurement(estimate, n_labelled)


def check_requirements(
    requirements: list[ResolvedRequirement],
    performance: pd.DataFrame,
    classes: pd.DataFrame,
    labelled_measures: pd.DataFrame | None = None,
) -> Iterator[RequirementCheck]:
    """The frames are the tables of these names. The last has the labelling stage's estimates."""
    metrics = pd.concat([performance.assign(**{"class": ""}), classes])
    plain = _Measurements(metrics)
    weighted = _Measurements(metrics[:0] if labelled_measures is None else labelled_measures)
    for number, (requirement, class_names) in enumerate(requirements, start=1):
        metric = "recall" if requirement.metric == "sensitivity" else requirement.metric
        subgroups = _required_subgroups(requirement, performance)
        for class_name, (dataset, subgroup) in product(class_names, subgroups):
            key = (dataset, subgroup, class_name, metric)
            measurement = _choose_measurement(plain.get(*key), weighted.get(*key), requirement)
            verdict = _verdict(measurement.estimate, requirement)
            more_labels = math.nan
            if verdict == "undecided":
                more_labels = _labels_to_settle(measurement, requirement)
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
            )


def _verdict(estimate: Estimate, requirement: Requirement) -> Verdict:
    minimum = requirement.at_least or 0
    maximum = 1 if requirement.at_most is None else requirement.at_most
    if estimate.high < minimum or estimate.low > maximum:
        return "unmet"
    if minimum <= estimate.low and estimate.high <= maximum:
        return "met"
    return "undecided"


def _choose_measurement(
    plain: _Measurement, weighted: _Measurement, requirement: Requirement
) -> _Measurement:
    """The weighted one counts the table's own labels too, so it usually replaces the plain one.

    Its interval can be wider, and that alone must not clear an unmet requirement.
    """
    if math.isnan(weighted.estimate.value):
        return plain
    was_unmet = _verdict(plain.estimate, requirement) == "unmet"
    is_undecided = _verdict(weighted.estimate, requirement) == "undecided"
    return plain if was_unmet and is_undecided else weighted


def _labels_to_settle(measurement: _Measurement, requirement: Requirement) -> float:
    """About how many more would decide it, if they were like those so far. NaN if none would."""
    value, low, high = measurement.estimate
    factors = []
    for bound in (requirement.at_least, requirement.at_most):
        if bound is not None and low <= bound <= high:
            current_size = _sample_size(value, low if bound < value else high)
            factors.append(_sample_size(value, bound) / current_size)
    factor = max(factors, default=math.inf)
    if not math.isfinite(factor):
        return math.nan
    return max(math.ceil(measurement.n_labelled * (factor - 1)), 1)


def _sample_size(value: float, bound: float) -> float:
    """How many independent samples it takes for the interval of `value` to end at `bound`."""

    def clearance(log_size: float) -> float:
        interval = binomial_interval(value, math.exp(log_size))
        return interval.low - bound if bound < value else bound - interval.high

    min_log_size = -3
    max_log_size = math.log(_MAX_SAMPLE_SIZE)
    if clearance(max_log_size) <= 0:
        return math.inf
    if clearance(min_log_size) >= 0:
        return math.exp(min_log_size)
    return math.exp(scipy.optimize.brentq(clearance, min_log_size, max_log_size))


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
