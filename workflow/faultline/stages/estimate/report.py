"""The report's section on accuracy without labels."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, decimals, percent, ranged, shown, table
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.performance_text import describe_estimate
from faultline.auditing.results import Results

_MAX_SUMMARY_LINES = 3
_ASSUMPTIONS = (
    "The floor assumes that the true classes are no further from the model than a second last "
    "layer that is fitted to disagree with it on the new data alone. Neither figure can see a "
    "change in what the labels mean. To be sure, add `labelling: {}` and label the samples that it "
    "chooses."
)


def section(results: Results) -> Section | None:
    rows = results.table("estimates").dropna(subset="estimate")
    if rows.empty:
        return None
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Estimate": ranged("estimate", "estimate_low", "estimate_high"),
        "Floor": shown("floor", percent),
        "Truth": shown("accuracy", percent),
        "Mean confidence": shown("mean_confidence", percent),
        "Effect size": shown("effect_size", decimals),
    }
    block = Block(
        "How accurate is it, judged without labels?",
        [*(_describe(row) for _, row in rows.iterrows()), _ASSUMPTIONS],
        table=table("estimates.csv", rows, columns),
    )
    lines = _summary_lines(results, rows)
    return Section("Accuracy without labels", lines, [block], lead=lines)


def _describe(row: pd.Series) -> str:
    if pd.isna(row["accuracy"]):
        return describe_estimate(row)
    return f"{describe_estimate(row)} The truth is {percent(row['accuracy'])}."


def _summary_lines(results: Results, rows: pd.DataFrame) -> list[str]:
    """For the candidates that have no labels of either kind."""
    lines = []
    for _, row in rows[rows["accuracy"].isna()].iterrows():
        verdict = judge_harm(results, row["candidate"])
        if verdict.evidence.chosen_labels is None:
            lines.append(f"{describe_estimate(row, how_sure=False)} {verdict.sentence}")
    return lines[:_MAX_SUMMARY_LINES]
