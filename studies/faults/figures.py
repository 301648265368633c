"""How many planted faults are named, and how far off the estimates of accuracy are."""

from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    dots_with_intervals,
    label_rows,
    legend_below,
    new_figure,
    panels,
    save,
)
from studies.common.figures import show_percentages
from studies.common.results import read_summary


def recall_figure(recall: pd.DataFrame) -> Figure:
    figure = new_figure("Planted faults named in a high or medium finding", 8, 5)
    axes = panels(figure, 1, 1)[0, 0]
    totals = recall.query("strength == 'all'")
    intervals = totals[["share", "low", "high"]]
    dots_with_intervals(axes, intervals, 0.2, BLUE, "all, with 95 % interval")

    faults = list(totals["fault"])
    by_strength = recall.query("strength != 'all'").groupby("strength", sort=False)
    for index, (strength, rows) in enumerate(by_strength):
        positions = rows["fault"].map(faults.index) - 0.32 + 0.15 * index
        axes.scatter(rows["share"], positions, 16, COLOURS[index + 1], "s", label=strength)

    names = totals["fault"].str.replace("_", " ").replace("control", "controls accused")
    counts = zip(names, totals["flagged"], totals["audits"], strict=True)
    label_rows(axes, [f"{name}: {flagged} of {total}" for name, flagged, total in counts])
    axes.set(xlim=(-0.02, 1.02), xlabel="Share of audits")
    legend_below(figure)
    return figure


def estimates_figure(audits: pd.DataFrame) -> Figure:
    figure = new_figure("Two guesses at each candidate's accuracy, made without its labels", 8, 4.6)
    titles = {"estimate": "Thresholded confidence", "mean_confidence": "Mean confidence"}
    grid = panels(figure, 1, 2, sharex=True, sharey=True)[0]
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        axes.axline((1, 1), slope=1, color=GREY, zorder=1)
        for colour, (fault, rows) in zip(cycle(COLOURS), audits.groupby("fault", sort=False)):
            axes.scatter(rows["accuracy"], rows[column], 14, colour, label=fault.replace("_", " "))
        axes.set(title=title, xlabel="True accuracy")
        show_percentages(axes)
    grid[0].set_ylabel("Guess")
    legend_below(figure)
    return figure


def plot_faults(
    recall_table: Path, audits_table: Path, recall: list[Path], estimates: list[Path]
) -> None:
    save(recall_figure(read_summary(recall_table)), recall)
    save(estimates_figure(read_summary(audits_table)), estimates)
