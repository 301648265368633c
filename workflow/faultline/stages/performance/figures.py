"""The figure of performance."""

import pandas as pd
from matplotlib.figure import Figure

from faultline.core.plotting import (
    BLUE,
    MOST_ROWS,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    panels,
    say,
    short,
)

_METRICS = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}


def performance_figure(table: pd.DataFrame) -> Figure:
    table = table[table["n"] > 0]
    title = "Performance by dataset and subgroup, with 95 % intervals"
    if len(table) > MOST_ROWS:
        title += f" (the whole sets and the clearest low scores: {MOST_ROWS} of {len(table)} rows)"
        order = table["accuracy_high"].where(table["subgroup"] != "all", -1)
        table = table.loc[sorted(order.nsmallest(MOST_ROWS).index)]
    table = table.reset_index(drop=True)
    figure = new_figure(title, 9.5, 1.7 + 0.2 * len(table))
    if table.empty:
        say(figure.add_subplot(), "No dataset has labels.")
        return figure
    whole = table["subgroup"] == "all"
    names = table["dataset"] + (", " + table["subgroup"]).where(~whole, "")
    labels = [f"{short(name)}  (n = {n:,})" for name, n in zip(names, table["n"], strict=True)]
    for axes, metric in zip(panels(figure, 1, 3, sharey=True)[0], _METRICS, strict=True):
        for rows, label, colour, marker in (
            (table[whole], "whole dataset", BLUE, "s"),
            (table[~whole], "subgroup", ORANGE, "o"),
        ):
            if len(rows):
                axes.hlines(rows.index, rows[f"{metric}_low"], rows[f"{metric}_high"], colour)
                axes.plot(rows[metric], rows.index, marker, color=colour, label=label)
        label_rows(axes, labels)
        axes.set(xlabel=_METRICS[metric], xlim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter("{x:.1f}")
    axes.set_xlabel("AUC (needs two classes)")
    legend_below(figure)
    return figure
