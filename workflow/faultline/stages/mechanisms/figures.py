"""The figure of verdicts, and the grids of saliency maps, proposals and implicit errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from faultline.arrays import Array
from faultline.auditing.plotting import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MAX_ROWS,
    PURPLE,
    RED,
    SKY,
    label_rows,
    legend_below,
    new_figure,
    save,
    shorten,
    show_message,
)
from faultline.auditing.tables import TableFile
from faultline.data.images import render_image
from faultline.stages.mechanisms.concepts import readable, split_outside_quotes

_VERDICT_STYLES = {
    "unexpected": (RED, "X"),
    "unused": (GREY, "X"),
    "missing": (PURPLE, "v"),
    "undecided": ("#777777", "."),
    "coarser": (SKY, "s"),
    "finer": (GREEN, "D"),
    "matched": (BLUE, "o"),
}
_GRID_COLUMNS = 8
_MAX_GRID_ROWS = 10
_TILE_PIXELS = 128

ArraysByRow = Mapping[int, Array]  # by the row of the dataset's table


class _Tile(NamedTuple):
    image: Image.Image
    caption: str


class _GridRow(NamedTuple):
    label: str
    tiles: list[_Tile]


def plot_comparison(table: TableFile, figure: list[Path]) -> None:
    save(_comparison_figure(table.read()), figure)


def plot_saliency(
    pictures: Path,
    maps: Path,
    saliency_table: TableFile,
    proposals_table: TableFile,
    patches_table: TableFile,
    implicit_errors_table: TableFile,
    saliency: list[Path],
    proposals: list[Path],
    implicit_errors: list[Path],
) -> None:
    images = saliency_table.read()
    pictures_by_row = dict(zip(images["row"], np.load(pictures, mmap_mode="r"), strict=True))
    maps_by_row = dict(zip(images["row"], np.load(maps, mmap_mode="r"), strict=True))
    save(_saliency_figure(images, pictures_by_row, maps_by_row), saliency)
    patches = patches_table.read()
    save(_proposals_figure(proposals_table.read(), patches, pictures_by_row), proposals)
    errors = implicit_errors_table.read()
    save(_implicit_errors_figure(errors, pictures_by_row, maps_by_row), implicit_errors)


def _comparison_figure(table: pd.DataFrame) -> Figure:
    title = "Mechanisms and their verdicts"
    if table["simulated"].any():
        title += ", from simulated workers"
    if len(table) > MAX_ROWS:
        title += f" (the strongest of each verdict: {MAX_ROWS} of {len(table)})"
        rank_within_verdict = table.groupby(["class", "verdict"]).cumcount()
        table = table.loc[sorted(rank_within_verdict.nsmallest(MAX_ROWS).index)]
    table = table.dropna(subset="typicality").sort_values("class", kind="stable", ignore_index=True)
    figure = new_figure(title, 8.5, 1.6 + 0.22 * len(table))
    axes = figure.add_subplot()
    if table.empty:
        show_message(axes, "Nothing to compare until images are annotated.")
        return figure
    for verdict, (colour, marker) in _VERDICT_STYLES.items():
        rows = table[table["verdict"] == verdict]
        if rows.empty:
            continue
        axes.hlines(rows.index, rows["typicality_low"], rows["typicality_high"], colour)
        axes.plot(rows["typicality"], rows.index, marker, color=colour, label=verdict, markersize=7)
    labels = [
        f"{shorten(mechanism, 40)} → {shorten(class_name, 22)}"
        for mechanism, class_name in zip(table["mechanism"], table["class"], strict=True)
    ]
    label_rows(axes, labels)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:.1f}")
    axes.set_xlabel("Typicality (signed phi), with its 95 % interval")
    legend_below(figure, 6)
    return figure


def _saliency_figure(table: pd.DataFrame, pictures: ArraysByRow, maps: ArraysByRow) -> Figure:
    largest_first = sorted(table.groupby("predicted_class"), key=lambda group: -len(group[1]))
    grid = [
        _GridRow(f"predicted\n{shorten(str(name), 22)}", _saliency_tiles(rows, pictures, maps))
        for name, rows in largest_first[:_MAX_GRID_ROWS]
    ]
    method = table["method"].iloc[0]
    title = f"Evidence for the predicted class, by {method}. Hot areas are outlined"
    return _image_grid(title, grid, if_empty="")


def _implicit_errors_figure(
    table: pd.DataFrame, pictures: ArraysByRow, maps: ArraysByRow
) -> Figure:
    mechanisms = [split_outside_quotes(text, "|") for text in table["mechanism"]]
    one_mechanism_each = table.assign(mechanism=mechanisms).explode("mechanism")
    groups = list(one_mechanism_each.groupby(["mechanism", "class"], sort=False))
    grid = []
    for (mechanism, class_name), rows in groups[:_MAX_GRID_ROWS]:
        label = f"{shorten(readable(mechanism), 24)}\n→ {shorten(class_name, 22)}"
        grid.append(_GridRow(label, _saliency_tiles(rows, pictures, maps)))
    title = "Right for an unexpected reason"
    if table["simulated"].any():
        title += ", by simulated workers"
    return _image_grid(title, grid, if_empty="No implicit error has been found.")


def _proposals_figure(table: pd.DataFrame, patches: pd.DataFrame, pictures: ArraysByRow) -> Figure:
    radius = _TILE_PIXELS / 7
    grid = []
    for _, proposal in table.drop_duplicates("concept").iterrows():  # with its most typical class
        tiles = []
        for patch in patches[patches["concept"] == proposal["concept"]].itertuples():
            image = render_image(pictures[patch.row], side=_TILE_PIXELS)
            x = patch.x * image.width
            y = patch.y * image.height
            corners = (x - radius, y - radius, x + radius, y + radius)
            ImageDraw.Draw(image).rectangle(corners, outline=SKY, width=3)
            tiles.append(_Tile(image, f"row {patch.row}"))
        label = (
            f"{proposal['concept']}\n→ {shorten(proposal['class'], 22)}\n"
            f"typicality {proposal['typicality']:.2f}"
        )
        grid.append(_GridRow(label, tiles))
    title = "Proposed concepts: their clearest patches, for you to name"
    return _image_grid(title, grid, if_empty="There are no proposals.")


def _saliency_tiles(rows: pd.DataFrame, pictures: ArraysByRow, maps: ArraysByRow) -> list[_Tile]:
    return [
        _Tile(render_image(pictures[row], maps[row], _TILE_PIXELS), f"row {row}")
        for row in rows["row"].head(_GRID_COLUMNS)
    ]


def _image_grid(title: str, grid: Sequence[_GridRow], if_empty: str) -> Figure:
    figure = new_figure(title, 9.5, 0.7 + 1.12 * max(len(grid), 1))
    axes = figure.add_subplot()
    if not grid:
        show_message(axes, if_empty)
        return figure
    row_height = 1.2
    for index, (label, tiles) in enumerate(grid):
        top = row_height * index
        axes.text(-0.1, top + 0.48, label, ha="right", va="center", fontsize=8.5)
        for left, (image, caption) in enumerate(tiles):
            width, height = 0.96 * np.array(image.size) / max(image.size)
            bottom = top + height
            axes.imshow(image, extent=(left, left + width, bottom, top))
            axes.text(left + width / 2, bottom + 0.03, caption, ha="center", va="top", fontsize=7)
    axes.set(xlim=(0, _GRID_COLUMNS), ylim=(row_height * len(grid), 0))
    axes.set_axis_off()
    return figure
