"""Findings on unmet and undecided requirements: one a requirement, dataset and verdict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.auditing.findings import Chart, Effect, Evidence, Finding, evidence
from faultline.auditing.links import Counting, errors_link
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import counted, joined
from faultline.stages.requirements.report import (
    bounds_of,
    describe_bounds,
    describe_metric,
    describe_value,
    is_percentage,
)
from faultline.stages.requirements.stage import ANY_OTHER, REQUIREMENT

_MAX_NAMES = 6
_LOWERED_BY_MISSES = ("recall", "sensitivity", "npv")
_LOWERED_BY_FALSE_ALARMS = ("specificity", "precision", "ppv")


def findings(results: Results) -> Iterator[Finding]:
    rows = results.table("requirements").query("verdict != 'met'")
    below = rows["at_least"] - rows["value_high"]
    above = rows["value_low"] - rows["at_most"]
    rows = rows.assign(shortfall=pd.concat([below, above], axis=1).max(axis=1))
    for _, group in rows.groupby(["requirement", "dataset", "verdict"], sort=False):
        yield _finding(results, group.sort_values("shortfall", ascending=False, kind="stable"))


def _finding(results: Results, rows: pd.DataFrame) -> Finding:
    """It is about the first of the rows, and names the others."""
    row = rows.iloc[0]
    metric = describe_metric(row)
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    where = f"for {subgroup} in {row['dataset']}" if subgroup else f"in {row['dataset']}"

    chart: Chart | None
    if np.isfinite(row[["value", "value_low", "value_high"]].astype(float)).all():
        value = describe_value(row)
        effect = Effect(row["metric"], row["value"], row["value_low"], row["value_high"])
        bars = [("measured", row["value"]), *bounds_of(row)]
        chart = Chart(metric, bars, shares=is_percentage(row))
        if min(height for _, height in bars) < 0:
            chart = None
    else:
        value = "not known" if pd.isna(row["value"]) else describe_value(row)
        effect = Effect(row["metric"], 0.5, 0, 1)  # stands in for an unbounded interval
        chart = None

    summary = f"The {metric} must be {describe_bounds(row)}. It is {value} {where}."
    if row["verdict"] == "unmet":
        title = f"The required {metric} is not met {where}"
        next_step = "Do not use the model there as it is. Change its threshold, or improve it."
    else:
        title = f"The required {metric} is undecided {where}"
        next_step = _how_to_settle(row)
        summary += f" {next_step}"
    if len(rows) > 1:
        summary += f" It is also {row['verdict']} {joined(_other_places(rows), _MAX_NAMES)}."

    return Finding(
        kind=REQUIREMENT.name,
        severity=REQUIREMENT.grade(row["verdict"]),
        title=title,
        subject=subgroup or row["class"] or row["dataset"],
        summary=summary,
        effect=effect,
        chart=chart,
        evidence=_links(results, row, subgroup),
        next_step=next_step,
        dataset=row["dataset"],
        about=f"{row['verdict']}: {metric} of {describe_bounds(row)}",
        covers=[_shortfall(each) for _, each in rows.iterrows()],
    )


def requirement_names(rows: pd.DataFrame) -> set[str]:
    """The names under which a finding would cover these rows, whether or not they are met."""
    return {_shortfall(row).measure for _, row in rows.iterrows()}


def _shortfall(row: pd.Series) -> Effect:
    """How far the value lies beyond the nearer bound. It is negative within the bounds."""
    required = f"shortfall in {describe_metric(row)} from {describe_bounds(row)}"
    name = problem_name(required, row["subgroup"], row["dataset"])
    value, low, high = row[["value", "value_low", "value_high"]].astype(float)
    if not np.isfinite([value, low, high]).all():
        return Effect(name, 0, 0, 0)
    ceiling = row["at_most"]
    if pd.isna(ceiling) or row["at_least"] - value > value - ceiling:
        return Effect(name, value, low, high).subtracted_from(row["at_least"], name)
    return Effect(name, value - ceiling, low - ceiling, high - ceiling)


def _other_places(rows: pd.DataFrame) -> list[str]:
    has_several_classes = rows["class"].nunique() > 1
    places = []
    for _, row in rows.iloc[1:].iterrows():
        place = "over the whole dataset" if row["subgroup"] == "all" else f"for {row['subgroup']}"
        places.append(f"“{row['class']}” {place}" if has_several_classes else place)
    return places


def _how_to_settle(row: pd.Series) -> str:
    if row["subgroup"].endswith(f"={ANY_OTHER}"):
        return "The data has only one such subgroup. Add samples of the others, or shorten `by`."
    if row["subgroup"] != "all" and not row["n"]:
        return f"{row['dataset']} has no labelled sample of that subgroup. Add some."
    if pd.isna(row["value"]):
        advice = "It cannot be measured there. Label samples, of that class and of the others."
        if row["n"] or pd.isna(row["more_labels"]):
            return advice
        return (
            f"{advice} If they are like the reference's, about {row['more_labels']:,.0f} would "
            f"settle it.{_describe_make_up(row)}"
        )
    if pd.isna(row["more_labels"]):
        return "No number of labels would settle it, if the value stays so close to the bar."
    noun = "more labelled id" if row["unit"] == "id" else "more labelled sample"
    return (
        f"About {counted(row['more_labels'], noun)} would settle it, beside the "
        f"{row['n']:,} so far, if the value holds.{_describe_make_up(row)}"
    )


def _describe_make_up(row: pd.Series) -> str:
    parts = []
    if pd.notna(row["more_positives"]):
        positives = counted(row["more_positives"], "positive")
        if row["class"]:
            positives = f"{row['more_positives']:,.0f} “{row['class']}”"
        parts.append(f"hold about {positives}")
    if row["more_ids"] < row["more_labels"]:
        parts.append(f"come from about {counted(row['more_ids'], 'id')}")
    return f" They would {', and '.join(parts)}." if parts else ""


def _links(results: Results, row: pd.Series, subgroup: str) -> list[Evidence]:
    """The errors are those that lower the measure."""
    counting: Counting = "ids" if row["unit"] == "id" else "rows"
    errors = errors_link(
        results,
        "requirements.csv",
        row["dataset"],
        subgroup=subgroup,
        missed=row["class"] if row["metric"] in _LOWERED_BY_MISSES else "",
        taken_for=row["class"] if row["metric"] in _LOWERED_BY_FALSE_ALARMS else "",
        counting="chosen labels" if row["chosen_labels"] else counting,
    )
    listing = evidence("See all requirements", "requirements.csv", "stages", to="requirements")
    return [errors, listing] if row["n"] else [listing]
