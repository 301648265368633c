"""Findings on weak slices. A dataset gets one, for its worst slice that nothing else explains."""

import re
from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import counted
from faultline.auditing.findings import SEVERITIES, Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.stages.slices.stage import WEAK_SLICE

_HIGH_CONFIDENCE = 0.9
_NUMBERS_IN_BRACKETS = re.compile(r" \((median )?[-+.\de]+%? against [-+.\de]+%?\)")
_CAUSES = {
    "subgroup": "It is only the subgroup {}, which has a finding of its own.",
    "shortcut_absent": "These samples lack {}, a shortcut that has a finding of its own.",
    "shortcut_present": "These samples have {}, a shortcut that has a finding of its own.",
    "wrong_labels": "Most of these errors look like wrong labels, which have a finding of their "
    "own.",
    "foreseen": "The model's probabilities are true for such rows, so its features allow little "
    "better.",
}
_IF_FORESEEN = (
    "If these rows matter, give them a threshold of their own, or give the model better features."
)
_IF_UNEXPLAINED = (
    "Look at what these samples share, and check their labels. If those are right, train on more "
    "such samples."
)


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    slices = results.table("slices/slices")
    growth = results.table("slices/growth")
    n_labelled = results.table("slices/searched").set_index("dataset")["labelled"]
    without_other_finding = slices[slices["cause"].isin(["", "foreseen"])]
    for _, rows in without_other_finding.groupby("dataset", sort=False):
        worst = rows.iloc[rows["severity"].map(SEVERITIES.index).argmin()]
        yield _slice_finding(worst, len(rows) - 1, growth, n_labelled[worst["dataset"]])
    for row in results.table("slices/searched").itertuples():
        if not row.labelled:
            yield NotChecked(f"Weak slices of {row.dataset}: it has no labels.")
        elif row.errors and not row.searched_errors:
            yield NotChecked(
                f"Weak slices of {row.dataset}: it has {counted(row.errors, 'error')} in "
                f"{counted(row.labelled, 'labelled sample')}, and a search needs 8 errors and 40 "
                "ids."
            )


def _gap_effect(row: pd.Series) -> Effect:
    return Effect("gap in accuracy", row["gap"], row["gap_low"], row["gap_high"])


def describe_cause(row: pd.Series) -> str:
    return _CAUSES.get(row["cause"], "").format(row["cause_name"])


def summarise_slice(row: pd.Series, growth: pd.DataFrame) -> str:
    """A paragraph on a row of slices.csv."""
    name = row["class"]
    rest = f"the other “{name}” samples" if name else "other samples of their classes"
    sentences = [
        f"The model gets {row['accuracy']:.1%} of these {row['n']:,} right, against "
        f"{row['others_accuracy']:.1%} of {rest}.",
        f"They hold {row['share_of_errors']:.0%} of its errors in {row['dataset']}.",
        f"On the {row['held_out']:,} whose ids the search did not see, the gap is "
        f"{_gap_effect(row).in_points()}.",
    ]
    if row["confidence"] >= _HIGH_CONFIDENCE:
        sentences.append(
            "It is confidently wrong there: it gives its errors a median probability of "
            f"{row['confidence']:.0%}."
        )
    if cause := describe_cause(row):
        sentences.append(cause)
    has_grown = (growth["slice"] == row["slice"]) & growth["grown"].astype(bool)
    for change in growth[has_grown].itertuples():
        sentences.append(
            f"Such samples have grown to {change.share:.0%} of {change.candidate}, from "
            f"{change.reference_share:.0%}."
        )
    return " ".join(sentences)


def _slice_finding(
    row: pd.Series, n_other_slices: int, growth: pd.DataFrame, n_labelled: int
) -> Finding:
    short_description = _NUMBERS_IN_BRACKETS.sub("", row["description"])
    summary = summarise_slice(row, growth)
    if n_other_slices:
        summary += f" slices.csv has {counted(n_other_slices, 'more weak slice')} there."
    bars = [("this slice", row["accuracy"]), ("the rest", row["others_accuracy"])]
    return Finding(
        kind=WEAK_SLICE.name,
        severity=row["severity"],
        title=f"In {row['dataset']}, the model fails more on {short_description}",
        subject=f"slice {row['slice']}",
        summary=summary,
        effect=_gap_effect(row),
        chart=Chart("accuracy", bars),
        evidence=[evidence("See the slice", "slices/members.csv", "slices", slice=row["slice"])],
        next_step=_IF_FORESEEN if row["cause"] == "foreseen" else _IF_UNEXPLAINED,
        dataset=row["dataset"],
        cause=f"slice of {row['class'] or 'all classes'}",
        cost=row["gap"] * row["n"] / n_labelled,
    )
