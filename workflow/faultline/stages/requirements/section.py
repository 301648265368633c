"""The report's section on requirements."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, number, shown, table
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.requirements.wording import bar, measure, measured

_WORST_FIRST = ("unmet", "undecided", "met")


def _check(rows: pd.DataFrame) -> tuple[str, str]:
    """One requirement's worst verdict, and what it asks."""
    row, counts = rows.iloc[0].copy(), rows["verdict"].value_counts()
    if several := rows["class"].nunique() > 1:
        row["class"] = ""
    found = [name for name in _WORST_FIRST if name in counts]
    attributes = (
        rows["subgroup"][rows["subgroup"] != "all"]
        .map(lambda name: name.partition("=")[0])
        .unique()
    )
    asked = (
        f"{measure(row)}{' for each class' * several} of {bar(row)} in "
        f"{joined(list(rows['dataset'].unique()), 4)}"
    )
    asked += f", by {' and '.join(attributes)}" * bool(len(attributes))
    detail = f" ({', '.join(f'{counts[name]} {name}' for name in found)})" * (len(found) > 1)
    return found[0], asked[0].upper() + asked[1:] + detail


def section(results: Results) -> Section:
    rows = results.table("requirements")
    checks = [_check(own) for _, own in rows.groupby("requirement")]
    columns: dict[str, str | Cell] = {
        "Measure": measure,
        "Required": bar,
        "Dataset": "dataset",
        "Subgroup": "subgroup",
    }
    columns |= {
        "Measured": measured,
        "Verdict": "verdict",
        "More labels needed": shown("more_labels", number),
    }
    ordered = rows.sort_values(
        "verdict", key=lambda own: own.map(_WORST_FIRST.index), kind="stable"
    )
    rule = (
        "A requirement is met or unmet only where the whole 95 % interval lies on one side of the "
        "bar."
    )
    block = Block(
        "Does it meet your requirements?",
        [rule],
        table=table("requirements.csv", ordered, columns),
    )
    return Section("Requirements", [], [block], checks=checks)
