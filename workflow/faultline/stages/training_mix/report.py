"""The findings on groups that the training data nearly lacks, and the report's section on them."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, percent, shown, table, yes_no
from faultline.auditing.findings import Chart, Effect, Finding
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.errors import counted
from faultline.stages.training_mix.stage import UNDERREPRESENTED

_MAX_FINDINGS = 3


def _group(row: pd.Series) -> str:
    return row["subgroup"] or f"“{row['class']}”"


def _scarce_groups(results: Results) -> pd.DataFrame:
    """The most harmed first."""
    rows = results.table("training_mix").query("scarce == True")
    rows = rows.sort_values("gap_low", ascending=False, kind="stable")
    return rows.drop_duplicates(["class", "subgroup"]).head(_MAX_FINDINGS)


def _describe_shares(row: pd.Series) -> str:
    return (
        f"{_group(row)} is {row['share']:.1%} of {row['dataset']} ({counted(row['n'], 'sample')}), "
        f"and {row['reference_share']:.1%} of the reference."
    )


def findings(results: Results) -> Iterator[Finding]:
    """Only for groups on which the model is clearly worse."""
    for _, row in _scarce_groups(results).query("gap_low > 0").iterrows():
        others = "the others of their classes" if row["subgroup"] else "the other classes"
        errors = errors_link(
            results,
            "training_mix.csv",
            results.reference,
            subgroup=row["subgroup"],
            missed=row["class"],
        )
        bars = [(row["dataset"], row["share"]), (results.reference, row["reference_share"])]
        yield Finding(
            kind=UNDERREPRESENTED.name,
            severity=UNDERREPRESENTED.grade(row["gap"], row["gap_low"]),
            title=f"The training data has little of {_group(row)}, and the model is worse there",
            subject=row["subgroup"] or row["class"],
            summary=(
                f"{_describe_shares(row)} The model gets {row['accuracy']:.1%} of those right, "
                f"against {row['others_accuracy']:.1%} of {others}."
            ),
            effect=Effect("gap in accuracy", row["gap"], row["gap_low"], row["gap_high"]),
            chart=Chart(f"share of {_group(row)}", bars),
            evidence=[errors],
            next_step="Train on more such samples, or give those that there are more weight.",
            dataset=results.reference,
        )


def section(results: Results) -> Section | None:
    rows = results.table("training_mix")
    if rows.empty:
        return None
    verdicts = [_describe_shares(row) for _, row in _scarce_groups(results).iterrows()]
    columns: dict[str, str | Cell] = {
        "Class or subgroup": _group,
        "Samples": "n",
        "Share of the training data": shown("share", percent),
        "Of the reference": shown("reference_share", percent),
        "Scarce": shown("scarce", yes_no),
    }
    listed = table("training_mix.csv", rows, columns)
    return Section(
        "The training data's mix",
        verdicts
        or ["No class or subgroup is far rarer in the training data than in the reference."],
        [Block("What was the model trained on?", [], table=listed)],
    )
