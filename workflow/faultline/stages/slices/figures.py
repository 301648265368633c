"""Each slice's accuracy, beside that of the rest of its classes."""

import textwrap
from pathlib import Path

import numpy as np

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_MAX_SHOWN = 15


def plot_slices(table: TableFile, figure: list[Path]) -> None:
    slices = table.read().head(_MAX_SHOWN)
    canvas = plotting.new_figure(
        "On which groups of samples is the model worse?",
        width=8.5,
        height=1.5 + 0.55 * max(len(slices), 1),
    )
    axes = canvas.subplots()
    if slices.empty:
        plotting.show_message(axes, "No weak slice was confirmed.")
    else:
        y = np.arange(len(slices))
        inside = slices["accuracy"]
        outside = slices["others_accuracy"]
        axes.hlines(y, inside, outside, plotting.GREY)
        axes.plot(inside, y, "o", color=plotting.RED, label="The slice")
        axes.plot(outside, y, "s", color=plotting.BLUE, label="The rest of its classes")
        labels = [
            f"{row.slice}. {row.dataset}, {row.n:,} samples: {row.description}"
            for row in slices.itertuples()
        ]
        plotting.label_rows(axes, [textwrap.fill(label, 64, max_lines=3) for label in labels])
        axes.set(xlim=(-0.03, 1.03), xlabel="Accuracy")
        plotting.legend_below(canvas)
    plotting.save(canvas, figure)
