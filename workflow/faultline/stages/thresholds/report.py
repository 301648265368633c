"""The report's section on thresholds, and the data for the threshold that a reader can move."""

from typing import Any

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    Table,
    decimals,
    number,
    percent,
    probability,
    shown,
    table,
    with_bounds,
)
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.results import Results

_MAX_SENTENCES = 6
_DECLINED = 0.1  # the share that a sentence tells of


def section(results: Results) -> Section | None:
    in_force = results.table("thresholds").query("in_force == True").dropna(subset="prevalence")
    values = results.table("predictive_values")
    declining = results.table("declining")
    blocks = []
    lead = []
    paper = {}
    if len(in_force):
        blocks.append(_thresholds_block(results, in_force))
    if len(values):
        whole = values.query("subgroup == 'all'")
        if results.scope.audit.prevalence:
            lead = [_describe_at_prevalence(row) for _, row in whole.head(1).iterrows()]
        blocks.append(_predictive_block(results, values, lead))
        caption = f"Predictive values and likelihood ratios, by {whole['unit'].iloc[0]}."
        paper[caption] = _predictive_table(whole)
    if len(declining):
        blocks.append(_declining_block(results, declining))
    return Section("Thresholds", lead, blocks, lead=lead, paper=paper) if blocks else None


def _describe_counts(row: pd.Series) -> str:
    text = (
        f"Of 1,000 {row['unit']}s like those in {row['dataset']}, "
        f"{number(1000 * row['prevalence'])} are “{row['class']}”. At "
        f"{probability(row['threshold'])}, the model finds {number(row['tp_per_1000'])} of them, "
        f"and wrongly flags {number(row['fp_per_1000'])}."
    )
    alternative = max(row["net_benefit_of_all"], 0)
    if row["net_benefit_high"] < alternative:
        rule = "every one" if alternative else "none"
        text += f" If a false alarm costs what that threshold implies, it is better to flag {rule}."
    return text


def _thresholds_block(results: Results, in_force: pd.DataFrame) -> Block:
    complete = in_force.dropna(subset=["tp_per_1000", "fp_per_1000"]).head(_MAX_SENTENCES)
    return Block(
        "What does the threshold trade?",
        [_describe_counts(row) for _, row in complete.iterrows()],
        figure=results.figure("thresholds"),
        caption=(
            "Net benefit is the share that is rightly flagged, less the false alarms at the cost "
            "that a threshold implies: at 0.1, nine of them cost as much as one miss. A model "
            "helps where its curve lies above those for flagging all and none."
        ),
        pointer="thresholds.csv has every threshold, and the view “Move the threshold” shows each.",
    )


def _describe_at_prevalence(row: pd.Series) -> str:
    return (
        f"At the stated prevalence of {100 * row['prevalence']:g}%, the rates in {row['dataset']} "
        f"give a positive predictive value of {with_bounds('precision')(row)} by {row['unit']}, "
        f"and a negative one of {_with_npv(row)}."
    )


def _fine_percent(share: float) -> str:
    """A negative predictive value is often within a tenth of a point of 100 %."""
    return percent(share) if pd.isna(share) or share < 0.99 else f"{share:.2%}"


_with_npv = with_bounds("npv", _fine_percent)


def _predictive_table(values: pd.DataFrame) -> Table:
    columns: dict[str, str | Cell] = {"Dataset": "dataset"}
    if values["subgroup"].nunique() > 1:
        columns["Subgroup"] = "subgroup"
    if values["class"].nunique() > 1:
        columns["Class"] = "class"
    columns |= {
        "Prevalence": shown("prevalence", percent),
        "PPV": with_bounds("precision"),
        "NPV": _with_npv,
        "Positive likelihood ratio": with_bounds("positive_lr", decimals),
        "Negative likelihood ratio": with_bounds("negative_lr", decimals),
    }
    return table("predictive_values.csv", values, columns)


def _predictive_block(results: Results, values: pd.DataFrame, lead: list[str]) -> Block:
    explanation = (
        f"These count {values['unit'].iloc[0]}s. A likelihood ratio multiplies the odds of a "
        "positive, and does not change with the prevalence. The predictive values do."
    )
    if not results.scope.audit.prevalence:
        explanation += " If yours differs from these data's, state it as the audit's `prevalence`."
    return Block("What does a result mean?", [*lead, explanation], table=_predictive_table(values))


def _declining_block(results: Results, declining: pd.DataFrame) -> Block:
    unit = "ids" if results.scope.audit.per_id else "samples"
    sentences = []
    for dataset, rows in declining.dropna().groupby("dataset", sort=False):
        row = rows.loc[(rows["declined"] - _DECLINED).abs().idxmin()]
        if row["declined"] > 0:
            sentences.append(
                f"On {dataset}, declining the least certain {row['declined']:.0%} of the {unit} "
                f"avoids {row['errors_declined']:.0%} of the errors. Accuracy on the rest is "
                f"{percent(row['accuracy'])}, against {percent(rows['accuracy'].iloc[0])} on all."
            )
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Declined": shown("declined", percent),
        "Errors avoided": shown("errors_declined", percent),
        "Accuracy on the rest": with_bounds("accuracy"),
        "Balanced accuracy": shown("balanced_accuracy", percent),
    }
    return Block(
        "What if it passed on the least certain cases?",
        sentences[:_MAX_SENTENCES],
        table=table("declining.csv", declining, columns),
    )


def view(results: Results, _: Explorer) -> list[dict[str, Any]]:
    return records(results.table("thresholds").sort_values("threshold", kind="stable"))
