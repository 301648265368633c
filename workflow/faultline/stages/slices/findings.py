"""Findings on weak slices. A dataset gets one, for its worst slice that nothing else explains."""

import re
from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import SEVERITIES, Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import counted
from faultline.stages.slices.stage import NO_TRAIT, WEAK_SLICE

_HIGH_CONFIDENCE = 0.9
_NUMBERS_IN_BRACKETS = re.compile(r" \((median )?[-+.\de]+%? against [-+.\de]+%?\)")
_CAUSES = {
    "subgroup": "It is only the subgroup {}, which has a finding of its own.",
    "shortcut_absent": "These samples lack {}, a shortcut that has a finding of its own.",
    "shortcut_present": "These samples have {}, a shortcut that has a finding of its own.",
    "wrong_labels": "Most of these errors look like wrong labels, which have a finding of their "
    "own.",
    "scattered": "They have only their errors in common: the samples around them fail no more "
    "than others with such scores.",
    "foreseen": "The model's scores match the outcomes of such rows, so its features allow little "
    "better.",
}
_IF_FORESEEN = (
    "If these rows matter, give them a threshold of their own, or give the model better features."
)
_IF_UNEXPLAINED = (
    "Look at what these samples share, and check their labels. If those are right, train on more "
    "such samples."
)


def load_slices(results: Results) -> pd.DataFrame:
    """slices.csv with the column `shows`: a sentence on what the vision-language model saw.

    Its words also describe a slice that no measured trait does.
    """
    slices = results.table("slices/slices").assign(shows="")
    if not results.has("describe/slices"):
        return slices
    for number, rows in results.table("describe/slices").groupby("slice"):
        (index,) = slices.index[slices["slice"] == number]
        shares = ", ".join(
            f"{row.concept} in {row.in_slice:.0%} of them against {row.elsewhere:.0%}"
            for row in rows.itertuples()
        )
        slices.loc[index, "shows"] = f"A vision-language model sees {shares}."
        if " where " not in slices["description"][index]:
            name = slices["class"][index]
            images = f"“{name}” images" if name else "images"
            slices.loc[index, "description"] = f"{images} that show {', '.join(rows['concept'])}"
    return slices


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    slices = load_slices(results)
    growth = results.table("slices/growth")
    n_labelled = results.table("slices/searched").set_index("dataset")["labelled"]
    without_other_finding = slices[slices["cause"].isin(["", "foreseen"])]
    for dataset, rows in without_other_finding.groupby("dataset", sort=False):
        rows = rows.sort_values(
            "severity", key=lambda grades: grades.map(SEVERITIES.index), kind="stable"
        )
        yield _slice_finding(rows, growth, n_labelled[dataset])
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
    """A paragraph on a row of `load_slices`."""
    name = row["class"]
    rest = f"the other “{name}” samples" if name else "other samples of their classes"
    sentences = [
        f"The model gets {row['accuracy']:.1%} of these {row['n']:,} right, against "
        f"{row['others_accuracy']:.1%} of {rest}.",
        f"They hold {row['share_of_errors']:.0%} of its errors in {row['dataset']}.",
        f"On the {row['held_out']:,} whose ids the search did not see, the gap is "
        f"{_gap_effect(row).in_points()}.",
    ]
    if row["shows"]:
        sentences.append(row["shows"])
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


def _slice_finding(rows: pd.DataFrame, growth: pd.DataFrame, n_labelled: int) -> Finding:
    """About the first of a dataset's slices."""
    row = rows.iloc[0]
    n_other_slices = len(rows) - 1
    covered = rows[(rows["severity"] != "low") | (rows.index == row.name)]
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
        cause="" if row["lasting_name"].endswith(NO_TRAIT) else row["lasting_name"],
        about=row["lasting_name"],
        covers=[
            _gap_effect(each).named(problem_name("gap", each["lasting_name"], each["dataset"]))
            for _, each in covered.drop_duplicates("lasting_name").iterrows()
        ],
        cost=row["gap"] * row["n"] / n_labelled,
    )
