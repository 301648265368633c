"""Figures of accuracy, subgroups and coverage under perturbation, and a sheet of examples."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from faultline.arrays import Array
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
    save,
    shorten,
)
from faultline.auditing.tables import TableFile
from faultline.data.kinds import IMAGES, SOUNDS, AnyKind, Sample, kind_of_sample, load_saved
from faultline.data.sounds import Sound, log_mel, mel_filters
from faultline.stages.robustness.coverage import CUSTOM, custom_criteria
from faultline.stages.robustness.outcomes import ALL, CLEAN
from faultline.stages.robustness.summary import perturbed_rows

_MAX_SUBGROUPS = 16
_MIN_SAMPLES = 30  # for a cell of the heat map
_TILE_SIZE = 0.94  # of the room that a tile has in the sheet
_CRITERION_MEANINGS = {
    "nc": "neurons active",
    "snac": "above their bounds",
    "nbc": "bounds crossed",
    "kmnc": "sections hit",
    "tknc": "ever in the top k",
    "tknp": "top-k patterns",
}


def plot_robustness(
    max_drop: float,
    summary: TableFile,
    subgroups: TableFile,
    noticed: TableFile,
    accuracy: list[Path],
    heat_map: list[Path],
    coverage: list[Path],
) -> None:
    rows = summary.read()
    save(accuracy_figure(rows, noticed.read(), max_drop), accuracy)
    save(subgroups_figure(subgroups.read()), heat_map)
    save(coverage_figure(rows), coverage)


def plot_examples(examples: TableFile, figure: list[Path]) -> None:
    rows = examples.read()
    files = {*rows["before"], *rows["after"]}
    samples = {file: load_saved(examples.path.parent / file) for file in files}
    save(examples_figure(rows, samples), figure)


def _worst_first(sets: pd.DataFrame) -> list[str]:
    """The perturbations, by their mean drop."""
    drops = sets.groupby("perturbation", sort=False)["drop"]
    if (sets["status"] == "not_run").any():  # means over different severities would not compare
        means = drops.agg(lambda by_severity: by_severity.interpolate().mean())
    else:
        means = drops.mean()
    return list(means.sort_values(ascending=False, kind="stable").index)


def _extrapolate_stopped(sets: pd.DataFrame, clean_accuracy: float) -> pd.DataFrame:
    """A stopped set has other samples than the clean one, so it is drawn by its paired drop."""
    is_stopped = sets["status"] != "complete"
    sets = sets.copy()
    sources = {"accuracy": "drop", "accuracy_low": "drop_high", "accuracy_high": "drop_low"}
    for accuracy, drop in sources.items():
        sets.loc[is_stopped, accuracy] = (clean_accuracy - sets[drop]).clip(0, 1)
    return sets


def _draw_curve(axes: Axes, sets: pd.DataFrame) -> None:
    run = sets[sets["status"] != "not_run"]
    band = (run["severity"], run["accuracy_low"].to_numpy(), run["accuracy_high"].to_numpy())
    if (sets["status"] == "complete").all():
        axes.fill_between(*band, color=BLUE, alpha=0.2, linewidth=0, label="95 % interval")
        axes.plot(run["severity"], run["accuracy"], ".-", color=BLUE, label="accuracy")
        return

    complete = run[run["status"] == "complete"]
    stopped = run[run["status"] != "complete"]
    axes.plot(sets["severity"], sets["accuracy"], color=BLUE)  # with a gap where none was run
    axes.plot(complete["severity"], complete["accuracy"], ".", color=BLUE, label="accuracy")
    axes.plot(
        stopped["severity"],
        stopped["accuracy"],
        ".",
        color=BLUE,
        label="stopped early",
        markerfacecolor="white",
        markeredgewidth=1,
        zorder=3,
    )
    axes.vlines(*band, color=BLUE, alpha=0.2, linewidth=5, label="95 % interval")
    for severity in sets["severity"][sets["status"] == "not_run"]:
        axes.axvspan(
            severity - 0.5, severity + 0.5, color=GREY, alpha=0.3, linewidth=0, label="not run"
        )


def _mark_harm(axes: Axes, harmful: pd.DataFrame) -> None:
    def mark(mask: pd.Series, marker: str, size: int, colour: str, label: str) -> None:
        if mask.any():
            severities = harmful["severity"][mask]
            accuracies = harmful["accuracy"][mask]
            axes.plot(severities, accuracies, marker, markersize=size, color=colour, label=label)

    is_noticed = harmful["noticed"].isin([True])
    is_stopped = harmful["status"] != "complete"
    mark(is_noticed, "o", 6, ORANGE, "harm, noticed as shift")
    mark(~is_noticed & ~is_stopped, "X", 8, RED, "harm, not noticed")
    mark(~is_noticed & is_stopped, "s", 6, PURPLE, "harm, too few samples to notice")


def accuracy_figure(summary: pd.DataFrame, noticed: pd.DataFrame, max_drop: float) -> Figure:
    clean = summary[summary["perturbation"] == CLEAN]
    clean_accuracy = clean["accuracy"].iloc[0]
    sets = _extrapolate_stopped(perturbed_rows(summary), clean_accuracy)
    harmful = noticed[noticed["harmful"].isin([True])]
    harmful = harmful.merge(sets[["perturbation", "severity", "accuracy"]])
    names = _worst_first(sets)

    n_columns = min(len(names), 4 if len(names) < 13 else 6)
    n_rows = math.ceil(len(names) / n_columns)
    title = "Accuracy against severity, worst perturbation first"
    figure = new_figure(title, 9.5, 1.2 + 1.7 * n_rows)
    grid = panels(figure, n_rows, n_columns, sharey=True).ravel()
    limit_label = f"{100 * max_drop:g} points below clean"
    for axes, name in zip(grid, names, strict=False):
        curve = pd.concat([clean, sets[sets["perturbation"] == name]])
        _draw_curve(axes, curve)
        axes.axhline(clean_accuracy - max_drop, color=INK, linestyle=":", label=limit_label)
        _mark_harm(axes, harmful[harmful["perturbation"] == name])
        axes.set(title=shorten(name, 22), xticks=curve["severity"], xlabel="Severity")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in grid[::n_columns]:
        axes.set_ylabel("Accuracy")
    for axes in grid[len(names) :]:
        axes.set_axis_off()
    legend_below(figure, 5)
    return figure


def _mean_drops(sets: pd.DataFrame, subgroup_sizes: pd.Series) -> pd.DataFrame:
    """In points, by perturbation and subgroup. NaN where too few samples were run."""
    sums = sets.assign(lost=sets["drop"] * sets["n"]).pivot_table(
        ["lost", "n"], "perturbation", "subgroup", "sum", sort=False
    )
    # Every set starts with the same samples, so the chance of a few would fill a whole column.
    n_run = sets.pivot_table("n", "perturbation", "subgroup", "max", sort=False)
    has_enough = n_run >= subgroup_sizes[n_run.columns].clip(upper=_MIN_SAMPLES)
    return (100 * sums["lost"] / sums["n"]).where(has_enough)


def subgroups_figure(table: pd.DataFrame) -> Figure:
    sets = perturbed_rows(table)
    any_stopped = (sets["status"] != "complete").any()
    if any_stopped:
        title = "Accuracy lost on the samples that were run (dash: too few)"
    else:
        title = "Accuracy lost by perturbation and subgroup, averaged over the severities"
    sizes = table[table["perturbation"] == CLEAN].set_index("subgroup")["n"]
    drops = _mean_drops(sets, sizes)
    if drops.shape[1] > _MAX_SUBGROUPS:
        title += f" (the {_MAX_SUBGROUPS - 1} clearest losses of {drops.shape[1] - 1} subgroups)"
        pooled = table[(table["perturbation"] == ALL) & (table["subgroup"] != ALL)]
        kept = {ALL, *pooled.nlargest(_MAX_SUBGROUPS - 1, "drop_low")["subgroup"]}
        drops = drops[[name for name in drops if name in kept]]
    drops = drops.loc[_worst_first(sets[sets["subgroup"] == ALL])]

    width = float(np.clip(4 + 0.6 * drops.shape[1], 6, 9.5))
    figure = new_figure(title, width, 2.2 + 0.26 * len(drops))
    axes = figure.add_subplot()
    limit = max(drops.abs().max(axis=None), 5)
    heat_map = axes.imshow(drops, cmap="PuOr_r", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(drops.to_numpy()):
        colour = "white" if abs(value) > 0.6 * limit else INK
        text = "–" if np.isnan(value) else str(round(value))
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    relation = "≤" if any_stopped else "="
    labels = [f"{shorten(name, 28)} (n {relation} {sizes[name]:,})" for name in drops]
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right")
    axes.set_yticks(range(len(drops)), [shorten(name, 30) for name in drops.index])
    axes.grid(visible=False)
    colour_bar = figure.colorbar(heat_map, label="Percentage points lost", aspect=30)
    colour_bar.ax.set_ylim(min(drops.min(axis=None), 0), limit)
    return figure


def coverage_figure(summary: pd.DataFrame) -> Figure:
    clean = summary.iloc[0]
    sets = perturbed_rows(summary)
    severity = sets["severity"].max()
    harshest = sets[sets["severity"] == severity].set_index("perturbation").loc[_worst_first(sets)]
    pooled = summary.tail(1).set_index("perturbation")
    bars = pd.concat([harshest, pooled])

    labels = []
    for name, row in harshest.iterrows():
        size = "" if row["status"] == "complete" else f" (n = {row['n']:,})"
        labels.append(shorten(str(name), 30) + size)
    any_skipped = (sets["status"] == "not_run").any()
    labels.append("all sets run together" if any_skipped else "all sets together")

    unit = "a channel" if clean["unit"] == "channel" else "an element"
    title = f"Coverage that severity {severity:g} adds to the clean data's (a neuron is {unit})"
    meanings = _CRITERION_MEANINGS | dict.fromkeys(custom_criteria(summary.columns), "your own")
    figure = new_figure(title, 2 + 1.25 * len(meanings), 1.8 + 0.22 * len(bars))
    grid = panels(figure, 1, len(meanings), sharey=True)[0]
    positions = np.arange(len(bars))
    for axes, (criterion, meaning) in zip(grid, meanings.items(), strict=True):
        gained = bars[f"{criterion}_joined"] - clean[criterion]
        axes.barh(positions, clean[criterion], color=GREY, label="clean data")
        axes.barh(positions, gained, left=clean[criterion], color=BLUE, label="gained")
        label_rows(axes, labels)
        axes.set(title=criterion.removeprefix(CUSTOM), xlabel=meaning)
        if criterion == "tknp":
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=2)
        else:
            axes.set(xlim=(0, 1.05), xticks=[0, 0.5, 1])
    legend_below(figure)
    return figure


class _Tile(NamedTuple):
    """A sample as a picture."""

    pixels: Array
    colour_map: str
    vmin: float
    vmax: float
    height: float = _TILE_SIZE
    width: float = _TILE_SIZE


def _image_tile(image: Array, original: Array) -> _Tile:
    white = 255 if image.dtype == np.uint8 else 1
    height, width = _TILE_SIZE * np.array(image.shape[:2]) / max(image.shape[:2])
    return _Tile(image, "gray", 0, white, height, width)


def _sound_tile(sound: Sound, original: Sound) -> _Tile:
    """On the original's scale, so that a change of level shows."""
    window = max(64, sound.rate // 32)
    filters = mel_filters(sound.rate, window, 40, "htk")
    waveforms = np.array([sound.waveform, original.waveform])
    spectrogram, clean = log_mel(waveforms, filters, window, window // 4, 1e-9)
    return _Tile(spectrogram[::-1], "viridis", clean.max() - 14, clean.max())


class _TileStyle(NamedTuple):
    make: Callable[[Any, Any], _Tile]  # from a sample and its original
    title_note: str = ""


_TILE_STYLES: dict[AnyKind, _TileStyle] = {
    IMAGES: _TileStyle(_image_tile),
    SOUNDS: _TileStyle(_sound_tile, " as log-mel spectrograms (time across, pitch up)"),
}


def _draw_tile(axes: Axes, position: int, tile: _Tile, label: str, *, is_wrong: bool) -> None:
    extent = (position, position + tile.width, 0, tile.height)
    axes.imshow(tile.pixels, extent=extent, cmap=tile.colour_map, vmin=tile.vmin, vmax=tile.vmax)
    if is_wrong:
        label += " ×"
        frame_x = position + tile.width * np.array([0, 1, 1, 0, 0])
        frame_y = tile.height * np.array([0, 0, 1, 1, 0])
        axes.plot(frame_x, frame_y, color=RED, linewidth=2)
    colour = RED if is_wrong else INK
    centre = position + tile.width / 2
    axes.text(centre, -0.04, label, ha="center", va="top", fontsize=8, color=colour)


def examples_figure(examples: pd.DataFrame, samples: Mapping[str, Sample]) -> Figure:
    """One image or sound under every perturbation and severity.

    `samples` holds the content of each file in the columns `before` and `after`.
    """
    first = examples.iloc[0]
    original = samples[first["before"]]
    style = _TILE_STYLES[kind_of_sample(original)]
    strips = list(examples.groupby("perturbation", sort=False))
    n_tiles = 1 + examples["severity"].nunique()  # in each strip
    n_columns = min(len(strips), max(1, 12 // n_tiles))
    n_rows = math.ceil(len(strips) / n_columns)
    figure = new_figure(
        f"Row {first['row']} ({shorten(first['true_class'], 30)}) at each severity"
        f"{style.title_note}. A frame and × mark a wrong prediction",
        9.5,
        0.6 + n_rows * (0.35 + 9.5 / max(n_columns * n_tiles, 8)),
    )
    # One axes a perturbation, since a hundred would take many seconds to lay out.
    grid = figure.subplots(n_rows, n_columns, squeeze=False).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, (name, rows) in zip(grid, strips, strict=False):
        axes.set_title(shorten(str(name), 30), loc="left", pad=2)
        _draw_tile(axes, 0, style.make(original, original), "clean", is_wrong=False)
        for position, row in enumerate(rows.itertuples(), start=1):
            tile = style.make(samples[row.after], original)
            label = f"{row.severity}" if row.predicted_class else f"{row.severity} not run"
            is_wrong = row.predicted_class not in (row.true_class, "")
            _draw_tile(axes, position, tile, label, is_wrong=is_wrong)
        axes.set(xlim=(-0.03, n_tiles), ylim=(-0.22, 0.98))
    return figure
