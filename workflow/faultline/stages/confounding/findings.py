"""Findings on an attribute that gives the label away, and on a column that leaks it."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import decimals, with_bounds
from faultline.auditing.findings import SEVERITIES, Chart, Effect, Finding, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import counted
from faultline.stages.confounding.stage import ALL_DATASETS, CONFOUNDED

_ALONE_AUC = with_bounds("alone_auc", decimals)
_WITHIN_AUC = with_bounds("within_auc", decimals)
_PATTERNS = {
    "copies": "One of its values nearly repeats the label.",
    "marks": "One of its values, or the lack of it, occurs in one class only and marks most of it.",
    "separates": "No other column comes close.",
}


def findings(results: Results) -> Iterator[Finding]:
    if results.has("confounders"):
        for _, rows in _graded(results.table("confounders")).groupby("column", sort=False):
            yield _attribute_finding(rows)
    if results.has("feature_reliance"):
        for _, row in _graded(results.table("feature_reliance")).iterrows():
            yield _leak_finding(row)


def _graded(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a severity, worst first."""
    rows = table[table["severity"].isin(SEVERITIES)]
    return rows.sort_values(
        "severity", key=lambda cells: cells.map(SEVERITIES.index), kind="stable"
    )


def describe_confounder(row: pd.Series) -> str:
    column = row["column"]
    alone = (
        f"Knowing only the {column} tells “{row['class']}” from the rest with an AUC of "
        f"{_ALONE_AUC(row)}, and the model's AUC is {row['pooled_auc']:.2f}."
    )
    if not row["comparable"]:
        return f"{alone} No {column} has samples on both sides, so the model may know only that."
    within = f"Among samples with the same {column}, its AUC is {_WITHIN_AUC(row)}"
    if row["verdict"] == "inseparable":
        exceptions = counted(row["comparable"], "sample")
        return f"{alone} {within}, but with {exceptions} against the trend that shows no skill."
    return f"{alone} {within}."


def _size(row: pd.Series) -> Effect:
    measure = "AUC lost" if row["verdict"] == "lost" else "AUC alone"
    name = problem_name(f"{measure} of {row['column']}", f"“{row['class']}”", row["dataset"])
    return effect_in(row, "loss" if row["verdict"] == "lost" else "alone_auc", name)


def _attribute_finding(rows: pd.DataFrame) -> Finding:
    """About the first of an attribute's rows."""
    row = rows.iloc[0]
    column = row["column"]
    dataset = row["dataset"]
    bars = [("the model", row["pooled_auc"]), (f"{column} alone", row["alone_auc"])]
    if row["verdict"] == "lost":
        title = f"In {dataset}, most of the model's skill comes from telling the {column}"
        effect = effect_in(row, "loss", "AUC lost within the strata")
        bars.insert(0, (f"the model, within one {column}", row["within_auc"]))
        next_step = (
            f"Judge the model by its AUC within one {column}. Train it on data in which the "
            "classes are as common in each."
        )
    else:
        title = f"In {dataset}, the {column} gives the label away"
        effect = effect_in(row, "alone_auc", "AUC of the attribute alone")
        next_step = (
            f"Do not rely on these results. Test the model on both classes from one {column}: "
            "about 30 of each would decide."
        )
    where = "" if dataset == ALL_DATASETS else dataset
    subject = column
    if row["severity"] == "low":  # it explains no other finding on that attribute
        title = f"In {dataset}, each {column} holds mostly one class"
        subject = dataset
        next_step = (
            f"If {column} is only a finer label, nothing is wrong. If it says where or how the "
            f"samples were collected, test the model on both classes from one {column}."
        )
    return Finding(
        kind=CONFOUNDED.name,
        severity=row["severity"],
        title=title,
        subject=subject,
        summary=describe_confounder(row),
        effect=effect,
        chart=Chart("AUC", bars, shares=False),
        evidence=[
            evidence("See the strata", "confounders.csv", "strata", dataset=where, by=column),
            evidence("See all attributes", "confounders.csv", "stages", to="confounding"),
        ],
        next_step=next_step,
        dataset=where,
        about=f"attribute {column}",
        covers=[_size(each) for _, each in rows[rows["severity"] == row["severity"]].iterrows()],
    )


def _leak_finding(row: pd.Series) -> Finding:
    column = row["column"]
    sentences = [
        f"By itself, {column} tells “{row['class']}” from the rest with an AUC of "
        f"{_ALONE_AUC(row)}.",
        _PATTERNS[row["pattern"]],
    ]
    bars = [(f"{column} alone", row["alone_auc"]), ("the model", row["model_auc"])]
    if pd.isna(row["permuted_auc"]):
        sentences.append(f"It explains {row['explains_scores']:.0%} of the scores' variance.")
    else:
        sentences.append(
            f"Shuffling it takes the model's AUC from {row['model_auc']:.2f} to "
            f"{row['permuted_auc']:.2f}."
        )
        bars.append(("the model, with it shuffled", row["permuted_auc"]))
    use = (
        "but the model hardly follows it"
        if row["severity"] == "low"
        else "and the model follows it"
    )
    return Finding(
        kind=CONFOUNDED.name,
        severity=row["severity"],
        title=f"The column {column} nearly gives the label away, {use}",
        subject=column,
        summary=" ".join(sentences),
        effect=effect_in(row, "alone_auc", "AUC of the column alone"),
        chart=Chart("AUC", bars, shares=False),
        evidence=[
            evidence(
                "See the samples",
                "feature_reliance.csv",
                "images",
                dataset=row["dataset"],
                outcome="labelled",
            ),
            evidence("See the columns", "feature_reliance.csv", "stages", to="confounding"),
        ],
        next_step=(
            f"Find out when {column} is filled in. If that is after the outcome, it leaks the "
            "label: train again without it. If it is known when the model is used, it is fair."
        ),
        dataset=row["dataset"],
        about=f"column {column}, for {row['class']}",
    )
