"""A sheet of one image or sound under every perturbation and severity."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faultline.auditing.plotting import INK, RED, new_figure, shorten
from faultline.data.sounds import Sound, log_mel, mel_filters


def sheet_figure(examples: pd.DataFrame, samples: Mapping[str, Any]) -> Figure:
    """`samples` holds the content of each file in the columns `before` and `after`."""
    first = examples.iloc[0]
    original = samples[first["before"]]
    groups = list(examples.groupby("perturbation", sort=False))
    across = 1 + len(groups[0][1])
    blocks = min(len(groups), max(1, 12 // across))
    lines = math.ceil(len(groups) / blocks)
    view = " as log-mel spectrograms (time across, pitch up)" * isinstance(original, Sound)
    figure = new_figure(
        f"Row {first['row']} ({shorten(first['true_class'], 30)}) at each severity{view}. A "
        "frame and × mark a wrong prediction",
        9.5,
        0.6 + lines * (0.35 + 9.5 / max(blocks * across, 8)),
    )
    # One axes a perturbation, since a hundred would take many seconds to lay out.
    grid = figure.subplots(lines, blocks, squeeze=False).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, (name, rows) in zip(grid, groups, strict=False):
        axes.set_title(shorten(str(name), 30), loc="left", pad=2)
        _tile(axes, 0, original, original, "clean", False)
        for place, row in enumerate(rows.itertuples(), start=1):
            wrong = row.predicted_class not in (row.true_class, "")
            label = f"{row.severity}" + " not run" * (not row.predicted_class)
            _tile(axes, place, samples[row.after], original, label, wrong)
        axes.set(xlim=(-0.03, across), ylim=(-0.22, 0.98))
    return figure


def _tile(axes: Axes, place: int, sample: Any, original: Any, label: str, wrong: bool) -> None:
    if isinstance(sample, Sound):
        window = max(64, sample.rate // 32)
        filters = mel_filters(sample.rate, window, 40, "htk")
        both = np.array([sample.waveform, original.waveform])
        own, clean = log_mel(both, filters, window, window // 4, 1e-9)
        style = {"X": own[::-1], "cmap": "viridis", "vmin": clean.max() - 14, "vmax": clean.max()}
        width = height = 0.94
    else:
        white = 255 if sample.dtype == np.uint8 else 1
        style = {"X": sample, "cmap": "gray", "vmin": 0, "vmax": white}
        height, width = 0.94 * np.array(sample.shape[:2]) / max(sample.shape[:2])
    axes.imshow(extent=(place, place + width, 0, height), **style)
    if wrong:
        axes.plot(
            place + width * np.array([0, 1, 1, 0, 0]),
            height * np.array([0, 0, 1, 1, 0]),
            color=RED,
            linewidth=2,
        )
    text = {"ha": "center", "va": "top", "fontsize": 8, "color": RED if wrong else INK}
    axes.text(place + width / 2, -0.04, label + " ×" * wrong, text)
