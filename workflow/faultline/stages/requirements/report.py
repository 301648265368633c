"""The report's section on requirements, and a row of requirements.csv in words."""

from functools import partial

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    number,
    percent,
    shown,
    table,
    with_bounds,
)
from faultline.auditing.results import Results
from faultline.config.verdicts import UNBOUNDED_METRICS
from faultline.errors import joined

_WORST_FIRST = ("unmet", "undecided", "met")
_METRIC_NAMES = {
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "auc": "AUC",
    "positive_lr": "positive likelihood ratio",
    "negative_lr": "negative likelihood ratio",
}


def is_percentage(row: pd.Series) -> bool:
    return row["metric"] not in ("auc", *UNBOUNDED_METRICS)


def _metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " "))


def describe_metric(row: pd.Series) -> str:
    name = _metric_name(row["metric"])
    if row["class"]:
        name += f" for “{row['class']}”"
    return name + _describe_basis(row)


def _describe_basis(row: pd.Series) -> str:
    text = " by id" if row["unit"] == "id" else ""
    if pd.notna(row["prevalence"]):
        text += f" at a prevalence of {100 * row['prevalence']:g}%"
    return text


def describe_value(row: pd.Series) -> str:
    style = percent if is_percentage(row) else partial(decimals, places=3)
    return style(row["value"]) if row["exact"] else with_bounds("value", style)(row)


def bounds_of(row: pd.Series) -> list[tuple[str, float]]:
    """Such as `[("at least", 0.8)]`."""
    bounds = [("at least", row["at_least"]), ("at most", row["at_most"])]
    return [(words, bound) for words, bound in bounds if pd.notna(bound)]


def describe_bounds(row: pd.Series) -> str:
    if not is_percentage(row):
        return " and ".join(f"{words} {bound:g}" for words, bound in bounds_of(row))
    return " and ".join(f"{words} {100 * bound:g}%" for words, bound in bounds_of(row))


def _summarise(rows: pd.DataFrame) -> tuple[str, str]:
    """Return the worst verdict among one requirement's rows, and what the requirement asks."""
    first = rows.iloc[0]
    if rows["class"].nunique() > 1:
        metric = f"{_metric_name(first['metric'])} for each class{_describe_basis(first)}"
    else:
        metric = describe_metric(first)
    datasets = joined(list(rows["dataset"].unique()), 4)
    text = f"{metric[0].upper()}{metric[1:]} of {describe_bounds(first)} in {datasets}"

    attributes = dict.fromkeys(name.partition("=")[0] for name in rows["subgroup"] if name != "all")
    if attributes:
        text += f", by {' and '.join(attributes)}"
    if first["exact"]:
        text += ", on these very samples"
    counts = rows["verdict"].value_counts()
    verdicts = [verdict for verdict in _WORST_FIRST if verdict in counts]
    if len(verdicts) > 1:
        breakdown = ", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts)
        text += f" ({breakdown})"
    return verdicts[0], text


def section(results: Results) -> Section:
    rows = results.table("requirements")
    columns: dict[str, str | Cell] = {
        "Measure": describe_metric,
        "Required": describe_bounds,
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Measured": describe_value,
        "Verdict": "verdict",
    }
    to_settle = {
        "More labels needed": shown("more_labels", number),
        "Positives among them": shown("more_positives", number),
        "Ids among them": shown("more_ids", number),
    }
    worst_first = rows.sort_values(
        "verdict", key=lambda verdicts: verdicts.map(_WORST_FIRST.index), kind="stable"
    )
    explanation = (
        "A requirement is met or unmet only where the whole 95 % interval lies on one side of the "
        "bar. An exact one goes by the value alone."
    )
    block = Block(
        "Does it meet your requirements?",
        [explanation],
        table=table("requirements.csv", worst_first, columns | to_settle),
    )
    checks = [_summarise(group) for _, group in rows.groupby("requirement")]
    caption = "The requirements, and the measures with their 95 % confidence intervals."
    paper = {caption: table("requirements.csv", rows, columns)}
    return Section("Requirements", [], [block], checks=checks, paper=paper)
