"""The evaluation's runs, summed up."""

import pandas as pd

from studies.simulation.evaluation import FIXED


def bias_summary(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.query("table == 'biases'").groupby(
        ["strength", "feature", "simulated_workers"], sort=False
    )
    return groups.agg(
        runs=("seed", "size"),
        correct=("correct", "sum"),
        accused=("accused", "sum"),
        misled_accuracy=("misled_accuracy", "mean"),
        operations=("operations", "mean"),
    ).reset_index()


def operations_summary(runs: pd.DataFrame) -> pd.DataFrame:
    """`saved` is against five answers an item, with the same workers and order."""
    keys = ["simulated_workers", "order"]
    table = (
        runs.query("table == 'operations'")
        .groupby([*keys, "start"], sort=False)
        .agg(
            runs=("seed", "size"),
            correct=("correct", "sum"),
            needed=("needed", "mean"),
            operations=("operations", "mean"),
            operations_sd=("operations", "std"),
            cost=("cost", "mean"),
        )
        .reset_index()
    )
    fixed = table["operations"].where(table["start"] == FIXED).groupby([table[k] for k in keys])
    return table.assign(saved=1 - table["operations"] / fixed.transform("max"))


def verdicts_of(biases: pd.DataFrame, operations: pd.DataFrame) -> list[str]:
    totals = (
        biases.replace({"strength": {"unused": "control"}})
        .groupby("strength")
        .sum(numeric_only=True)
    )
    sentences = [
        f"With simulated workers, {totals['correct'][kind]} of {totals['runs'][kind]} {kind} "
        "biases are named."
        for kind in ("strong", "weak")
    ]
    sentences.append(
        f"{totals['accused']['control']} of {totals['runs']['control']} controls are accused."
    )
    sentences.append(
        f"{totals['accused']['confounded']} of {totals['runs']['confounded']} sound models are "
        "accused where a colour goes with the class in the audited data."
    )
    for workers, own in operations.groupby("simulated_workers", sort=False):
        first, fixed = own.iloc[0], own[own["start"] == FIXED].iloc[0]
        sentences.append(
            f"With {workers} simulated workers, starting with {first['start']:g} saves "
            f"{first['saved']:.0%} of the operations, and {first['correct']} of {first['runs']} "
            f"reports are correct, against {fixed['correct']} with five answers an item."
        )
    return sentences
