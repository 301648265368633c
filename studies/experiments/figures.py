"""The figures of the decision-region experiment and the planted-fault benchmark."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    dots_with_intervals,
    label_rows,
    legend_below,
    new_figure,
    panels,
)


def _in_percent(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def recall_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure("Planted faults named in a high or medium finding", 8, 5)
    axes, whole = panels(figure, 1, 1)[0, 0], table.query("strength == 'all'")
    faults = list(whole["fault"])
    dots_with_intervals(axes, whole[["share", "low", "high"]], 0.2, BLUE, "all, with 95 % interval")
    parts = table.query("strength != 'all'").groupby("strength", sort=False)
    for index, (strength, own) in enumerate(parts):
        places = own["fault"].map(faults.index) - 0.32 + 0.15 * index
        axes.scatter(own["share"], places, 16, COLOURS[index + 1], "s", label=strength)
    names = whole["fault"].str.replace("_", " ").replace("control", "controls accused")
    counts = zip(names, whole["flagged"], whole["audits"], strict=True)
    label_rows(axes, [f"{name}: {flagged} of {count}" for name, flagged, count in counts])
    axes.set(xlim=(-0.02, 1.02), xlabel="Share of audits")
    legend_below(figure)
    return figure


def estimates_figure(audits: pd.DataFrame) -> Figure:
    figure = new_figure("Two guesses at each candidate's accuracy, made without its labels", 8, 4.6)
    titles = {"estimate": "Thresholded confidence", "mean_confidence": "Mean confidence"}
    grid = panels(figure, 1, 2, sharex=True, sharey=True)[0]
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        axes.axline((1, 1), slope=1, color=GREY, zorder=1)
        for colour, (fault, own) in zip(cycle(COLOURS), audits.groupby("fault", sort=False)):
            axes.scatter(own["accuracy"], own[column], 14, colour, label=fault.replace("_", " "))
        axes.set(title=title, xlabel="True accuracy")
        _in_percent(axes)
    grid[0].set_ylabel("Guess")
    legend_below(figure)
    return figure


def cases_figure(cases: pd.DataFrame) -> Figure:
    parts = list(cases.groupby("data", sort=False))
    figure = new_figure("A class's share of the space, and of the predictions on new data", 9, 4.6)
    colours = dict(zip(cases["candidate"].unique(), COLOURS, strict=False))
    grid = panels(figure, 1, len(parts), sharey=True)[0]
    for axes, (data, whole) in zip(grid, parts, strict=True):
        axes.axhline(0.5, color=GREY, zorder=1)
        axes.axvline(0.5, color=GREY, zorder=1)
        for name, own in whole.groupby("candidate", sort=False):
            label = name.replace("_", " ")
            axes.scatter(own["share"], own["predicted_share"], 16, colours[name], label=label)
        axes.set(title=data, xlabel="Share of the decision space", ylim=(-0.03, 1.03))
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
        _in_percent(axes)
    grid[0].set_ylabel("Share of predictions, true classes weighed equally")
    legend_below(figure, 5)
    return figure


def agreement_figure(table: pd.DataFrame) -> Figure:
    title = "How often a class foretells the over-predicted one, with 95 % intervals"
    figure = new_figure(title, 8, 1.5 + 0.32 * len(table))
    axes = panels(figure, 1, 1)[0, 0]
    axes.axvline(0.5, color=GREY, linewidth=2, label="chance")
    dots_with_intervals(axes, table[["agreement", "low", "high"]], -0.15, BLUE, "preferred class")
    rival = "class over-predicted on the reference"
    dots_with_intervals(axes, table.filter(like="rival"), 0.15, ORANGE, rival)
    among = table["among"].replace("named", "clear preference").str.replace("_", " ")
    label_rows(axes, list(table["data"] + ": " + among + " (" + table["cases"].astype(str) + ")"))
    axes.set(xlim=(-0.02, 1.02), xticks=np.linspace(0, 1, 5), xlabel="Share of cases")
    legend_below(figure)
    return figure
