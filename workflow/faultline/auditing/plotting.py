"""The look that all figures share, and saving them as PNG and PDF."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from faultline.arrays import Array
from faultline.auditing.fonts import DEFAULT_FONT, FONTS_IN_USE, drawable

if TYPE_CHECKING:
    import pandas as pd

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#F0E442"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW)
GREY = "#BBBBBB"
INK = "#222222"

MAX_ROWS = 45  # of labels in one figure
_DPI = 130


def _use_style() -> None:
    matplotlib.style.use(["seaborn-v0_8-whitegrid", "seaborn-v0_8-paper"])
    matplotlib.rcParams.update(
        {
            "font.family": DEFAULT_FONT,
            # Without these, a class called $5-$10 would be typeset as mathematics.
            "text.parse_math": False,
            "axes.formatter.use_mathtext": False,
            # Unhinted text is as wide in a PNG as in a PDF, so that one layout serves both.
            "text.hinting": "no_hinting",
            # Once `save` has laid a figure out, a user's matplotlibrc must not lay it out again.
            "figure.autolayout": False,
            "figure.constrained_layout.use": False,
            # In a PDF, images that are merged come out too large after a rasterised artist.
            "image.composite_image": False,
        }
    )


def new_figure(title: str, width: float, height: float) -> Figure:
    """The size is in inches."""
    _use_style()
    figure = Figure(figsize=(width, height), layout="constrained")
    wrapped_title = textwrap.fill(drawable(title), int(width * 9.5))
    figure.suptitle(wrapped_title, fontweight="bold", fontsize=11)
    return figure


def panels(
    figure: Figure,
    n_rows: int,
    n_columns: int,
    *,
    sharex: bool = False,
    sharey: bool = False,
    height_ratios: Sequence[float] | None = None,
) -> Array:
    """An array of axes, of shape (n_rows, n_columns)."""
    return figure.subplots(
        n_rows, n_columns, squeeze=False, sharex=sharex, sharey=sharey, height_ratios=height_ratios
    )


def shorten(text: str, max_length: int = 48) -> str:
    """One line of a user's text, cut in the middle so that long names still differ."""
    text = drawable(" ".join(text.split()))
    if len(text) <= max_length:
        return text
    half = max_length // 2
    return f"{text[:half]}…{text[1 - half :]}"


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label the rows from the top down, and show the x axis in percent."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", visible=False)


def dots_with_intervals(
    axes: Axes, rows: "pd.DataFrame", offset: float, colour: str, label: str
) -> None:
    """`rows` has three columns: value, low and high. The axes are those of `label_rows`."""
    value, low, high = rows.to_numpy(float).T
    heights = [row + offset for row in range(len(value))]
    axes.hlines(heights, low, high, colour, linewidth=1.2)
    axes.plot(value, heights, "o", color=colour, markersize=4.5, label=label)


def log_scale(axes: Axes, axis: Literal["x", "y"]) -> None:
    """A log axis in plain numbers, since matplotlib's own labels need mathematical type."""
    axes.set(**{f"{axis}scale": "log"})
    ticks = axes.xaxis if axis == "x" else axes.yaxis
    ticks.set_major_formatter("{x:g}")
    ticks.set_minor_formatter("")


def show_message(axes: Axes, text: str) -> None:
    """Fill a panel that has nothing to draw with the reason."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 44), ha="center", va="center", transform=axes.transAxes)


def legend_below(figure: Figure, max_columns: int = 4) -> None:
    """One legend for all panels. The figure grows to make room for it."""
    handle_of: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        handle_of.update(zip(labels, handles, strict=True))
    if not handle_of:
        return
    characters_per_line = int(figure.get_figwidth() * 13)
    characters_per_entry = max(map(len, handle_of)) + 6
    n_columns = max(1, min(max_columns, characters_per_line // characters_per_entry))
    extra_lines = (len(handle_of) - 1) // n_columns
    figure.set_figheight(figure.get_figheight() + 0.18 * extra_lines)
    figure.legend(
        list(handle_of.values()),
        list(handle_of),
        loc="outside lower center",
        ncols=n_columns,
        frameon=False,
    )


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """Each path's suffix gives its format."""
    texts = figure.findobj(Text)
    for text in texts:
        text.set_text(drawable(text.get_text()))
    if len(FONTS_IN_USE) > 1:
        for text in texts:
            text.set_fontfamily(FONTS_IN_USE)
    if engine := figure.get_layout_engine():
        # Left to `savefig`, each format would be laid out anew and drawn twice.
        figure.set_dpi(_DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)
    for path in paths:
        # With no date in it, the same figure gives the same file.
        metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
        figure.savefig(path, dpi=_DPI, metadata=metadata)
