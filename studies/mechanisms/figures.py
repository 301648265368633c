"""The correct reports for each planted bias, and the operations that each setting buys."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    panels,
    save,
)
from studies.common.results import read_summary


def _correct_counts(rows: pd.DataFrame) -> list[str]:
    return [f"{row.correct}/{row.runs}" for row in rows.itertuples()]


def biases_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure("Planted biases and clean controls, audited by simulated workers", 9.5, 4.8)
    left, right = panels(figure, 1, 2, sharey=True)[0]
    table = pd.concat(rows for _, rows in table.groupby("strength", sort=False))
    for offset, colour, workers in ((-0.2, BLUE, "perfect"), (0.2, ORANGE, "fallible")):
        rows = table[table["simulated_workers"] == workers]
        positions = np.arange(len(rows))
        shares = rows["correct"] / rows["runs"]
        bars = left.barh(positions + offset, shares, 0.38, color=colour, label=f"{workers} workers")
        left.bar_label(bars, [f" {count}" for count in _correct_counts(rows)], fontsize=8)
    # Both kinds of worker audit the same models, so either's rows will do.
    bars = right.barh(positions, rows["misled_accuracy"], 0.6, color=GREY)
    right.bar_label(bars, fmt=" {:.0%}", fontsize=8)
    for axes in (left, right):
        label_rows(axes, list(rows["strength"] + ": " + rows["feature"]))
        axes.set(xlim=(0, 1.1), xticks=np.linspace(0, 1, 5))
    left.set_xlabel("Correct reports: the bias is named, or the control is not accused")
    right.set_xlabel("The model's accuracy where the feature misleads")
    legend_below(figure)
    return figure


def operations_figure(table: pd.DataFrame) -> Figure:
    title = "Operations bought from simulated workers: mean and sd, with the correct reports above"
    figure = new_figure(title, 9.5, 4.2)
    grid = panels(figure, 1, 2, sharey=True)[0]
    by_workers = table.groupby("simulated_workers", sort=False)
    for axes, (workers, of_workers) in zip(grid, by_workers, strict=True):
        by_order = list(of_workers.groupby("order", sort=False))
        width = 0.8 / len(by_order)
        for index, (order, rows) in enumerate(by_order):
            bars = axes.bar(
                np.arange(len(rows)) + (index + 0.5) * width - 0.4,
                rows["operations"],
                width,
                yerr=rows["operations_sd"].fillna(0),
                color=COLOURS[index % len(COLOURS)],
                label=f"order: {order}",
            )
            axes.bar_label(bars, _correct_counts(rows), fontsize=6.5)
        starts = [f"{start:g}" for start in rows["start"][:-1]]
        axes.set_xticks(range(len(rows)), [*starts, "always 5"])
        axes.set(title=f"{workers} workers", xlabel="Answers an item at the start")
        axes.grid(axis="x", visible=False)
    grid[0].set_ylabel("Operations until the run stops")
    legend_below(figure)
    return figure


def plot_evaluation(
    biases_table: Path, operations_table: Path, biases: list[Path], operations: list[Path]
) -> None:
    save(biases_figure(read_summary(biases_table)), biases)
    save(operations_figure(read_summary(operations_table)), operations)
