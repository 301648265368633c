"""The report's section on several runs of one model."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, Table, decimals, percent, table
from faultline.auditing.results import Results


def section(results: Results) -> Section | None:
    spread = results.table("spread").query("runs > 1")
    if spread.empty:
        warning = "`runs` was not measured, since fewer than two runs have labels."
        return Section("Several runs", [], [], warnings=[warning])
    whole = spread.query("subgroup == 'all'")
    lines = [
        _describe_spread(row) for _, row in whole.query("metric == 'balanced_accuracy'").iterrows()
    ]
    agreement = [
        f"In {row.dataset}, the runs do not all decide alike on {percent(row.disputed)}."
        for row in results.table("run_agreement").itertuples()
    ]
    explanation = (
        "The other intervals in this report cover the sampling of the data, and not this spread. A "
        "gap that is no larger than it may not recur when the model is trained again."
    )
    whole_first = spread.sort_values("subgroup", key=lambda names: names != "all", kind="stable")
    block = Block(
        "How much do its runs differ?", [*agreement, explanation], table=_listing(whole_first)
    )
    caption = f"Spread over the runs, by {whole['unit'].iloc[0]}."
    return Section("Several runs", lines, [block], lead=lines[:1], paper={caption: _listing(whole)})


def _describe_spread(row: pd.Series) -> str:
    text = (
        f"Over {row['runs']} runs, balanced accuracy by {row['unit']} on {row['dataset']} is "
        f"{percent(row['mean'])} on average, and ranges from {percent(row['lowest'])} to "
        f"{percent(row['highest'])}."
    )
    if row["audited"] == row["highest"] > row["lowest"]:
        return f"{text} The audited run is the best of them, so expect less of the next."
    return text


def _value(row: pd.Series, column: str) -> str:
    return decimals(row[column], 3) if row["metric"] == "auc" else percent(row[column])


def _measure(row: pd.Series) -> str:
    name = "AUC" if row["metric"] == "auc" else row["metric"].replace("_", " ").capitalize()
    return f"{name} ({row['class']})" if row["class"] else name


def _listing(spread: pd.DataFrame) -> Table:
    columns: dict[str, str | Cell] = {"Dataset": "dataset"}
    if spread["subgroup"].nunique() > 1:
        columns["Subgroup"] = "subgroup"
    columns |= {
        "Measure": _measure,
        "Runs": "runs",
        "Mean": lambda row: _value(row, "mean"),
        "Standard deviation": lambda row: _value(row, "sd"),
        "Range": lambda row: f"{_value(row, 'lowest')} to {_value(row, 'highest')}",
    }
    return table("spread.csv", spread, columns)
