"""The finding on a dataset where the audited model is clearly worse than the other."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import SEVERITIES, Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.comparison.wording import amount, settings, where

_NAMED = 4


def _loss(row: pd.Series) -> Effect:
    return Effect(
        f"loss in {row['measure'].replace('_', ' ')}",
        *-row[["difference", "difference_high", "difference_low"]],
    )


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    rows, compare = results.table("comparison"), settings(results)
    if unlabelled := [
        name for name in results.record["samples"] if name not in set(rows["dataset"])
    ]:
        yield NotChecked(
            f"Comparison with {compare.model} on {', '.join(unlabelled)}: it needs labels."
        )
    for dataset, own in rows.query("verdict == 'worse'").groupby("dataset", sort=False):
        grades = [grading.regression(_loss(row), compare.margin) for _, row in own.iterrows()]
        row = (own := _most_telling(own.assign(rank=list(map(SEVERITIES.index, grades))))).iloc[0]
        others = [where(one) for _, one in own.iloc[1:].iterrows()]
        subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
        yield Finding(
            kind="regression",
            severity=grading.worst(grades),
            title=f"The {where(row)} is lower than that of {compare.model} in {dataset}",
            subject=subgroup or row["class"] or dataset,
            summary=f"On {dataset}, the {where(row)} is {amount(row, 'value')}, and "
            f"{compare.model} reaches {amount(row, 'compare_value')} on the same samples: a loss "
            f"of {_loss(row).in_points()}."
            + f" It is also worse in {joined(others, _NAMED)}."
            * bool(others),
            effect=_loss(row),
            chart=Chart(
                where(row),
                [("this model", row["value"]), (compare.model, row["compare_value"])],
                row["metric"] != "auc",
            ),
            evidence=[
                evidence(
                    "See the samples that it broke",
                    "comparison_samples.csv",
                    "images",
                    dataset=dataset,
                    subgroup=subgroup,
                    outcome="wrong",
                    rival="right",
                ),
                evidence("See both models", "comparison.csv", "compare", dataset=dataset),
            ],
            next_step=f"Keep {compare.model} there, unless gains elsewhere are worth this loss.",
            dataset=dataset,
        )


def _most_telling(rows: pd.DataFrame) -> pd.DataFrame:
    """Of the most severe: a loss in one class or subgroup alone, or else the widest."""
    worst = rows[rows["rank"] == rows["rank"].min()]
    classes, parts = worst.query("`class` != ''"), worst.query("subgroup != 'all'")
    attributes = parts["subgroup"].drop_duplicates().map(lambda name: name.partition("=")[0])
    # A fault of one subgroup shows in the whole too, but then far more strongly in that subgroup.
    most = worst.groupby("subgroup")["difference_high"].min()
    alone = parts["subgroup"][attributes.index[~attributes.duplicated(keep=False)]]
    narrow = set(alone[most[alone].to_numpy() < 1.5 * most.get("all", 0)])
    order = {
        "wide": ~rows["subgroup"].isin(narrow or {"all"}),
        "shared": (rows["class"] == "") == (classes["class"].nunique() == 1),
        "area": rows["metric"] == "auc",
    }
    return rows.assign(**order).sort_values(["rank", *order, "difference_high"], kind="stable")
