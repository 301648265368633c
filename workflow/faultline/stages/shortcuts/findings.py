"""Findings on features that the model uses, and notes on those that only the data has."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import Finding, NotChecked, evidence
from faultline.auditing.interventions.findings import describe_flips, flip_chart, flip_effect
from faultline.auditing.results import Results
from faultline.errors import joined


def association_in_words(row: pd.Series) -> str:
    return (
        f"{row['in_class']:.0%} of the samples that the model calls “{row['class']}” have "
        f"{row['feature']}, and {row['elsewhere']:.0%} of the others."
    )


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    rows = results.table("shortcuts/features")
    for feature, own in rows[~rows["expected"].astype(bool)].groupby("feature", sort=False):
        if (top := own.iloc[0])["verdict"] == "undecided":
            yield NotChecked(
                f"Whether the model uses {feature}, which goes with “{top['class']}”: the "
                f"experiment was not clear. {describe_flips(top)}"
            )
        else:
            yield _finding(
                top, list(own["class"][own["verdict"] == top["verdict"]]), results.reference
            )
    classes = results.table("shortcuts/classes")
    if not classes["searched"].any():
        yield NotChecked(
            "Shortcuts, by experiment: this needs a class that the model predicts for 20 ids, and "
            "20 ids beside them."
        )
    elif len(left := classes["class"][~classes["searched"]]):
        yield NotChecked(
            f"Shortcuts for {joined([f'“{name}”' for name in left], 4)}: only the 12 classes that "
            "are predicted most are searched, and each needs 20 ids."
        )


def _finding(row: pd.Series, classes: list[str], dataset: str) -> Finding:
    feature, named, used = (
        row["feature"],
        joined([f"“{c}”" for c in classes], 3),
        row["verdict"] == "used",
    )
    return Finding(
        kind="shortcut",
        severity=grading.used_feature(row["removed_low"], row["added_low"])
        if used
        else grading.IGNORED,
        title=f"The model relies on {feature} to predict {named}"
        if used
        else f"In {dataset}, {named} goes with {feature}, but the model ignores that",
        subject=feature,
        summary=f"{association_in_words(row)} {describe_flips(row)}",
        effect=flip_effect(row),
        chart=flip_chart(row),
        evidence=[
            evidence(
                "See it before and after", "shortcuts/features.csv", "shortcuts", feature=feature
            )
        ],
        next_step="If it is a fair reason for the class, list it under `shortcuts.expected`. If "
        "not, remove it from the training data or give it to all classes alike, and train again."
        if used
        else "This model needs nothing. Another that is trained on such data may learn the "
        "feature.",
        dataset=dataset,
        cause=f"shortcut for {row['class']}" if used else "",
    )
