"""How often each feature flips the prediction, and samples before and after."""

import base64
import io
import textwrap

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from faultline.auditing import plotting
from faultline.auditing.blocks import Media
from faultline.data.texts import shorten_texts
from faultline.stages.shortcuts.examples import Example

_NONE, _SHOWN = "No feature that goes with a class was found.", 4
_PANELS = {"removed": "Removed: leaves the class", "added": "Added: joins the class"}


def flips_figure(rows: pd.DataFrame) -> Figure:
    title = "Does the prediction follow when only the feature changes?"
    figure = plotting.new_figure(title, 8, 1.5 + 0.5 * max(len(rows), 1))
    if rows.empty:
        plotting.show_message(figure.subplots(), _NONE)
        return figure
    labels = [
        f"{plotting.shorten(row['feature'])}\n"
        f"“{plotting.shorten(row['class'], 24)}”: {row['verdict']}"
        for _, row in rows.iterrows()
    ]
    places = np.arange(len(rows))
    for axes, (arm, heading) in zip(
        plotting.panels(figure, 1, 2, sharey=True)[0], _PANELS.items(), strict=True
    ):
        for kind, label, colour, offset in (
            ("flips", "The feature", plotting.RED, -0.17),
            ("sham", "A sham change of the same size", plotting.GREY, 0.17),
        ):
            bars = axes.barh(
                places + offset, rows[f"{arm}_{kind}"], 0.32, color=colour, label=label
            )
            axes.bar_label(bars, fmt="{:.0%}", padding=2, fontsize=8)
        plotting.label_rows(axes, labels)
        axes.set(title=heading, xlim=(0, 1.12), xlabel="Share of the changed samples")
    plotting.legend_below(figure)
    return figure


def _draw(axes: Axes, item: Media) -> None:
    axes.set_axis_off()
    axes.set_title(plotting.shorten(item.label, 36), fontsize=9)
    if item.kind == "text":
        wrapped = textwrap.fill(shorten_texts(item.content, 200), 36, max_lines=7)
        axes.text(0.5, 1, wrapped, ha="center", va="top", fontsize=8, transform=axes.transAxes)
    elif item.kind == "image":
        image = Image.open(io.BytesIO(base64.b64decode(item.content))).convert("RGB")
        axes.imshow(image, interpolation="nearest")
        axes.add_patch(
            Rectangle(
                (0, 0), 1, 1, transform=axes.transAxes, fill=False, color=plotting.BLUE, linewidth=2
            )
        )
    else:
        waveform = scipy.io.wavfile.read(io.BytesIO(base64.b64decode(item.content)))[1]
        power = scipy.signal.spectrogram(
            np.pad(waveform / 32768, (0, 256)), nperseg=256, noverlap=192
        )[2]
        axes.imshow(
            np.log10(power + 1e-12), "magma", aspect="auto", origin="lower", vmin=-9, vmax=-1
        )


def examples_figure(examples: list[Example]) -> Figure:
    """One for each feature and change."""
    shown = list({(one.feature, one.change): one for one in reversed(examples)}.values())[::-1][
        :_SHOWN
    ]
    height = 1.4 if shown and shown[0].items[0].kind == "text" else 1.9
    figure = plotting.new_figure(
        "The same sample, before and after", 6.5, 0.6 + height * max(len(shown), 0.6)
    )
    if not shown:
        plotting.show_message(figure.subplots(), _NONE)
    for part, example in zip(
        figure.subfigures(len(shown) or 1, squeeze=False)[:, 0], shown, strict=False
    ):
        part.suptitle(
            plotting.shorten(f"Row {example.row}: {example.feature}", 80),
            fontsize=9,
            fontweight="bold",
        )
        for axes, item in zip(part.subplots(1, 3), example.items, strict=True):
            _draw(axes, item)
    return figure
