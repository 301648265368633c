"""For each dataset: the scores by class, the measures by threshold, and the decision curve."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile

_MAX_DATASETS = 4
_N_BINS = 25
_MEASURES = {
    "recall": ("Sensitivity", plotting.RED),
    "specificity": ("Specificity", plotting.BLUE),
    "precision": ("Precision", plotting.GREEN),
}


def plot_thresholds(table: TableFile, figure: list[Path]) -> None:
    rows = table.read().dropna(subset="prevalence").sort_index()
    sweeps = list(rows.groupby(["dataset", "class"], sort=False))
    title = "What each threshold would give, with 95 % intervals"
    if len(sweeps) > _MAX_DATASETS:
        title += f" (the first {_MAX_DATASETS} of {len(sweeps)})"
    sweeps = sweeps[:_MAX_DATASETS]
    canvas = plotting.new_figure(title, 9.5, 1.1 + 2.3 * max(len(sweeps), 1))
    if not sweeps:
        plotting.show_message(canvas.add_subplot(), "This needs scores and labels of two classes.")
    else:
        grid = plotting.panels(canvas, len(sweeps), 3)
        for ((dataset, positive), sweep), axes in zip(sweeps, grid, strict=True):
            name = f"{dataset}, {positive}" if rows["class"].nunique() > 1 else dataset
            _draw_dataset(axes, plotting.shorten(name, 22), sweep.sort_values("threshold"))
        plotting.legend_below(canvas)
    plotting.save(canvas, figure)


def _draw_dataset(panels: list[Axes], name: str, sweep: pd.DataFrame) -> None:
    scores, measures, benefit = panels
    _draw_scores(scores, sweep)
    _draw_measures(measures, sweep)
    scores.set_title(f"{name}: scores, by {sweep['unit'].iloc[0]}")
    measures.set_title("Measures")
    marked = [scores, measures]
    if sweep["net_benefit"].notna().any():
        _draw_decision_curve(benefit, sweep)
        marked.append(benefit)
    else:
        plotting.show_message(benefit, "Net benefit needs probabilities.")
    in_force = sweep["threshold"][sweep["in_force"]].iloc[0]
    for axes in marked:
        axes.axvline(in_force, color=plotting.INK, linestyle=":", label="Threshold in force")


def _draw_scores(axes: Axes, sweep: pd.DataFrame) -> None:
    """Each class's share between two thresholds is the step in its recall."""
    thresholds = sweep["threshold"].to_numpy()
    edges = np.linspace(thresholds[0], thresholds[-1], _N_BINS + 1)
    if len(thresholds) <= _N_BINS:  # a few grades, which get a bar each
        edges = np.append(thresholds, thresholds[-1] + (np.ptp(thresholds) or 1) / len(thresholds))
    shares_below = {
        "Positives": (1 - sweep["recall"], plotting.ORANGE),
        "Negatives": (sweep["specificity"], plotting.SKY),
    }
    for label, (below, colour) in shares_below.items():
        if below.notna().all():
            at_edges = below.to_numpy()[np.searchsorted(thresholds, edges[1:-1] - 1e-9)]
            shares = np.diff([0, *at_edges, 1])
            axes.stairs(shares, edges, fill=True, color=colour, alpha=0.6, label=label)
    axes.set(xlabel="Score", ylabel="Share of the class")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_with_interval(
    axes: Axes, sweep: pd.DataFrame, column: str, label: str, colour: str
) -> None:
    bounds = sweep[f"{column}_low"], sweep[f"{column}_high"]
    axes.fill_between(sweep["threshold"], *bounds, color=colour, alpha=0.2, linewidth=0)
    axes.plot(sweep["threshold"], sweep[column], color=colour, label=label)


def _draw_measures(axes: Axes, sweep: pd.DataFrame) -> None:
    for column, (label, colour) in _MEASURES.items():
        _draw_with_interval(axes, sweep, column, label, colour)
    axes.set(xlabel="Threshold", ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_decision_curve(axes: Axes, sweep: pd.DataFrame) -> None:
    _draw_with_interval(axes, sweep, "net_benefit", "The model", plotting.PURPLE)
    of_all = sweep["net_benefit_of_all"]
    axes.plot(sweep["threshold"], of_all, "--", color="grey", label="Flag all")
    axes.axhline(0, color=plotting.INK, linewidth=0.8, label="Flag none")
    best = max(sweep["prevalence"].iloc[0], 1e-3)  # a perfect model's net benefit
    axes.set(xlabel="Threshold", title="Net benefit", ylim=(-0.5 * best, 1.1 * best))
    # With a rare class, all that happens does so at low thresholds.
    useful = sweep["threshold"][sweep["in_force"] | (sweep["net_benefit_high"] > 0)]
    axes.set_xlim(0, min(1.3 * useful.max(), 1))
