"""How the labels' disagreement with the model grows as the model's confidence falls."""

import math
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_MAX_COLUMNS = 3
_MAX_PANELS = 9


def _draw_curve(axes: Axes, title: str, curve: pd.DataFrame, noise: pd.Series) -> None:
    ranks = curve["rank"]
    axes.fill_between(
        ranks, curve["disagreement_low"], curve["disagreement_high"], color=plotting.SKY, alpha=0.3
    )
    axes.plot(ranks, curve["disagreement"], color=plotting.BLUE, label="Labels that disagree")
    if noise["decided"]:
        label = "Estimated share of wrong labels"
        axes.axhline(noise["share"], color=plotting.RED, linestyle="--", label=label)
    axes.set_xticks([0.1, 0.9], ["surest", "least sure"])
    axes.set(title=plotting.shorten(title, 30), ylim=(-0.02, 1), xlim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def plot_disagreement(noise: TableFile, disagreement: TableFile, figure: list[Path]) -> None:
    noise_rates = noise.read().set_index(["dataset", "target"])
    curves = list(disagreement.read().groupby(["dataset", "target"], sort=False))[:_MAX_PANELS]
    n_panels = max(len(curves), 1)
    n_rows = math.ceil(n_panels / _MAX_COLUMNS)
    n_columns = min(n_panels, _MAX_COLUMNS)
    canvas = plotting.new_figure(
        "Do the labels disagree with the model even where it is surest?",
        width=max(2.8 * n_columns, 5.5),
        height=1 + 2.2 * n_rows,
    )
    panels = plotting.panels(canvas, n_rows, n_columns, sharey=True).ravel()
    for axes, ((dataset, target), curve) in zip(panels, curves, strict=False):
        title = f"{dataset}, {target}" if target else dataset
        _draw_curve(axes, title, curve, noise_rates.loc[(dataset, target), :])
    message = "" if curves else "No dataset has enough labelled ids with scores."
    for axes in panels[len(curves) :]:
        plotting.show_message(axes, message)
    plotting.legend_below(canvas)
    plotting.save(canvas, figure)
