"""Findings on unmet and undecided requirements: one a requirement, dataset and verdict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.auditing.findings import Chart, Effect, Evidence, Finding, evidence
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.requirements.report import (
    bounds_of,
    describe_bounds,
    describe_metric,
    describe_value,
    is_percentage,
)
from faultline.stages.requirements.stage import ANY_OTHER, REQUIREMENT

_MAX_NAMES = 6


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
    )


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
    noun = "ids" if row["unit"] == "id" else "samples"
    return (
        f"About {row['more_labels']:,.0f} more labelled {noun} would settle it, beside the "
        f"{row['n']:,} so far, if the value holds.{_describe_make_up(row)}"
    )


def _describe_make_up(row: pd.Series) -> str:
    parts = []
    if pd.notna(row["more_positives"]):
        of_class = f"“{row['class']}”" if row["class"] else "positives"
        parts.append(f"hold about {row['more_positives']:,.0f} {of_class}")
    if row["more_ids"] < row["more_labels"]:
        parts.append(f"come from about {row['more_ids']:,.0f} ids")
    return f" They would {', and '.join(parts)}." if parts else ""


def _links(results: Results, row: pd.Series, subgroup: str) -> list[Evidence]:
    is_recall = row["metric"] in ("recall", "sensitivity")
    return [
        evidence("See all requirements", "requirements.csv", "stages", to="requirements"),
        evidence(
            "See its errors",
            "predictions.csv",
            "images",
            dataset=row["dataset"],
            subgroup=subgroup,
            outcome="wrong",
            truth=results.class_filter(row["class"]) if is_recall else "",
        ),
    ]
