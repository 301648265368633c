"""The report's section on the comparison, and a row of comparison.csv in words."""

from functools import partial

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, linked, points, ranged, table, write_row
from faultline.auditing.explorer import Explorer
from faultline.auditing.performance_text import describe_recall
from faultline.auditing.results import Results
from faultline.config.verdicts import Compare
from faultline.errors import counted, joined

_DIFFERENCE = ranged("difference", "difference_low", "difference_high", points)
_HEADLINE_ROWS = "subgroup == 'all' and metric == 'balanced_accuracy'"
_VERDICT_PHRASES = {
    "worse": "worse than",
    "undecided": "not shown to be better or worse than",
    "no_worse": "no worse than",
    "better": "better than",
}


def compare_settings(results: Results) -> Compare:
    settings = results.scope.audit.compare
    assert settings, "the stage runs only with `compare`"
    return settings


def describe_metric(row: pd.Series) -> str:
    if row["class"]:
        return describe_recall(row["measure"], row["class"])
    return "AUC" if row["metric"] == "auc" else row["metric"].replace("_", " ")


def format_value(row: pd.Series, column: str) -> str:
    return f"{row[column]:.3f}" if row["metric"] == "auc" else f"{row[column]:.1%}"


def section(results: Results) -> Section | None:
    comparison = results.table("comparison")
    if comparison.empty:
        return None
    samples = results.table("comparison_samples")
    settings = compare_settings(results)
    verdicts = [
        _describe_dataset(rows, samples[samples["dataset"] == dataset], settings.model)
        for dataset, rows in comparison.groupby("dataset", sort=False)
    ]

    # Whole datasets come before subgroups, and within each, the clear losses come first.
    ordered = comparison.assign(
        is_subgroup=comparison["subgroup"] != "all", is_sound=comparison["verdict"] != "worse"
    ).sort_values(["is_subgroup", "is_sound"], kind="stable")
    lead = [
        f"In balanced accuracy, the model is {_VERDICT_PHRASES[verdict]} {settings.model} on "
        f"{joined(list(rows['dataset']), 4)}."
        for verdict, rows in ordered.query(_HEADLINE_ROWS).groupby("verdict", sort=False)
    ]
    return Section("Comparison", verdicts, [_table_block(ordered, settings)], lead=lead)


def _describe_dataset(rows: pd.DataFrame, changed: pd.DataFrame, other_model: str) -> str:
    headline = rows.query(_HEADLINE_ROWS).iloc[0]
    n_fixed = (changed["change"] == "fixed").sum()
    n_broken = len(changed) - n_fixed
    n_worse = (rows["verdict"] == "worse").sum()
    text = (
        f"On {headline['dataset']}, the model is {_VERDICT_PHRASES[headline['verdict']]} "
        f"{other_model} in balanced accuracy, with a difference of {_DIFFERENCE(headline)} points. "
        f"It fixes {counted(n_fixed, 'sample')} and breaks {n_broken:,}."
    )
    if n_worse:
        text += (
            f" It is clearly worse in {n_worse} of the {len(rows)} measures by class and subgroup."
        )
    return text


_COLUMNS: dict[str, str | Cell] = {
    "Dataset": "dataset",
    "Subgroup": "subgroup",
    "Measure": describe_metric,
    "This model": partial(format_value, column="value"),
    "The other": partial(format_value, column="compare_value"),
    "Difference in points": _DIFFERENCE,
    "Verdict": lambda row: row["verdict"].replace("_", " "),
}


def _table_block(rows: pd.DataFrame, settings: Compare) -> Block:
    explanation = (
        "“No worse” means that the 95 % interval rules out a loss of more than "
        f"{100 * settings.margin:g} points. “Better” and “worse” allow for the number of measures."
    )
    return Block(
        f"Is it better than {settings.model}?",
        [explanation],
        table=linked(table("comparison.csv", rows, _COLUMNS), rows, 3, _comparison_view),
        pointer="comparison_samples.csv lists the samples fixed and broken.",
    )


def _comparison_view(row: pd.Series) -> dict[str, str]:
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    return {"view": "compare", "dataset": row["dataset"], "subgroup": subgroup}


def view(results: Results, _: Explorer) -> list[list[str]]:
    """Each row of comparison.csv, as the section's table writes it."""
    return [write_row(row, _COLUMNS) for _, row in results.table("comparison").iterrows()]
