"""The figures of the two evaluations."""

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
)


def biases_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure("Planted biases and clean controls, audited by simulated workers", 9.5, 4.8)
    left, right = panels(figure, 1, 2, sharey=True)[0]
    table = table.sort_values(
        "strength", key=lambda s: s.map(list(s.unique()).index), kind="stable"
    )
    for offset, colour, name in ((-0.2, BLUE, "perfect"), (0.2, ORANGE, "fallible")):
        own = table[table["simulated_workers"] == name]
        places = np.arange(len(own))
        bars = left.barh(
            places + offset,
            own["correct"] / own["runs"],
            0.38,
            color=colour,
            label=f"{name} workers",
        )
        left.bar_label(bars, [f" {row.correct}/{row.runs}" for row in own.itertuples()], fontsize=8)
    right.bar_label(
        right.barh(places, own["misled_accuracy"], 0.6, color=GREY), fmt=" {:.0%}", fontsize=8
    )
    for axes in (left, right):
        label_rows(axes, list(own["strength"] + ": " + own["feature"]))
        axes.set(xlim=(0, 1.1), xticks=np.linspace(0, 1, 5))
    left.set_xlabel("Correct reports: the bias is named, or the control is not accused")
    right.set_xlabel("The model's accuracy where the feature misleads")
    legend_below(figure)
    return figure


def operations_figure(table: pd.DataFrame) -> Figure:
    title = "Operations bought from simulated workers: mean and sd, with the correct reports above"
    figure = new_figure(title, 9.5, 4.2)
    grid = panels(figure, 1, 2, sharey=True)[0]
    for axes, (name, own) in zip(grid, table.groupby("simulated_workers", sort=False), strict=True):
        orders = list(own.groupby("order", sort=False))
        width = 0.8 / len(orders)
        for index, (order, rows) in enumerate(orders):
            places = np.arange(len(rows)) + (index + 0.5) * width - 0.4
            style = {"color": COLOURS[index % len(COLOURS)], "label": f"order: {order}"}
            bars = axes.bar(
                places, rows["operations"], width, yerr=rows["operations_sd"].fillna(0), **style
            )
            axes.bar_label(bars, [f"{r.correct}/{r.runs}" for r in rows.itertuples()], fontsize=6.5)
        axes.set_xticks(range(len(rows)), [*(f"{s:g}" for s in rows["start"][:-1]), "always 5"])
        axes.set(title=f"{name} workers", xlabel="Answers an item at the start")
        axes.grid(axis="x", visible=False)
    grid[0].set_ylabel("Operations until the run stops")
    legend_below(figure)
    return figure
