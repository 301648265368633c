"""The figure of balanced accuracy before and after the repair."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    GREY,
    MAX_ROWS,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    save,
    shorten,
    show_message,
)
from faultline.auditing.tables import TableFile


def plot_repair(targets: TableFile, results: TableFile, figure: list[Path]) -> None:
    save(changes_figure(targets.read(), results.read()), figure)


def changes_figure(targets: pd.DataFrame, results: pd.DataFrame) -> Figure:
    """A line for each dataset, and then for each subgroup or slice that was a target."""
    datasets = results.query("metric == 'balanced_accuracy'").assign(subject="")
    subsets = targets.query("subject != '' and metric in ('accuracy', 'balanced_accuracy')")
    rows = [*datasets.itertuples(), *subsets.itertuples()][:MAX_ROWS]
    figure = new_figure("What does the repair change?", 7, 1.5 + 0.32 * max(len(rows), 2))
    axes = figure.subplots()
    if not rows:
        show_message(axes, "No repair was verified.")
        return figure

    y = range(len(rows))
    before = [row.before for row in rows]
    after = [row.after for row in rows]
    axes.hlines(y, before, after, GREY, linewidth=2)
    axes.plot(before, y, "o", color=ORANGE, label="The audited model")
    axes.plot(after, y, "D", color=BLUE, label="With the repair", markersize=5)
    names = [f"{row.subject} in {row.dataset}" if row.subject else row.dataset for row in rows]
    label_rows(axes, [shorten(name) for name in names])
    axes.set_xlabel("Balanced accuracy, on ids that the repair was not fitted on")
    legend_below(figure)
    return figure
