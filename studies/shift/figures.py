"""The tests' rates, the two energy distances against each other, and the ablation."""

import math
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    INK,
    ORANGE,
    dots_with_intervals,
    label_rows,
    legend_below,
    log_scale,
    new_figure,
    panels,
    save,
    shorten,
    show_message,
)
from studies.common.results import read_summary

# The offset within a row, and the colour.
_STYLES = {"permutation": (-0.15, BLUE), "published": (0.15, ORANGE)}


def rates_figure(table: pd.DataFrame) -> Figure:
    table = table[(table["data"] == "all") | ~table["halves"]]
    names = (table["data"].astype(str) + ": " + table["candidate"]).map(shorten)
    table = table.assign(name=names.where(~table["halves"], "No shift: halves of each reference"))
    tests = list(table["test"].unique())
    distances = list(table["distance"].unique())

    height = 1.4 + len(tests) * (0.5 + 0.24 * table["name"].nunique())
    figure = new_figure("Trials called shifted, with 95 % intervals", 10, height)
    grid = panels(figure, len(tests), len(distances), sharex=True, sharey=True)
    for (test, distance), of_panel in table.groupby(["test", "distance"], sort=False):
        axes = grid[tests.index(test), distances.index(distance)]
        for calibration, (offset, colour) in _STYLES.items():
            rows = of_panel[of_panel["calibration"] == calibration]
            dots_with_intervals(axes, rows[["share", "low", "high"]], offset, colour, calibration)
        label_rows(axes, list(rows["name"]))
        axes.set(title=f"{test} test, {distance}", xlim=(-0.04, 1.04))
    legend_below(figure)
    return figure


def scatter_figure(table: pd.DataFrame) -> Figure:
    by_data = list(table.dropna().groupby("data", sort=False))
    n_columns = max(1, min(len(by_data), 3))
    n_rows = max(1, math.ceil(len(by_data) / n_columns))
    title = "Energy against local energy, for pairs of subsamples"
    figure = new_figure(title, max(5, 3.2 * n_columns), 0.6 + 2.7 * n_rows)
    grid = panels(figure, n_rows, n_columns).ravel()
    for axes in grid[len(by_data) :]:
        show_message(axes, "" if by_data else "This needs the subsample test with both distances.")
    for axes, (data, of_data) in zip(grid, by_data, strict=False):
        for colour, (name, rows) in zip(cycle(COLOURS), of_data.groupby("candidate", sort=False)):
            is_reference = name == rows["reference"].iloc[0]
            label = "the reference itself" if is_reference else shorten(name, 26)
            axes.scatter(rows["energy"], rows["local_energy"], 9, colour, label=label)
        axes.set(title=shorten(str(data), 36), xlabel="Energy", ylabel="Local energy")
        axes.legend(fontsize=7, frameon=True)
    return figure


def ablation_figure(table: pd.DataFrame) -> Figure:
    distances = list(table["distance"].unique())
    title = "Runs that detect reweighted classes, out of 20 for each Dirichlet draw"
    figure = new_figure(title, 11, 1 + 2.6 * len(distances))
    grid = panels(figure, len(distances), 3, sharex=True, sharey=True)
    for (distance, calibration), of_panel in table.groupby(["distance", "calibration"]):
        axes = grid[distances.index(distance), list(_STYLES).index(calibration)]
        for colour, (size, rows) in zip(COLOURS, of_panel.groupby("subsample"), strict=False):
            label = f"subsamples of {size}"
            axes.scatter(rows["raw_energy"], rows["detected"], 10, colour, label=label)
        log_scale(axes, "x")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=f"{distance}, {calibration}", ylim=(-0.04, 1.04))
    for axes, (_, rows) in zip(grid[:, 2], table.groupby("distance", sort=False), strict=True):
        axes.scatter(rows["raw_energy"], rows["accuracy"], 10, INK)
        axes.set_title("the model's accuracy on each draw")
    for axes in grid[-1]:
        axes.set_xlabel("Unstandardised energy distance")
    legend_below(figure)
    return figure


def plot_shift_paper(
    rates_table: Path, scatter_table: Path, rates: list[Path], scatter: list[Path]
) -> None:
    save(rates_figure(read_summary(rates_table)), rates)
    save(scatter_figure(read_summary(scatter_table)), scatter)


def plot_ablation(table: Path, figure: list[Path]) -> None:
    save(ablation_figure(read_summary(table)), figure)
