"""Forest plots of the measures."""

import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    MAX_ROWS,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    panels,
    shorten,
    show_message,
)

_OVERALL = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}


def performance_figure(table: pd.DataFrame) -> Figure:
    return _forest(
        table[table["n"] > 0], ["dataset"], _OVERALL, "Performance by dataset and subgroup"
    )


def classes_figure(table: pd.DataFrame, positives: list[str]) -> Figure:
    """`positives` has the positive class of each yes-or-no task."""
    metrics = {
        "recall": "Sensitivity" if positives else "Recall",
        "specificity": "Specificity",
        "precision": "Precision",
    }
    table = table[
        table["class"].isin(positives) & (table["labelled"] > 0) if positives else table["n"] > 0
    ]
    table = table.copy()  # with one side only, precision is 0 or 1 whatever the model does
    table.loc[
        (table["n"] == 0) | (table["n"] == table["labelled"]), "precision":"precision_high"
    ] = None
    if len(positives) == 1:
        return _forest(
            table,
            ["dataset"],
            metrics,
            f"Finding “{shorten(positives[0])}”, by dataset and subgroup",
        )
    return _forest(
        table, ["dataset", "class"], metrics, "Each class against the rest, by dataset and subgroup"
    )


def _forest(table: pd.DataFrame, keys: list[str], metrics: dict[str, str], title: str) -> Figure:
    title += ", with 95 % intervals"
    if len(table) > MAX_ROWS:
        title += (
            f" (whole sets first, then the clearest low scores: {MAX_ROWS} of {len(table)} rows)"
        )
        order = table[f"{next(iter(metrics))}_high"].fillna(1) - 2 * (table["subgroup"] == "all")
        table = table.loc[sorted(order.nsmallest(MAX_ROWS).index)]
    table = table.reset_index(drop=True)
    figure = new_figure(title, 9.5, 1.7 + 0.2 * len(table))
    if table.empty:
        show_message(figure.add_subplot(), "No dataset has labels.")
        return figure
    whole = table["subgroup"] == "all"
    names = table[keys].agg(", ".join, axis=1) + (", " + table["subgroup"]).where(~whole, "")
    sizes = table["n"].map("{:,}".format) + (
        table["labelled"].map(" of {:,}".format) if "labelled" in table else ""
    )
    labels = [f"{shorten(name)}  (n = {n})" for name, n in zip(names, sizes, strict=True)]
    for axes, metric in zip(panels(figure, 1, 3, sharey=True)[0], metrics, strict=True):
        for rows, label, colour, marker in (
            (table[whole], "whole dataset", BLUE, "s"),
            (table[~whole], "subgroup", ORANGE, "o"),
        ):
            if len(rows):
                axes.hlines(rows.index, rows[f"{metric}_low"], rows[f"{metric}_high"], colour)
                axes.plot(rows[metric], rows.index, marker, color=colour, label=label)
        label_rows(axes, labels)
        axes.set(
            xlabel=metrics[metric] + " (not defined here)" * bool(table[metric].isna().all()),
            xlim=(-0.03, 1.03),
        )
        if metric == "auc":
            axes.xaxis.set_major_formatter("{x:.2f}")
    legend_below(figure)
    return figure
