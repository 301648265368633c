"""Findings on weak slices. A dataset gets one, for its worst slice that nothing else explains."""

import re
from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import counted
from faultline.auditing.findings import SEVERITIES, Chart, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.stages.slices.wording import gap_of, in_full


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    rows, growth = results.table("slices/slices"), results.table("slices/growth")
    rows = rows[rows["cause"].isin(["", "foreseen"])]
    for _, own in rows.groupby("dataset", sort=False):
        ranked = own.sort_values(
            "severity", key=lambda one: one.map(SEVERITIES.index), kind="stable"
        )
        yield _finding(ranked.iloc[0], len(own) - 1, growth)
    for row in results.table("slices/searched").itertuples():
        if not row.labelled:
            yield NotChecked(f"Weak slices of {row.dataset}: it has no labels.")
        elif row.errors and not row.searched_errors:
            yield NotChecked(
                f"Weak slices of {row.dataset}: it has {counted(row.errors, 'error')} in "
                f"{counted(row.labelled, 'labelled sample')}, and a search needs 8 errors and 40 "
                f"ids."
            )


def _without_figures(description: str) -> str:
    return re.sub(r" \((median )?[-+.\de]+%? against [-+.\de]+%?\)", "", description)


def _finding(row: pd.Series, more: int, growth: pd.DataFrame) -> Finding:
    return Finding(
        kind="weak_slice",
        severity=row["severity"],
        title=f"In {row['dataset']}, the model fails more on "
        f"{_without_figures(row['description'])}",
        subject=f"slice {row['slice']}",
        summary=in_full(row, growth)
        + f" slices.csv has {counted(more, 'more weak slice')} there." * bool(more),
        effect=gap_of(row),
        chart=Chart(
            "accuracy", [("this slice", row["accuracy"]), ("the rest", row["others_accuracy"])]
        ),
        evidence=[evidence("See the slice", "slices/members.csv", "slices", slice=row["slice"])],
        next_step="If these rows matter, give them a threshold of their own, or give the model "
        "better features."
        if row["cause"]
        else "Look at what these samples share, and check their labels. If those are right, "
        "train on more such samples.",
        dataset=row["dataset"],
        cause=f"slice of {row['class'] or 'all classes'}",
    )
