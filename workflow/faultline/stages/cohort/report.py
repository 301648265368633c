"""The report's section on who was studied."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, Table, percent, shown, table
from faultline.auditing.results import Results

_MAX_DATASETS = 8  # side by side


def section(results: Results) -> Section:
    cohort = results.table("cohort")
    make_up = _make_up_table(cohort)
    flow = _flow_table(results.table("flow"))
    explanation = "Each cell counts rows. A class's share is of the labelled rows."
    if cohort["dataset"].nunique() > _MAX_DATASETS:
        explanation += f" These are the first {_MAX_DATASETS} datasets."
    blocks = [
        Block("Who was studied?", [explanation], table=make_up),
        Block("Which rows were analysed?", [], table=flow),
    ]
    paper = {
        f"The make-up of each dataset. {explanation}": make_up,
        "The flow from the rows that were read to those that were analysed.": flow,
    }
    return Section("The data", [], blocks, paper=paper)


def _thousands(count: float) -> str:
    return f"{count:,.0f}"


def _make_up_table(cohort: pd.DataFrame) -> Table:
    """A column for each dataset, as a paper's first table has."""
    columns: dict[str, dict[str, str]] = {}
    for row in cohort.rename(columns={"class": "class_"}).itertuples():
        cells = columns.setdefault(row.dataset, {})
        if row.subgroup == "all" and not row.class_:
            cells |= {"Rows": _thousands(row.rows), "Ids": _thousands(row.ids)}
        else:
            heading = f"Class “{row.class_}”" if row.class_ else row.subgroup
            cells[heading] = f"{row.rows:,} ({percent(row.share)})"
    wide = pd.DataFrame(columns).iloc[:, :_MAX_DATASETS].fillna("–")
    # No dataset's name has a space.
    wide = wide.reset_index(names="Made up of")
    return table("cohort.csv", wide, {name: name for name in wide.columns})


def _flow_table(flow: pd.DataFrame) -> Table:
    headings = {
        "Rows read": "read",
        "Not selected": "not_selected",
        "Unreadable": "unreadable",
        "Predicted": "predicted",
        "No label": "unlabelled",
        "Analysed": "analysed",
    }
    if flow["corrected"].any():
        headings["Labels corrected"] = "corrected"
    columns: dict[str, str | Cell] = {"Dataset": "dataset"}
    columns |= {heading: shown(column, _thousands) for heading, column in headings.items()}
    return table("flow.csv", flow, columns)
