"""The report's section on the comparison with another model."""

from functools import partial

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, counted, linked, points, ranged, table
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.comparison.wording import amount, measure, settings

_DIFFERENCE = ranged("difference", "difference_low", "difference_high", points)
_SAID = {
    "worse": "worse than",
    "undecided": "not shown to be better or worse than",
    "no_worse": "no worse than",
    "better": "better than",
}


def _verdict(rows: pd.DataFrame, changes: pd.Series, rival: str) -> str:
    row = rows.query("subgroup == 'all' and metric == 'balanced_accuracy'").iloc[0]
    worse, fixed = (rows["verdict"] == "worse").sum(), (changes == "fixed").sum()
    return (
        f"On {row['dataset']}, the model is {_SAID[row['verdict']]} {rival} in balanced accuracy, "
        f"with a difference of {_DIFFERENCE(row)} points. It fixes {counted(fixed, 'sample')} and "
        f"breaks {len(changes) - fixed:,}."
        + f" It is clearly worse in {worse} of the {len(rows)} measures by class and subgroup."
        * bool(worse)
    )


def section(results: Results) -> Section | None:
    rows, samples, compare = (
        results.table("comparison"),
        results.table("comparison_samples"),
        settings(results),
    )
    if rows.empty:
        return None
    verdicts = [
        _verdict(own, samples["change"][samples["dataset"] == name], compare.model)
        for name, own in rows.groupby("dataset", sort=False)
    ]
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Measure": measure,
    }
    columns |= {
        "This model": partial(amount, column="value"),
        "The other": partial(amount, column="compare_value"),
    }
    columns |= {
        "Difference in points": _DIFFERENCE,
        "Verdict": lambda row: row["verdict"].replace("_", " "),
    }
    rows = rows.assign(part=rows["subgroup"] != "all", sound=rows["verdict"] != "worse")
    rows = rows.sort_values(["part", "sound"], kind="stable")
    rule = (
        "“No worse” means that the 95 % interval rules out a loss of more than "
        f"{100 * compare.margin:g} points. “Better” and “worse” allow for the number of measures."
    )
    listed = linked(
        table("comparison.csv", rows, columns),
        rows,
        3,
        lambda row: {"view": "compare", "dataset": row["dataset"]},
    )
    block = Block(
        f"Is it better than {compare.model}?",
        [rule],
        table=listed,
        pointer="comparison_samples.csv lists the samples fixed and broken.",
    )
    alike: dict[str, list[str]] = {}
    for row in rows.query("subgroup == 'all' and metric == 'balanced_accuracy'").itertuples():
        alike.setdefault(row.verdict, []).append(row.dataset)
    lead = [
        f"In balanced accuracy, the model is {_SAID[one]} {compare.model} on {joined(names, 4)}."
        for one, names in alike.items()
    ]
    return Section("Comparison", verdicts, [block], lead=lead)
