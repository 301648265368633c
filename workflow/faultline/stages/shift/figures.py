"""Figures of the shift tests."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RED,
    legend_below,
    log_scale,
    new_figure,
    panels,
    shorten,
    show_message,
)

_MOST_CANDIDATES = 12
_CRITERIA = {"knn_recall": "Neighbours kept (share)", "accuracy": "Accuracy kept (share)"}


def _first_candidates(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    names = table["candidate"].unique()
    cut = f" (first {_MOST_CANDIDATES} of {len(names)} candidates)" * (
        len(names) > _MOST_CANDIDATES
    )
    return table[table["candidate"].isin(names[:_MOST_CANDIDATES])], cut


def _verdict(test: pd.Series) -> str:
    return (
        "undecided"
        if pd.isna(test["shifted"])
        else "shifted"
        if test["shifted"]
        else "no shift found"
    )


def _filled(
    grid: list[Axes], tests: pd.DataFrame, draws: pd.DataFrame
) -> Iterator[tuple[Axes, pd.Series, pd.DataFrame]]:
    """Each test's panel and draws. A test without draws shows its note instead."""
    for axes, (_, test) in zip(grid, tests.iterrows(), strict=True):
        own = draws[
            (draws["candidate"] == test["candidate"]) & (draws["distance"] == test["distance"])
        ]
        axes.set_title(f"{shorten(test['candidate'], 24)}: {_verdict(test)}")
        if own.empty:
            show_message(axes, test["note"])
        else:
            yield axes, test, own


def _distance_label(name: str) -> str:
    return f"{name.replace('_', ' ').capitalize()} distance"


def distances_figure(tests: pd.DataFrame, draws: pd.DataFrame) -> Figure:
    kind = "subsample" if (tests["test"] == "subsample").any() else "perturbation"
    tests, cut = _first_candidates(tests[tests["test"] == kind])
    rows, columns = tests["candidate"].nunique(), tests["distance"].nunique()
    title = f"Is each candidate farther from the reference than the reference is from itself?{cut}"
    figure = new_figure(title, max(7.5, 3.4 * columns), 1.3 + 1.35 * rows)
    grid = list(panels(figure, rows, columns).flat)
    rng = np.random.default_rng(0)
    for axes, test, own in _filled(grid, tests, draws[draws["test"] == kind]):
        for height, pair, colour, label in (
            (1, "xx", BLUE, "D_xx: two subsamples of the reference"),
            (0, "xy", ORANGE, "D_xy: reference against candidate"),
        ):
            values = own["value"][own["pair"] == pair]
            jitter = height + rng.uniform(-0.25, 0.25, len(values))
            axes.scatter(values, jitter, 7, colour, alpha=0.6, linewidths=0, label=label)
            span = test[[f"d_{pair}_low", f"d_{pair}_high"]]
            axes.plot(span, [height] * 2, "|-", color=INK, label="5–95 % range")
        p = "" if pd.isna(test["p_value"]) else f" (p = {test['p_value']:.2g})"
        axes.set_title(axes.get_title() + p)
        axes.set_yticks([1, 0], ["D_xx", "D_xy"])
        axes.set(ylim=(-0.5, 1.5), xlabel=f"{_distance_label(test['distance'])} (sd units)")
        axes.grid(axis="y", visible=False)
    legend_below(figure, 3)
    return figure


def _curve(axes: Axes, own: pd.DataFrame, column: str, colour: str, label: str) -> None:
    import seaborn  # slow to import, and only this figure needs it

    summary = {"estimator": "median", "errorbar": ("pi", 100), "legend": False}
    seaborn.lineplot(
        own, x="noise", y=column, color=colour, marker="o", label=label, ax=axes, **summary
    )
    log_scale(axes, "x")
    axes.set_xlabel("Noise (sd units)")


def noise_figure(tests: pd.DataFrame, noise: pd.DataFrame, criterion: str) -> Figure:
    tests, cut = _first_candidates(tests[tests["test"] == "perturbation"])
    rows, columns = tests["candidate"].nunique(), tests["distance"].nunique()
    title = f"Does each candidate lie beyond the noise that the reference tolerates?{cut}"
    figure = new_figure(title, max(8, 2.7 * (columns + 1)), 1.3 + 2 * rows)
    grid = panels(figure, rows, columns + 1)
    for left, candidate in zip(grid[:, 0], tests["candidate"].unique(), strict=True):
        own = noise[noise["candidate"] == candidate]
        if own.empty:
            left.set_axis_off()
            continue
        _curve(left, own, "criterion_value", GREEN, "criterion (median and range)")
        left.axhline(own["threshold"].iloc[0], color=GREEN, linestyle=":", label="threshold")
        left.set(ylabel=_CRITERIA[criterion], title="Reference under noise")
    for axes, test, own in _filled(list(grid[:, 1:].flat), tests, noise):
        _curve(axes, own, "value", BLUE, "distance of the noisy reference (median and range)")
        axes.axhline(test["boundary"], color=INK, linestyle="--", label="boundary")
        axes.axhline(test["d_xy_median"], color=RED, label="distance of the candidate (median)")
        axes.set_ylabel(_distance_label(test["distance"]))
        low, high = axes.dataLim.intervaly
        if low > 0 and high > 30 * low:
            log_scale(axes, "y")
    legend_below(figure, 3)
    return figure


def map_figure(points: pd.DataFrame) -> Figure:
    points, cut = _first_candidates(points)
    candidates = list(points.groupby("candidate", sort=False))
    columns = min(len(candidates), 2 if len(candidates) <= 4 else 3)
    rows = -(-len(candidates) // columns)
    title = f"The embeddings on their first two principal components{cut}"
    figure = new_figure(title, max(6.5, 3.8 * columns), 1 + 3.3 * rows + (columns == 1))
    grid = list(panels(figure, rows, columns).flat)
    for axes, (candidate, own) in zip(grid, candidates, strict=False):
        for name, colour, marker in (("reference", BLUE, "o"), ("candidate", ORANGE, "^")):
            side = own[own["set"] == name]
            axes.scatter(
                side["x"], side["y"], 11, colour, marker=marker, alpha=0.6, lw=0, label=name
            )
        across, up = own[["x_explained", "y_explained"]].iloc[0]
        axes.set_title(shorten(str(candidate)))
        axes.set_xlabel(f"Component 1 ({across:.0%} of the variance)")
        axes.set_ylabel(f"Component 2 ({up:.0%})")
    for axes in grid[len(candidates) :]:
        axes.set_axis_off()
    legend_below(figure)
    return figure
