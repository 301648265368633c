"""The figures of accuracy, subgroups and coverage under perturbation."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.auditing.plotting import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    label_rows,
    legend_below,
    new_figure,
    panels,
    shorten,
)
from faultline.stages.robustness.outcomes import ALL, CLEAN
from faultline.stages.robustness.summary import perturbed_rows

_MOST_SUBGROUPS = 16
_FEWEST_SAMPLES = 30
_CRITERIA = {
    "nc": "neurons active",
    "snac": "above their bounds",
    "nbc": "bounds crossed",
    "kmnc": "sections hit",
    "tknc": "ever in the top k",
    "tknp": "top-k patterns",
}


def _worst_first(rows: pd.DataFrame) -> list[str]:
    drops = rows.groupby("perturbation", sort=False)["drop"].mean()
    if (rows["status"] == "not_run").any():  # a mean over other severities would not compare
        drops = rows.groupby("perturbation", sort=False)["drop"].agg(
            lambda own: own.interpolate().mean()
        )
    return list(drops.sort_values(ascending=False, kind="stable").index)


def _on_the_whole(rows: pd.DataFrame, clean: float) -> pd.DataFrame:
    """A stopped set has other samples than the clean one, so it is drawn by its paired drop."""
    stopped, rows = rows["status"] != "complete", rows.copy()
    for own, drop in (("", ""), ("_low", "_high"), ("_high", "_low")):
        rows.loc[stopped, f"accuracy{own}"] = (clean - rows[f"drop{drop}"]).clip(0, 1)
    return rows


def _curve(axes: Axes, every: pd.DataFrame) -> None:
    own, skipped = (every[(every["status"] == "not_run") == flag] for flag in (False, True))
    x, band = own["severity"], own[["accuracy_low", "accuracy_high"]].to_numpy().T
    complete = own["status"] == "complete"
    if complete.all() and skipped.empty:
        axes.fill_between(x, *band, color=BLUE, alpha=0.2, linewidth=0, label="95 % interval")
        axes.plot(x, own["accuracy"], ".-", color=BLUE, label="accuracy")
        return
    # No line crosses a severity that was not run.
    axes.plot(every["severity"], every["accuracy"], color=BLUE)
    axes.plot(x[complete], own["accuracy"][complete], ".", color=BLUE, label="accuracy")
    hollow: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 1, "zorder": 3}
    early = own[~complete]
    axes.plot(
        early["severity"], early["accuracy"], ".", color=BLUE, label="stopped early", **hollow
    )
    axes.vlines(x, *band, color=BLUE, alpha=0.2, linewidth=5, label="95 % interval")
    for severity in skipped["severity"]:
        span = severity - 0.5, severity + 0.5
        axes.axvspan(*span, color=GREY, alpha=0.3, linewidth=0, label="not run")


def accuracy_figure(summary: pd.DataFrame, noticed: pd.DataFrame, max_drop: float) -> Figure:
    clean, rows = summary[summary["perturbation"] == CLEAN], perturbed_rows(summary)
    names = _worst_first(rows)
    columns = min(len(names), 4 if len(names) < 13 else 6)
    lines = math.ceil(len(names) / columns)
    figure = new_figure(
        "Accuracy against severity, worst perturbation first", 9.5, 1.2 + 1.7 * lines
    )
    grid = panels(figure, lines, columns, sharey=True).ravel()
    rows = _on_the_whole(rows, clean["accuracy"].iloc[0])
    harm = noticed[noticed["harmful"].isin([True])]
    harm = harm.merge(rows[["perturbation", "severity", "accuracy"]])
    seen, stopped = harm["noticed"].isin([True]), harm["status"] != "complete"
    for axes, name in zip(grid, names, strict=False):
        every = pd.concat([clean, rows[rows["perturbation"] == name]])
        _curve(axes, every)
        bar = clean["accuracy"].iloc[0] - max_drop
        axes.axhline(bar, color=INK, linestyle=":", label=f"{100 * max_drop:g} points below clean")
        for points, marker, colour, label in (
            (harm[seen], "o", ORANGE, "harm, noticed as shift"),
            (harm[~seen & ~stopped], "X", RED, "harm, not noticed"),
            (harm[~seen & stopped], "s", PURPLE, "harm, too few samples to notice"),
        ):
            if len(points := points[points["perturbation"] == name]):
                style = {"color": colour, "label": label, "markersize": 6 + 2 * (marker == "X")}
                axes.plot(points["severity"], points["accuracy"], marker, **style)
        axes.set(title=shorten(name, 22), xticks=every["severity"], xlabel="Severity")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in grid[::columns]:
        axes.set_ylabel("Accuracy")
    for axes in grid[len(names) :]:
        axes.set_axis_off()
    legend_below(figure, 5)
    return figure


def subgroups_figure(table: pd.DataFrame) -> Figure:
    rows = perturbed_rows(table)
    title = "Accuracy lost by perturbation and subgroup, averaged over the severities"
    if stopped := (rows["status"] != "complete").any():
        title = "Accuracy lost on the samples that were run (dash: too few)"
    sums = rows.assign(lost=rows["drop"] * rows["n"]).pivot_table(
        ["lost", "n"], "perturbation", "subgroup", "sum", sort=False
    )
    sizes = table[table["perturbation"] == CLEAN].set_index("subgroup")["n"]
    # Every set starts with the same samples, so the chance of a few would fill a whole column.
    seen = rows.pivot_table("n", "perturbation", "subgroup", "max", sort=False)
    enough = seen >= sizes[seen.columns].clip(upper=_FEWEST_SAMPLES)
    drops = (100 * sums["lost"] / sums["n"]).where(enough)
    if drops.shape[1] > _MOST_SUBGROUPS:
        title += f" (the {_MOST_SUBGROUPS - 1} clearest losses of {drops.shape[1] - 1} subgroups)"
        overall = table[(table["perturbation"] == ALL) & (table["subgroup"] != ALL)]
        kept = {ALL, *overall.nlargest(_MOST_SUBGROUPS - 1, "drop_low")["subgroup"]}
        drops = drops[[name for name in drops if name in kept]]
    drops = drops.loc[_worst_first(rows[rows["subgroup"] == ALL])]
    width = float(np.clip(4 + 0.6 * drops.shape[1], 6, 9.5))
    figure = new_figure(title, width, 2.2 + 0.26 * len(drops))
    axes, top = figure.add_subplot(), max(drops.abs().max(axis=None), 5)
    picture = axes.imshow(drops, cmap="PuOr_r", vmin=-top, vmax=top, aspect="auto")
    for (row, column), value in np.ndenumerate(drops.to_numpy()):
        colour = "white" if abs(value) > 0.6 * top else INK
        text = "–" if np.isnan(value) else str(round(value))
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    sign = "≤" if stopped else "="
    labels = [f"{shorten(name, 28)} (n {sign} {sizes[name]:,})" for name in drops]
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right")
    axes.set_yticks(range(len(drops)), [shorten(name, 30) for name in drops.index])
    axes.grid(visible=False)
    bar = figure.colorbar(picture, label="Percentage points lost", aspect=30)
    bar.ax.set_ylim(min(drops.min(axis=None), 0), top)
    return figure


def coverage_figure(summary: pd.DataFrame) -> Figure:
    clean, rows = summary.iloc[0], perturbed_rows(summary)
    highest = rows[rows["severity"] == rows["severity"].max()].set_index("perturbation")
    shown = pd.concat([highest.loc[_worst_first(rows)], summary.tail(1).set_index("perturbation")])
    figure = new_figure(
        f"Coverage that severity {rows['severity'].max():g} adds to the clean data's (a neuron is "
        f"{'a channel' if clean['unit'] == 'channel' else 'an element'})",
        9.5,
        1.8 + 0.22 * len(shown),
    )
    labels = [
        shorten(str(name), 30) + f" (n = {row['n']:,})" * (row["status"] != "complete")
        for name, row in shown.iloc[:-1].iterrows()
    ]
    labels.append("all sets" + " run" * bool((rows["status"] == "not_run").any()) + " together")
    grid = panels(figure, 1, len(_CRITERIA), sharey=True)[0]
    for axes, (name, meaning) in zip(grid, _CRITERIA.items(), strict=True):
        places, gained = np.arange(len(shown)), shown[f"{name}_joined"] - clean[name]
        axes.barh(places, clean[name], color=GREY, label="clean data")
        axes.barh(places, gained, left=clean[name], color=BLUE, label="gained")
        label_rows(axes, labels)
        axes.set(title=name, xlabel=meaning)
        if name == "tknp":
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=2)
        else:
            axes.set(xlim=(0, 1.05), xticks=[0, 0.5, 1])
    legend_below(figure)
    return figure
