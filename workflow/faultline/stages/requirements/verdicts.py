"""A requirement is met or unmet only if the whole 95 % interval says so."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd
import scipy

from faultline.core.config.verdicts import Requirement
from faultline.core.statistics.intervals import UNKNOWN, Estimate, binomial_interval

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


def with_drawn_labels(
    performance: pd.DataFrame, classes: pd.DataFrame, drawn: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Weighted measures count a table's own labels too, so they take the place of the plain
    ones."""
    keys, whole = ["dataset", "subgroup"], drawn["class"] == ""
    return (
        pd.concat([performance, drawn[whole].drop(columns="class")]).drop_duplicates(
            keys, keep="last"
        ),
        pd.concat([classes, drawn[~whole]]).drop_duplicates([*keys, "class"], keep="last"),
    )


def judge(
    requirements: list[tuple[Requirement, list[str]]],
    performance: pd.DataFrame,
    classes: pd.DataFrame,
) -> Iterator[list[Any]]:
    """The rows of requirements.csv. A requirement comes with its classes, blank for the whole."""
    both = pd.concat([performance.assign(**{"class": ""}), classes])
    measured = both.set_index(["dataset", "subgroup", "class"]).to_dict("index")
    for number, (one, names) in enumerate(requirements, start=1):
        column = "recall" if one.metric == "sensitivity" else one.metric
        chosen = performance[performance["dataset"].isin(one.datasets or performance["dataset"])]
        chosen = chosen[
            chosen["subgroup"].str.startswith(tuple(f"{name}=" for name in one.by))
            | (chosen["subgroup"] == "all")
        ]
        for name, group in product(names, chosen.itertuples()):
            row = measured.get((group.dataset, group.subgroup, name))
            found = (
                Estimate(*(row[column + end] for end in ("", "_low", "_high"))) if row else UNKNOWN
            )
            said = verdict(found, one)
            more = more_labels(found, one, group.n) if said == "undecided" else math.nan
            yield [
                number,
                one.metric,
                name,
                group.dataset,
                group.subgroup,
                one.at_least,
                one.at_most,
                group.n,
                *found,
                said,
                more,
            ]
