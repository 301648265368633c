"""Findings on unmet and undecided requirements: one a requirement, dataset and verdict."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, evidence
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.requirements.subgroups import ANY_OTHER
from faultline.stages.requirements.wording import bar, measure, measured, place

_NAMED = 6


def findings(results: Results) -> Iterator[Finding]:
    rows = results.table("requirements").query("verdict != 'met'")
    short = pd.concat(
        [rows["at_least"] - rows["value_high"], rows["value_low"] - rows["at_most"]], axis=1
    ).max(axis=1)
    for _, own in rows.assign(short=short).groupby(
        ["requirement", "dataset", "verdict"], sort=False
    ):
        yield _finding(results, own.sort_values("short", ascending=False, kind="stable"))


def _to_settle(row: pd.Series) -> str:
    if row["subgroup"].endswith(f"={ANY_OTHER}"):
        return "The data has only one such subgroup. Add samples of the others, or shorten `by`."
    if row["subgroup"] != "all" and not row["n"]:
        return f"{row['dataset']} has no labelled sample of that subgroup. Add some."
    if pd.isna(row["value"]):
        return "It cannot be measured there. Label samples, of that class and of the others."
    if pd.isna(row["more_labels"]):
        return "No number of labels would settle it, if the value stays so close to the bar."
    return (
        f"About {row['more_labels']:,.0f} more labelled samples would settle it, beside the "
        f"{row['n']:,} so far, if the value holds."
    )


def _finding(results: Results, rows: pd.DataFrame) -> Finding:
    row, several = rows.iloc[0], rows["class"].nunique() > 1
    unmet, known = row["verdict"] == "unmet", pd.notna(row["value"])
    others = [
        f"“{one['class']}” " * several
        + ("over the whole dataset" if one["subgroup"] == "all" else f"for {one['subgroup']}")
        for _, one in rows.iloc[1:].iterrows()
    ]
    said = (
        f"The {measure(row)} must be {bar(row)}. It is {measured(row) if known else 'not known'} "
        f"{place(row)}."
    )
    said += "" if unmet else f" {_to_settle(row)}"
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    return Finding(
        kind="requirement",
        severity=grading.requirement(row["verdict"]),
        title=f"The required {measure(row)} is {'not met' if unmet else 'undecided'} {place(row)}",
        subject=subgroup or row["class"] or row["dataset"],
        summary=said + f" It is also {row['verdict']} {joined(others, _NAMED)}." * bool(others),
        # Where nothing was measured, the interval holds every value.
        effect=Effect(
            row["metric"], *(row[["value", "value_low", "value_high"]] if known else (0.5, 0, 1))
        ),
        chart=Chart(
            measure(row),
            [
                ("measured", row["value"]),
                *(
                    (key.replace("_", " "), row[key])
                    for key in ("at_least", "at_most")
                    if pd.notna(row[key])
                ),
            ],
            row["metric"] != "auc",
        )
        if known
        else None,
        evidence=[
            evidence("See all requirements", "requirements.csv", "stages", to="requirements"),
            evidence(
                "See its errors",
                "predictions.csv",
                "images",
                dataset=row["dataset"],
                subgroup=subgroup,
                outcome="wrong",
                truth=results.class_filter(row["class"])
                * (row["metric"] in ("recall", "sensitivity")),
            ),
        ],
        next_step="Do not use the model there as it is. Change its threshold, or improve it."
        if unmet
        else _to_settle(row),
        dataset=row["dataset"],
    )
