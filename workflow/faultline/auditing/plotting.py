"""The look that all figures share, and saving them as PNG and PDF."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from faultline.auditing.fonts import IN_USE, USUAL, drawable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442",
)  # fmt: skip
GREY, INK = "#BBBBBB", "#222222"
MOST_ROWS = 45
_DPI = 130


def new_figure(title: str, width: float, height: float) -> Figure:
    # matplotlib ships seaborn's styles, which spares most jobs seconds of importing.
    matplotlib.style.use(["seaborn-v0_8-whitegrid", "seaborn-v0_8-paper"])
    matplotlib.rcParams["font.family"] = USUAL
    # Without this, a class called $5-$10 would be typeset as mathematics.
    matplotlib.rcParams.update({"text.parse_math": False, "axes.formatter.use_mathtext": False})
    # Unhinted text is as wide in a PNG as in a PDF, so that one layout serves both.
    matplotlib.rcParams["text.hinting"] = "no_hinting"
    # Once `save` has laid a figure out, a user's matplotlibrc must not bring another engine.
    matplotlib.rcParams.update({"figure.autolayout": False, "figure.constrained_layout.use": False})
    # In a PDF, images that are merged come out too large after a rasterised artist.
    matplotlib.rcParams["image.composite_image"] = False
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(
        textwrap.fill(drawable(title), int(width * 9.5)), fontweight="bold", fontsize=11
    )
    return figure


def panels(figure: Figure, rows: int, columns: int, **options: Any) -> Any:
    """A (rows, columns) array of axes."""
    return figure.subplots(rows, columns, squeeze=False, **options)


def short(text: str, most: int = 48) -> str:
    """One line of a user's text, cut in the middle so that long names still differ."""
    text = drawable(" ".join(text.split()))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Rows from the top down, with a percent scale across."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", visible=False)


def dots_with_intervals(axes: Axes, rows: Any, offset: float, colour: str, label: str) -> None:
    """`rows` is a table of value, low and high, drawn for `label_rows`."""
    value, low, high = rows.to_numpy(float).T
    places = [row + offset for row in range(len(value))]
    axes.hlines(places, low, high, colour, linewidth=1.2)
    axes.plot(value, places, "o", color=colour, markersize=4.5, label=label)


def log_scale(axes: Axes, axis: str) -> None:
    """A log axis in plain numbers, since matplotlib's own labels need mathematical type."""
    axes.set(**{f"{axis}scale": "log"})
    ticks = axes.xaxis if axis == "x" else axes.yaxis
    ticks.set_major_formatter("{x:g}")
    ticks.set_minor_formatter("")


def say(axes: Axes, text: str) -> None:
    """Fill a panel that has nothing to draw with the reason."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 44), ha="center", va="center", transform=axes.transAxes)


def legend_below(figure: Figure, columns: int = 4) -> None:
    """One legend for all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        columns = max(
            1, min(columns, int(figure.get_figwidth() * 13) // (max(map(len, entries)) + 6))
        )
        figure.set_figheight(figure.get_figheight() + 0.18 * ((len(entries) - 1) // columns))
        where: dict[str, Any] = {"loc": "outside lower center", "ncols": columns, "frameon": False}
        figure.legend(list(entries.values()), list(entries), **where)


def save(figure: Figure, paths: Sequence[Path]) -> None:
    for text in figure.findobj(Text):
        text.set_text(drawable(text.get_text()))
    for text in figure.findobj(Text) if IN_USE[1:] else ():
        text.set_fontfamily(IN_USE)
    if engine := figure.get_layout_engine():
        # Left to `savefig`, each format would be laid out anew and drawn twice.
        figure.set_dpi(_DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)
    for path in paths:
        undated = {"CreationDate": None} if path.suffix == ".pdf" else None
        figure.savefig(path, dpi=_DPI, metadata=undated)
