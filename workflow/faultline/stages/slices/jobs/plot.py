import textwrap
from pathlib import Path

import numpy as np

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_SHOWN = 15


def plot_slices(table: TableFile, figure: list[Path]) -> None:
    rows = table.read().head(_SHOWN)
    drawn = plotting.new_figure(
        "On which groups of samples is the model worse?", 8.5, 1.5 + 0.55 * max(len(rows), 1)
    )
    axes, places = drawn.subplots(), np.arange(len(rows))
    if rows.empty:
        plotting.show_message(axes, "No weak slice was confirmed.")
    else:
        axes.hlines(places, rows["accuracy"], rows["others_accuracy"], plotting.GREY)
        axes.plot(rows["accuracy"], places, "o", color=plotting.RED, label="The slice")
        axes.plot(
            rows["others_accuracy"],
            places,
            "s",
            color=plotting.BLUE,
            label="The rest of its classes",
        )
        labels = (
            f"{r.slice}. {r.dataset}, {r.n:,} samples: {r.description}" for r in rows.itertuples()
        )
        plotting.label_rows(axes, [textwrap.fill(one, 64, max_lines=3) for one in labels])
        axes.set(xlim=(-0.03, 1.03), xlabel="Accuracy")
        plotting.legend_below(drawn)
    plotting.save(drawn, figure)
