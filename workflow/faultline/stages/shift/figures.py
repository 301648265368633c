"""Figures of the shift tests, and the jobs that save them."""

import math
from collections.abc import Iterator
from pathlib import Path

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
    save,
    shorten,
    show_message,
)
from faultline.auditing.tables import TableFile
from faultline.stages.shift.attribution import FLAT, spread_if_flat

_MAX_CANDIDATES = 12
_CRITERIA = {"knn_recall": "Neighbours kept (share)", "accuracy": "Accuracy kept (share)"}


def plot_shift(
    tests: TableFile,
    distances: TableFile,
    points: TableFile,
    strips: list[Path],
    embedding_map: list[Path],
) -> None:
    save(distances_figure(tests.read(), distances.read()), strips)
    save(map_figure(points.read()), embedding_map)


def plot_noise(criterion: str, tests: TableFile, noise: TableFile, figure: list[Path]) -> None:
    save(noise_figure(tests.read(), noise.read(), criterion), figure)


def _first_candidates(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows that fit in a figure, and a remark for its title if those are not all."""
    names = table["candidate"].unique()
    if len(names) <= _MAX_CANDIDATES:
        return table, ""
    remark = f" (first {_MAX_CANDIDATES} of {len(names)} candidates)"
    return table[table["candidate"].isin(names[:_MAX_CANDIDATES])], remark


def _verdict(test: pd.Series) -> str:
    if pd.isna(test["shifted"]):
        return "undecided"
    return "shifted" if test["shifted"] else "no shift found"


def _panels_with_draws(
    grid: list[Axes], tests: pd.DataFrame, draws: pd.DataFrame
) -> Iterator[tuple[Axes, pd.Series, pd.DataFrame]]:
    """Each test's panel and draws. A test without draws shows its note instead."""
    for axes, (_, test) in zip(grid, tests.iterrows(), strict=True):
        is_of_candidate = draws["candidate"] == test["candidate"]
        rows = draws[is_of_candidate & (draws["distance"] == test["distance"])]
        axes.set_title(f"{shorten(test['candidate'], 24)}: {_verdict(test)}")
        if rows.empty:
            show_message(axes, test["note"])
        else:
            yield axes, test, rows


def _distance_label(name: str) -> str:
    return f"{name.replace('_', ' ').capitalize()} distance"


def distances_figure(tests: pd.DataFrame, draws: pd.DataFrame) -> Figure:
    kind = "subsample" if (tests["test"] == "subsample").any() else "perturbation"
    tests, remark = _first_candidates(tests[tests["test"] == kind])
    n_rows = tests["candidate"].nunique()
    n_columns = tests["distance"].nunique()
    title = (
        f"Is each candidate farther from the reference than the reference is from itself?{remark}"
    )
    figure = new_figure(title, max(7.5, 3.4 * n_columns), 1.3 + 1.35 * n_rows)
    grid = list(panels(figure, n_rows, n_columns).flat)
    rng = np.random.default_rng(0)
    for axes, test, rows in _panels_with_draws(grid, tests, draws[draws["test"] == kind]):
        for height, pair, colour, label in (
            (1, "xx", BLUE, "D_xx: two subsamples of the reference"),
            (0, "xy", ORANGE, "D_xy: reference against candidate"),
        ):
            values = rows["value"][rows["pair"] == pair]
            jitter = height + rng.uniform(-0.25, 0.25, len(values))
            axes.scatter(values, jitter, 7, colour, alpha=0.6, linewidths=0, label=label)
            span = test[[f"d_{pair}_low", f"d_{pair}_high"]]
            axes.plot(span, [height] * 2, "|-", color=INK, label="5–95 % range")
        if pd.notna(test["p_value"]):
            axes.set_title(f"{axes.get_title()} (p = {test['p_value']:.2g})")
        axes.set_yticks([1, 0], ["D_xx", "D_xy"])
        axes.set(ylim=(-0.5, 1.5), xlabel=f"{_distance_label(test['distance'])} (sd units)")
        axes.grid(axis="y", visible=False)
    legend_below(figure, 3)
    return figure


def _plot_curve(axes: Axes, rows: pd.DataFrame, column: str, colour: str, label: str) -> None:
    by_noise = rows.groupby("noise")[column].agg(["median", "min", "max"])
    axes.plot(by_noise["median"], "o-", color=colour, markeredgecolor="white", label=label)
    axes.fill_between(by_noise.index, by_noise["min"], by_noise["max"], color=colour, alpha=0.2)
    log_scale(axes, "x")
    axes.set_xlabel("Noise (sd units)")


def noise_figure(tests: pd.DataFrame, noise: pd.DataFrame, criterion: str) -> Figure:
    tests, remark = _first_candidates(tests[tests["test"] == "perturbation"])
    n_rows = tests["candidate"].nunique()
    n_columns = tests["distance"].nunique()
    title = f"Does each candidate lie beyond the noise that the reference tolerates?{remark}"
    figure = new_figure(title, max(8, 2.7 * (n_columns + 1)), 1.3 + 2 * n_rows)
    grid = panels(figure, n_rows, n_columns + 1)
    for left, candidate in zip(grid[:, 0], tests["candidate"].unique(), strict=True):
        rows = noise[noise["candidate"] == candidate]
        if rows.empty:
            left.set_axis_off()
            continue
        _plot_curve(left, rows, "criterion_value", GREEN, "criterion (median and range)")
        left.axhline(rows["threshold"].iloc[0], color=GREEN, linestyle=":", label="threshold")
        left.set(ylabel=_CRITERIA[criterion], title="Reference under noise")
    for axes, test, rows in _panels_with_draws(list(grid[:, 1:].flat), tests, noise):
        _plot_curve(axes, rows, "value", BLUE, "distance of the noisy reference (median and range)")
        axes.axhline(test["boundary"], color=INK, linestyle="--", label="boundary")
        axes.axhline(test["d_xy_median"], color=RED, label="distance of the candidate (median)")
        axes.set_ylabel(_distance_label(test["distance"]))
        low, high = axes.dataLim.intervaly
        if low > 0 and high > 30 * low:
            log_scale(axes, "y")
    legend_below(figure, 3)
    return figure


def map_figure(points: pd.DataFrame) -> Figure:
    points, remark = _first_candidates(spread_if_flat(points))
    candidates = list(points.groupby("candidate", sort=False))
    n_columns = min(len(candidates), 2 if len(candidates) <= 4 else 3)
    n_rows = math.ceil(len(candidates) / n_columns)
    title = f"The embeddings on their first two principal components{remark}"
    height = 1 + 3.3 * n_rows + (1 if n_columns == 1 else 0)
    figure = new_figure(title, max(6.5, 3.8 * n_columns), height)
    grid = list(panels(figure, n_rows, n_columns).flat)
    for axes, (candidate, rows) in zip(grid, candidates, strict=False):
        for name, colour, marker in (("reference", BLUE, "o"), ("candidate", ORANGE, "^")):
            side = rows[rows["set"] == name]
            axes.scatter(
                side["x"], side["y"], 11, colour, marker=marker, alpha=0.6, lw=0, label=name
            )
        x_explained, y_explained = rows[["x_explained", "y_explained"]].iloc[0]
        axes.set_title(shorten(str(candidate)))
        axes.set_xlabel(f"Component 1 ({x_explained:.0%} of the variance)")
        axes.set_ylabel(f"Component 2 ({y_explained:.0%})")
        if y_explained <= FLAT:
            axes.set(ylabel="One dimension, spread out to be seen", yticks=[])
    for axes in grid[len(candidates) :]:
        axes.set_axis_off()
    legend_below(figure)
    return figure
