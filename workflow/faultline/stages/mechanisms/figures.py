"""The figure of verdicts."""

import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MAX_ROWS,
    PURPLE,
    RED,
    SKY,
    label_rows,
    legend_below,
    new_figure,
    shorten,
    show_message,
)

_STYLES = {
    "unexpected": (RED, "X"),
    "unused": (GREY, "X"),
    "missing": (PURPLE, "v"),
    "undecided": ("#777777", "."),
    "coarser": (SKY, "s"),
    "finer": (GREEN, "D"),
    "matched": (BLUE, "o"),
}


def comparison_figure(table: pd.DataFrame) -> Figure:
    title = "Mechanisms and their verdicts" + ", from simulated workers" * bool(
        table["simulated"].any()
    )
    if len(table) > MAX_ROWS:
        title += f" (the strongest of each verdict: {MAX_ROWS} of {len(table)})"
        turn = table.groupby(["class", "verdict"]).cumcount()
        table = table.loc[sorted(turn.nsmallest(MAX_ROWS).index)]
    table = (
        table.dropna(subset="typicality").sort_values("class", kind="stable").reset_index(drop=True)
    )
    figure = new_figure(title, 8.5, 1.6 + 0.22 * len(table))
    axes = figure.add_subplot()
    if table.empty:
        show_message(axes, "Nothing to compare until images are annotated.")
        return figure
    for verdict, (colour, marker) in _STYLES.items():
        if len(rows := table[table["verdict"] == verdict]):
            axes.hlines(rows.index, rows["typicality_low"], rows["typicality_high"], colour)
            axes.plot(
                rows["typicality"], rows.index, marker, color=colour, label=verdict, markersize=7
            )
    label_rows(
        axes,
        [
            f"{shorten(m, 40)} → {shorten(c, 22)}"
            for m, c in zip(table["mechanism"], table["class"], strict=True)
        ],
    )
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:.1f}")
    axes.set_xlabel("Typicality (signed phi), with its 95 % interval")
    legend_below(figure, 6)
    return figure
