"""An audit's slices, as the tables that users read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import SEVERITIES, Effect
from faultline.stages.slices.causes import Known, causes
from faultline.stages.slices.confirmation import Slice, against_the_rest, find_slices, populations
from faultline.stages.slices.description import (
    class_of,
    describe,
    describe_anonymously,
    similar_rows,
)
from faultline.stages.slices.growth import Described, shares
from faultline.stages.slices.search import Group
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import difference_interval, difference_p_value
from faultline.stats.sampling import derive_seed

Row = dict[str, Any]
_GROWN = 1.5  # times as large


def _slice_row(found: Slice, data: Described, known: Known, tabular: bool) -> Row:
    group, task = found.group, found.group.population.task
    sides = against_the_rest(group, np.arange(len(group.inside)))
    share = len(group.errors) / np.sum((task.truth >= 0) & (task.truth != task.predicted))
    cause, name = next(causes(group, known, data.traits if tabular else None), ("", ""))
    return {
        "n": len(group.rows),
        "accuracy": 1 - len(group.errors) / len(group.rows),
        "description": describe(group, data.traits),
        "class": class_of(group),
        "others_accuracy": sides[0].share if sides else np.nan,
        "share_of_errors": share,
        "confidence": np.median(task.confidence()[group.errors]),
        "held_out": found.held_out,
        **dict(zip(("gap", "gap_low", "gap_high"), found.gap, strict=True)),
        "p_value": found.p_value,
        "severity": "low"
        if cause == "foreseen"
        else grading.weak_slice(Effect("", *found.gap), share),
        "cause": cause,
        "cause_name": name,
        "anonymous_description": describe_anonymously(group, data.traits),
    }


def _members(group: Group, data: Described) -> Iterator[Row]:
    task, similar = group.population.task, similar_rows(group, data.points)
    for index in dict.fromkeys([*similar, *group.errors, *group.rows]):
        right, beside = task.truth[index] == task.predicted[index], similar.get(index)
        other = None if beside is None else task.samples.rows[beside]
        yield {"row": task.samples.rows[index], "right": right, "similar_row": other}


def _searched(data: Described) -> Row:
    errors = [(task.truth >= 0) & (task.truth != task.predicted) for task in data.tasks]
    covered = np.zeros(len(errors[0]), bool)
    for one in populations(data.tasks):
        covered[one.rows[one.wrong]] = True
    labelled = np.sum(data.tasks[0].truth >= 0)
    return {
        "labelled": labelled,
        "errors": np.any(errors, axis=0).sum(),
        "searched_errors": covered.sum(),
    }


def slice_tables(
    names: list[str],
    load: Callable[[str], Described],
    known: Mapping[str, Known],
    tabular: bool,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The reference comes first. `load` is called once for each dataset."""
    found, searched, growth = list[tuple[Row, list[Row]]](), [], []
    reference, places = load(names[0]), dict[Group, int]()
    for name in names:
        data = reference if name == names[0] else load(name)
        for one in find_slices(data.tasks, data.points, data.traits, derive_seed(seed, "slices")):
            places |= {one.group: len(found)} if name == names[0] else {}
            row = _slice_row(one, data, known.get(name, Known()), tabular)
            found.append(
                (
                    {"dataset": name} | row,
                    [{"dataset": name} | m for m in _members(one.group, data)],
                )
            )
        searched.append({"dataset": name} | _searched(data))
        for group, (old, new) in (
            shares([*places], reference, data, seed).items() if name != names[0] else ()
        ):
            growth.append(
                (
                    places[group],
                    name,
                    old.share,
                    new.share,
                    *difference_interval(new, old),
                    difference_p_value(new, old),
                )
            )
    # Within a dataset they keep the search's order, in which the strongest is first.
    worst = {
        name: min(
            (SEVERITIES.index(row["severity"]) for row, _ in found if row["dataset"] == name),
            default=0,
        )
        for name in names
    }
    order = sorted(range(len(found)), key=lambda place: worst[found[place][0]["dataset"]])
    number = {place: rank for rank, place in enumerate(order, 1)}
    columns = [
        "slice",
        "candidate",
        "reference_share",
        "share",
        "change",
        "change_low",
        "change_high",
        "p",
    ]
    grown = pd.DataFrame([(number[place], *rest) for place, *rest in growth], columns=columns)
    p_values = grown.pop("p")
    clear = discoveries(p_values, grading.LEVEL) if growth else False
    members = pd.DataFrame([{"slice": number[p]} | row for p in order for row in found[p][1]])
    return {
        "slices": pd.DataFrame([{"slice": number[place]} | found[place][0] for place in order]),
        "members": members.astype({"similar_row": "Int64"}) if found else members,
        "growth": grown.assign(grown=clear & (grown["share"] >= _GROWN * grown["reference_share"])),
        "searched": pd.DataFrame(searched),
    }
