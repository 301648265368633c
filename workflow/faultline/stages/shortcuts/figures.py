"""How often each feature flips the prediction, and samples before and after a change."""

import base64
import io
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from faultline.auditing import plotting
from faultline.auditing.tables import TableFile
from faultline.data.texts import shorten_texts
from faultline.stages.shortcuts.report import Example, load_examples

_NO_FEATURES = "No feature that goes with a class was found."
_MAX_EXAMPLES = 4
_ARM_TITLES = {"removed": "Removed: leaves the class", "added": "Added: joins the class"}


def _draw_bars(axes: Axes, shares: pd.Series, offset: float, colour: str, label: str) -> None:
    bars = axes.barh(np.arange(len(shares)) + offset, shares, 0.32, color=colour, label=label)
    axes.bar_label(bars, fmt="{:.0%}", padding=2, fontsize=8)


def flips_figure(trials: pd.DataFrame) -> Figure:
    title = "Does the prediction follow when only the feature changes?"
    figure = plotting.new_figure(title, width=8, height=1.5 + 0.5 * max(len(trials), 1))
    if trials.empty:
        plotting.show_message(figure.subplots(), _NO_FEATURES)
        return figure
    labels = [
        f"{plotting.shorten(row['feature'])}\n"
        f"“{plotting.shorten(row['class'], 24)}”: {row['verdict']}"
        for _, row in trials.iterrows()
    ]
    panels = plotting.panels(figure, 1, 2, sharey=True)[0]
    for axes, (arm, arm_title) in zip(panels, _ARM_TITLES.items(), strict=True):
        flips = trials[f"{arm}_flips"]
        sham_flips = trials[f"{arm}_sham"]
        _draw_bars(axes, flips, -0.17, plotting.RED, "The feature")
        _draw_bars(axes, sham_flips, 0.17, plotting.GREY, "A sham change of the same size")
        plotting.label_rows(axes, labels)
        axes.set(title=arm_title, xlim=(0, 1.12), xlabel="Share of the changed samples")
    plotting.legend_below(figure)
    return figure


def _draw_text(axes: Axes, content: str) -> None:
    wrapped = textwrap.fill(shorten_texts(content, 200), 36, max_lines=7)
    axes.text(0.5, 1, wrapped, ha="center", va="top", fontsize=8, transform=axes.transAxes)


def _draw_image(axes: Axes, content: str) -> None:
    image = Image.open(io.BytesIO(base64.b64decode(content))).convert("RGB")
    axes.imshow(image, interpolation="nearest")
    frame = Rectangle(
        (0, 0), 1, 1, transform=axes.transAxes, fill=False, color=plotting.BLUE, linewidth=2
    )
    axes.add_patch(frame)


def _draw_spectrogram(axes: Axes, content: str) -> None:
    _, waveform = scipy.io.wavfile.read(io.BytesIO(base64.b64decode(content)))
    padded = np.pad(waveform / 32768, (0, 256))
    _, _, power = scipy.signal.spectrogram(padded, nperseg=256, noverlap=192)
    axes.imshow(np.log10(power + 1e-12), "magma", aspect="auto", origin="lower", vmin=-9, vmax=-1)


_DRAW_BY_MEDIUM = {"text": _draw_text, "image": _draw_image, "sound": _draw_spectrogram}


def examples_figure(examples: list[Example]) -> Figure:
    """One example for each feature and change."""
    # Going backwards leaves the first example of each.
    firsts = {(example.feature, example.change): example for example in reversed(examples)}
    shown = list(reversed(firsts.values()))[:_MAX_EXAMPLES]
    row_height = 1.4 if shown and shown[0].items[0].kind == "text" else 1.9
    height = 0.6 + row_height * max(len(shown), 0.6)
    figure = plotting.new_figure("The same sample, before and after", width=6.5, height=height)
    if not shown:
        plotting.show_message(figure.subplots(), _NO_FEATURES)
    subfigures = figure.subfigures(len(shown) or 1, squeeze=False)[:, 0]
    for subfigure, example in zip(subfigures, shown, strict=False):
        title = plotting.shorten(f"Row {example.row}: {example.feature}", 80)
        subfigure.suptitle(title, fontsize=9, fontweight="bold")
        for axes, item in zip(subfigure.subplots(1, 3), example.items, strict=True):
            axes.set_axis_off()
            axes.set_title(plotting.shorten(item.label, 36), fontsize=9)
            _DRAW_BY_MEDIUM[item.kind](axes, item.content)
    return figure


def plot_shortcuts(
    features: TableFile, saved_examples: Path, flips: list[Path], examples: list[Path]
) -> None:
    plotting.save(flips_figure(features.read()), flips)
    plotting.save(examples_figure(load_examples(saved_examples)), examples)
