"""Sums up the runs: how often a bias is named, and how many operations that takes."""

from pathlib import Path

import pandas as pd

from faultline.auditing.tables import write_result
from studies.common.results import read_rows, write_summary, write_verdicts
from studies.config import FIXED_WORKERS


def biases_table(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs.query("table == 'biases'")
    groups = runs.groupby(["strength", "feature", "simulated_workers"], sort=False)
    return groups.agg(
        runs=("seed", "size"),
        correct=("correct", "sum"),
        accused=("accused", "sum"),
        misled_accuracy=("misled_accuracy", "mean"),
        operations=("operations", "mean"),
    ).reset_index()


def operations_table(runs: pd.DataFrame) -> pd.DataFrame:
    """`saved` is against five answers an item, with the same workers and order."""
    runs = runs.query("table == 'operations'")
    groups = runs.groupby(["simulated_workers", "order", "start"], sort=False)
    table = groups.agg(
        runs=("seed", "size"),
        correct=("correct", "sum"),
        needed=("needed", "mean"),
        operations=("operations", "mean"),
        operations_sd=("operations", "std"),
        cost=("cost", "mean"),
    ).reset_index()
    fixed = table["operations"].where(table["start"] == FIXED_WORKERS)
    baseline = fixed.groupby([table["simulated_workers"], table["order"]]).transform("max")
    return table.assign(saved=1 - table["operations"] / baseline)


def _verdicts(biases: pd.DataFrame, operations: pd.DataFrame) -> list[str]:
    strengths = biases["strength"].replace("unused", "control")
    totals = biases.groupby(strengths).sum(numeric_only=True)

    def count(column: str, strength: str) -> str:
        return f"{totals[column][strength]} of {totals['runs'][strength]}"

    sentences = [
        f"With simulated workers, {count('correct', 'strong')} strong biases are named.",
        f"With simulated workers, {count('correct', 'weak')} weak biases are named.",
        f"{count('accused', 'control')} controls are accused.",
        f"{count('accused', 'confounded')} sound models are accused where a colour goes with the "
        "class in the audited data.",
    ]
    for workers, rows in operations.groupby("simulated_workers", sort=False):
        first = rows.iloc[0]
        fixed = rows[rows["start"] == FIXED_WORKERS].iloc[0]
        sentences.append(
            f"With {workers} simulated workers, starting with {first['start']:g} saves "
            f"{first['saved']:.0%} of the operations, and {first['correct']} of {first['runs']} "
            f"reports are correct, against {fixed['correct']} with five answers an item."
        )
    return sentences


def score_evaluation(
    runs: list[Path], table: Path, biases: list[Path], operations: list[Path], verdicts: Path
) -> None:
    all_runs = read_rows(runs)
    by_bias = biases_table(all_runs)
    by_setting = operations_table(all_runs)
    write_result(all_runs, table)
    write_summary(by_bias, biases)
    write_summary(by_setting, operations)
    write_verdicts(_verdicts(by_bias, by_setting), verdicts)
