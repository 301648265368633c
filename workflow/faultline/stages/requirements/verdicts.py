"""A requirement is met or unmet only if the whole 95 % interval says so."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import pandas as pd
import scipy

from faultline.config.verdicts import Requirement
from faultline.stages.requirements.subgroups import required_subgroups
from faultline.stats.intervals import UNKNOWN, Estimate, binomial_interval

_LARGEST = 1e9


def verdict(found: Estimate, one: Requirement) -> str:
    least, most = one.at_least or 0, 1 if one.at_most is None else one.at_most
    if found.high < least or found.low > most:
        return "unmet"
    return "met" if least <= found.low and found.high <= most else "undecided"


def _size_for(value: float, bound: float) -> float:
    """How many independent samples it takes for the interval of `value` to end at `bound`."""

    def spare(log_size: float) -> float:
        interval = binomial_interval(value, math.exp(log_size))
        return interval.low - bound if bound < value else bound - interval.high

    least, most = -3, math.log(_LARGEST)
    if spare(most) <= 0:
        return math.inf
    return math.exp(least if spare(least) >= 0 else scipy.optimize.brentq(spare, least, most))


def more_labels(found: Estimate, one: Requirement, labelled: int) -> float:
    """About how many more would settle it, if they were like those so far. NaN if none would."""
    needed = [
        _size_for(found.value, bar)
        / _size_for(found.value, found.low if bar < found.value else found.high)
        for bar in (one.at_least, one.at_most)
        if bar is not None and found.low <= bar <= found.high
    ]
    growth = max(needed, default=math.inf)
    return max(math.ceil(labelled * (growth - 1)), 1) if math.isfinite(growth) else math.nan


@dataclass(frozen=True)
class Measurement:
    estimate: Estimate
    n_labelled: int


class Measurements:
    """A table of measures, looked up by dataset, subgroup and class."""

    def __init__(self, table: pd.DataFrame) -> None:
        indexed = table.set_index(["dataset", "subgroup", "class"])
        self._rows = indexed.to_dict("index")

    def get(self, dataset: str, subgroup: str, class_name: str, metric: str) -> Measurement:
        row = self._rows.get((dataset, subgroup, class_name), {})
        n_labelled = self._rows.get((dataset, subgroup, ""), {}).get("n", 0)
        if pd.isna(row.get(metric)):
            return Measurement(UNKNOWN, n_labelled)
        return Measurement(
            Estimate(row[metric], row[f"{metric}_low"], row[f"{metric}_high"]), n_labelled
        )


def _deciding(plain: Measurement, weighted: Measurement, requirement: Requirement) -> Measurement:
    """The weighted measure counts the table's own labels too, so it usually takes the place of the
    plain one. Its interval can be wider, and that alone must not clear an unmet requirement."""
    if math.isnan(weighted.estimate.value):
        return plain
    was_unmet = verdict(plain.estimate, requirement) == "unmet"
    is_open = verdict(weighted.estimate, requirement) == "undecided"
    return plain if was_unmet and is_open else weighted


def judge(
    requirements: list[tuple[Requirement, list[str]]],
    performance: pd.DataFrame,
    classes: pd.DataFrame,
    drawn: pd.DataFrame | None = None,
) -> Iterator[dict[str, object]]:
    """The rows of requirements.csv. A requirement comes with its classes, blank for the whole.

    `drawn` has the weighted measures of the labelling stage.
    """
    table = pd.concat([performance.assign(**{"class": ""}), classes])
    plain = Measurements(table)
    weighted = Measurements(table[:0] if drawn is None else drawn)
    for number, (requirement, class_names) in enumerate(requirements, start=1):
        metric = "recall" if requirement.metric == "sensitivity" else requirement.metric
        places = required_subgroups(requirement, performance)
        for class_name, (dataset, subgroup) in product(class_names, places):
            key = dataset, subgroup, class_name, metric
            measured = _deciding(plain.get(*key), weighted.get(*key), requirement)
            outcome = verdict(measured.estimate, requirement)
            labels_needed = math.nan
            if outcome == "undecided":
                labels_needed = more_labels(measured.estimate, requirement, measured.n_labelled)
            yield {
                "requirement": number,
                "metric": requirement.metric,
                "class": class_name,
                "dataset": dataset,
                "subgroup": subgroup,
                "at_least": requirement.at_least,
                "at_most": requirement.at_most,
                "n": measured.n_labelled,
                "value": measured.estimate.value,
                "value_low": measured.estimate.low,
                "value_high": measured.estimate.high,
                "verdict": outcome,
                "more_labels": labels_needed,
            }
