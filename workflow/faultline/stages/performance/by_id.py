"""The findings and the report's block on one decision for each id."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import Block, Cell, decimals, table, with_bounds
from faultline.auditing.findings import Chart, Finding, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.stages.performance.stage import WEAK_CLASS

_RULES = {"max": "any of its rows is", "mean": "its mean score is over the threshold"}
_MAX_SENTENCES = 8
_FILE = "per_id/classes.csv"


def _positive_rows(results: Results) -> pd.DataFrame:
    rows = results.table("per_id/classes").query("labelled > 0")
    return rows[rows["class"].isin(results.table("operating_points")["class"])]


def weak_classes_by_id(results: Results) -> Iterator[Finding]:
    """For each measure, the first dataset in which it is under half by id, and not by row."""
    if not results.has("per_id/classes"):
        return
    by_row = set(results.table("weak_classes").query("clear == True")["measure"])
    whole = _positive_rows(results).query("subgroup == 'all'")
    for column, measure in (("recall", "sensitivity"), ("specificity", "specificity")):
        weak = whole[whole[f"{column}_high"] < grading.MOSTLY]
        if len(weak) and measure not in by_row:
            yield _weak_class(results, weak, column, measure)


def _weak_class(results: Results, rows: pd.DataFrame, column: str, measure: str) -> Finding:
    row = rows.iloc[0]
    dataset = row["dataset"]
    recall = effect_in(row, column, f"{measure} by id")
    if measure == "sensitivity":
        title = f"The model misses most ids with “{row['class']}” in {dataset}"
        errors = errors_link(results, _FILE, dataset, missed=row["class"], counting="ids")
    else:
        title = f"Most ids with no “{row['class']}” get a false alarm in {dataset}"
        errors = errors_link(results, _FILE, dataset, taken_for=row["class"], counting="ids")
    covers = [
        effect_in(each, column, measure).subtracted_from(
            1, problem_name(f"shortfall in {recall.measure}", f"“{each['class']}”", each["dataset"])
        )
        for _, each in rows.iterrows()
    ]
    return Finding(
        kind=WEAK_CLASS.name,
        severity=WEAK_CLASS.grade(traded=results.scope.model.choice is not None),
        title=title,
        subject=row["class"],
        summary=f"{_describe(row)} {_explain_rule(results)} Counting rows hides this.",
        effect=recall,
        evidence=[
            errors,
            evidence("Move the threshold", "thresholds.csv", "threshold", dataset=dataset),
        ],
        chart=Chart(recall.measure, [(dataset, recall.value)]),
        next_step="Choose the threshold by what it gives for ids, and not for rows.",
        dataset=dataset,
        cost=1 - recall.value,
        about=f"{recall.measure} for {row['class']}",
        covers=covers,
    )


def _explain_rule(results: Results) -> str:
    return f"An id is flagged if {_RULES[str(results.scope.audit.per_id)]}."


def _describe(row: pd.Series) -> str:
    return (
        f"Counting ids in {row['dataset']}, the model finds {row['found']:,} of {row['n']:,} "
        f"“{row['class']}”: a sensitivity of {with_bounds('recall')(row)}, at a specificity of "
        f"{with_bounds('specificity')(row)}."
    )


def describe_by_id(results: Results) -> list[str]:
    whole = _positive_rows(results).query("subgroup == 'all'").head(_MAX_SENTENCES)
    return [_describe(row) for _, row in whole.iterrows()]


def by_id_block(results: Results) -> Block:
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Class": "class",
        "Ids found": lambda row: f"{row['found']:,} of {row['n']:,}",
        "Sensitivity": with_bounds("recall"),
        "Specificity": with_bounds("specificity"),
        "Precision": with_bounds("precision"),
        "AUC": with_bounds("auc", lambda auc: decimals(auc, 3)),
    }
    explanation = (
        "It is positive if any of its rows is, and has a label only if all its rows do. "
        "Requirements, thresholds and predictive values count ids too. All else counts rows."
    )
    return Block(
        "How good is one decision for each id?",
        [f"{_explain_rule(results)} {explanation}"],
        table=table(_FILE, _positive_rows(results), columns),
    )
