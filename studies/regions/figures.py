"""A class's share of the decision space, against its share of the predictions on new data."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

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
    save,
)
from studies.common.figures import show_percentages
from studies.common.results import read_summary


def cases_figure(cases: pd.DataFrame) -> Figure:
    by_data = list(cases.groupby("data", sort=False))
    figure = new_figure("A class's share of the space, and of the predictions on new data", 9, 4.6)
    colours = dict(zip(cases["candidate"].unique(), cycle(COLOURS)))
    grid = panels(figure, 1, len(by_data), sharey=True)[0]
    for axes, (data, of_data) in zip(grid, by_data, strict=True):
        axes.axhline(0.5, color=GREY, zorder=1)
        axes.axvline(0.5, color=GREY, zorder=1)
        for name, rows in of_data.groupby("candidate", sort=False):
            label = name.replace("_", " ")
            axes.scatter(rows["share"], rows["predicted_share"], 16, colours[name], label=label)
        axes.set(title=data, xlabel="Share of the decision space", ylim=(-0.03, 1.03))
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
        show_percentages(axes)
    grid[0].set_ylabel("Share of predictions, true classes weighed equally")
    legend_below(figure, 5)
    return figure


def agreement_figure(table: pd.DataFrame) -> Figure:
    title = "How often a class foretells the over-predicted one, with 95 % intervals"
    figure = new_figure(title, 8, 1.5 + 0.32 * len(table))
    axes = panels(figure, 1, 1)[0, 0]
    axes.axvline(0.5, color=GREY, linewidth=2, label="chance")
    dots_with_intervals(axes, table[["agreement", "low", "high"]], -0.15, BLUE, "preferred class")
    baseline = table[["rival", "rival_low", "rival_high"]]
    dots_with_intervals(axes, baseline, 0.15, ORANGE, "class over-predicted on the reference")
    among = table["among"].replace("named", "clear preference").str.replace("_", " ")
    label_rows(axes, list(table["data"] + ": " + among + " (" + table["cases"].astype(str) + ")"))
    axes.set(xlim=(-0.02, 1.02), xticks=np.linspace(0, 1, 5), xlabel="Share of cases")
    legend_below(figure)
    return figure


def plot_preference(
    cases_table: Path, agreement_table: Path, cases: list[Path], agreement: list[Path]
) -> None:
    save(cases_figure(read_summary(cases_table)), cases)
    save(agreement_figure(read_summary(agreement_table)), agreement)
