"""Sheets of images: saliency maps, proposed concepts and implicit errors."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from faultline.arrays import Array
from faultline.auditing.plotting import SKY, new_figure, shorten, show_message
from faultline.data.images import render_image
from faultline.stages.mechanisms.concepts import parts, readable

Views = Mapping[int, tuple[Array, Array]]  # picture and map, by the table's row
Line = tuple[str, list[tuple[Image.Image, str]]]  # a label, and captioned tiles
_ACROSS, _LINES, _SIDE = 8, 10, 128


def _sheet(title: str, lines: Sequence[Line], otherwise: str) -> Figure:
    figure = new_figure(title, 9.5, 0.7 + 1.12 * max(len(lines), 1))
    axes = figure.add_subplot()
    if not lines:
        show_message(axes, otherwise)
        return figure
    for row, (label, tiles) in enumerate(lines):
        axes.text(-0.1, 1.2 * row + 0.48, label, ha="right", va="center", fontsize=8.5)
        for place, (image, caption) in enumerate(tiles):
            width, height = 0.96 * np.array(image.size) / max(image.size)
            axes.imshow(image, extent=(place, place + width, 1.2 * row + height, 1.2 * row))
            axes.text(
                place + width / 2,
                1.2 * row + height + 0.03,
                caption,
                ha="center",
                va="top",
                fontsize=7,
            )
    axes.set(xlim=(0, _ACROSS), ylim=(1.2 * len(lines), 0))
    axes.set_axis_off()
    return figure


def _mapped(rows: pd.DataFrame, views: Views) -> list[tuple[Image.Image, str]]:
    return [(render_image(*views[row], _SIDE), f"row {row}") for row in rows["row"][:_ACROSS]]


def saliency_figure(table: pd.DataFrame, views: Views) -> Figure:
    groups = sorted(table.groupby("predicted_class"), key=lambda group: -len(group[1]))[:_LINES]
    lines = [
        (f"predicted\n{shorten(str(name), 22)}", _mapped(rows, views)) for name, rows in groups
    ]
    title = (
        f"Evidence for the predicted class, by {table['method'].iloc[0]}. Hot areas are outlined"
    )
    return _sheet(title, lines, "")


def implicit_errors_figure(table: pd.DataFrame, views: Views) -> Figure:
    split = table.assign(mechanism=[parts(one, "|") for one in table["mechanism"]])
    split = split.explode("mechanism")
    groups = list(split.groupby(["mechanism", "class"], sort=False))[:_LINES]
    lines = [
        (f"{shorten(readable(m), 24)}\n→ {shorten(c, 22)}", _mapped(rows, views))
        for (m, c), rows in groups
    ]
    title = "Right for an unexpected reason" + ", by simulated workers" * bool(
        table["simulated"].any()
    )
    return _sheet(title, lines, "No implicit error has been found.")


def proposals_figure(table: pd.DataFrame, patches: pd.DataFrame, views: Views) -> Figure:
    lines = []
    for _, best in table.drop_duplicates("concept").iterrows():
        tiles = []
        for patch in patches[patches["concept"] == best["concept"]].itertuples():
            image = render_image(views[patch.row][0], side=_SIDE)
            x, y, reach = patch.x * image.width, patch.y * image.height, _SIDE / 7
            ImageDraw.Draw(image).rectangle(
                (x - reach, y - reach, x + reach, y + reach), outline=SKY, width=3
            )
            tiles.append((image, f"row {patch.row}"))
        about = f"→ {shorten(best['class'], 22)}\ntypicality {best['typicality']:.2f}"
        lines.append((f"{best['concept']}\n{about}", tiles))
    return _sheet(
        "Proposed concepts: their clearest patches, for you to name",
        lines,
        "There are no proposals.",
    )
