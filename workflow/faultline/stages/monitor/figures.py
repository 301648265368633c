"""The figure of each candidate's accuracy over time."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import PercentFormatter

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_SHADES = {
    "harmed": (plotting.RED, "Harmed"),
    "shifted": (plotting.YELLOW, "Shifted, with no clear harm"),
    "undecided": (plotting.GREY, "Too few to tell"),
}
_MAX_CANDIDATES = 6


def _draw_timeline(axes: Axes, rows: pd.DataFrame) -> None:
    has_dates = not rows["start"].iloc[0].startswith("row")
    starts = rows["start"].to_numpy("M8[D]") if has_dates else rows["first_row"].to_numpy()
    steps = np.diff(starts)
    width = steps.min() if len(steps) else np.ones((), steps.dtype)
    # Months differ in length, so a window reaches the next unless a gap lies between.
    ends = starts + np.append(np.where(2 * steps < 3 * width, steps, width), width)
    for state, (colour, label) in _SHADES.items():
        for start, end in np.column_stack([starts, ends])[rows["state"] == state]:
            axes.axvspan(start, end, color=colour, alpha=0.3, linewidth=0, label=label)
    middles = starts + width // 2
    harmed_recall = rows["value"].where((rows["state"] == "harmed") & (rows["class"] != ""))
    for values, style, colour, label in (
        (rows["estimate"], ".--", plotting.INK, "Accuracy, estimated without labels"),
        (rows["accuracy"], "o-", plotting.BLUE, "Accuracy, by the labels"),
        (harmed_recall, "v", plotting.RED, "Recall of the class that is harmed most"),
    ):
        if values.notna().any():
            axes.plot(middles, values, style, color=colour, label=label, markersize=4, linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(axes.xaxis.get_major_locator()) if has_dates else "row {x:,.0f}"
    )
    axes.set_ylim(min(axes.get_ylim()[0], 0.5), 1.02)


def plot_timeline(table: TableFile, figure: list[Path]) -> None:
    candidates = list(table.read().groupby("candidate", sort=False))[:_MAX_CANDIDATES]
    n_panels = max(len(candidates), 1)
    chart = plotting.new_figure("How has the model done over time?", 8, 1 + 2.2 * n_panels)
    panels = plotting.panels(chart, n_panels, 1)[:, 0]
    for axes, (name, rows) in zip(panels, candidates, strict=False):
        axes.set_title(plotting.shorten(name))
        _draw_timeline(axes, rows)
    if not candidates:
        plotting.show_message(panels[0], "No row has a date.")
    plotting.legend_below(chart, 2)
    plotting.save(chart, figure)
