"""The figures of the shift paper's experiments."""

import math
from itertools import cycle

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
    shorten,
    show_message,
)

_CALIBRATIONS = {"permutation": (-0.15, BLUE), "published": (0.15, ORANGE)}


def rates_figure(table: pd.DataFrame) -> Figure:
    table = table[(table["data"] == "all") | ~table["halves"]]
    names = (table["data"].astype(str) + ": " + table["candidate"]).map(shorten)
    table = table.assign(name=names.where(~table["halves"], "No shift: halves of each reference"))
    tests, distances = (list(table[key].unique()) for key in ("test", "distance"))
    height = 1.4 + len(tests) * (0.5 + 0.24 * table["name"].nunique())
    figure = new_figure("Trials called shifted, with 95 % intervals", 10, height)
    grid = panels(figure, len(tests), len(distances), sharex=True, sharey=True)
    for (test, distance), whole in table.groupby(["test", "distance"], sort=False):
        axes = grid[tests.index(test), distances.index(distance)]
        for name, (offset, colour) in _CALIBRATIONS.items():
            own = whole[whole["calibration"] == name]
            dots_with_intervals(axes, own[["share", "low", "high"]], offset, colour, name)
        label_rows(axes, list(own["name"]))
        axes.set(title=f"{test} test, {distance}", xlim=(-0.04, 1.04))
    legend_below(figure)
    return figure


def scatter_figure(table: pd.DataFrame) -> Figure:
    parts = list(table.dropna().groupby("data", sort=False))
    columns = max(1, min(len(parts), 3))
    rows = max(1, math.ceil(len(parts) / columns))
    title = "Energy against local energy, for pairs of subsamples"
    figure = new_figure(title, max(5, 3.2 * columns), 0.6 + 2.7 * rows)
    grid = panels(figure, rows, columns).ravel()
    for axes in grid[len(parts) :]:
        show_message(axes, "" if parts else "This needs the subsample test with both distances.")
    for axes, (data, whole) in zip(grid, parts, strict=False):
        for colour, (name, own) in zip(cycle(COLOURS), whole.groupby("candidate", sort=False)):
            label = (
                "the reference itself" if name == own["reference"].iloc[0] else shorten(name, 26)
            )
            axes.scatter(own["energy"], own["local_energy"], 9, colour, label=label)
        axes.set(title=shorten(str(data), 36), xlabel="Energy", ylabel="Local energy")
        axes.legend(fontsize=7, frameon=True)
    return figure


def ablation_figure(table: pd.DataFrame) -> Figure:
    distances = list(table["distance"].unique())
    title = "Runs that detect reweighted classes, out of 20 for each Dirichlet draw"
    figure = new_figure(title, 11, 1 + 2.6 * len(distances))
    grid = panels(figure, len(distances), 3, sharex=True, sharey=True)
    for (distance, calibration), whole in table.groupby(["distance", "calibration"]):
        axes = grid[distances.index(distance), list(_CALIBRATIONS).index(calibration)]
        for colour, (size, own) in zip(COLOURS, whole.groupby("subsample"), strict=False):
            axes.scatter(
                own["raw_energy"], own["detected"], 10, colour, label=f"subsamples of {size}"
            )
        log_scale(axes, "x")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=f"{distance}, {calibration}", ylim=(-0.04, 1.04))
    for axes, (_, own) in zip(grid[:, 2], table.groupby("distance", sort=False), strict=True):
        axes.scatter(own["raw_energy"], own["accuracy"], 10, INK)
        axes.set_title("the model's accuracy on each draw")
    for axes in grid[-1]:
        axes.set_xlabel("Unstandardised energy distance")
    legend_below(figure)
    return figure
