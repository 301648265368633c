"""The parts that a report is made of, and how numbers are written in them."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

import pandas as pd

from faultline.stats.intervals import Estimate

MOST_ROWS = 200  # of a table in the report
_MISSING = "–"

Cell = Callable[[pd.Series], str]  # writes a cell from a row


@dataclass(frozen=True)
class Table:
    source: str  # the CSV file, relative to the report
    header: list[str]
    rows: list[list[str]]
    total: int  # the number of rows in the file
    # For a download: the file's own columns, and the same rows with their numbers unformatted.
    columns: list[str] = field(default_factory=list)
    values: list[list[object]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # per row, to its samples in the explorer
    link_column: int = 0  # the position of the cell that holds a row's link


@dataclass(frozen=True)
class Media:
    kind: Literal["image", "sound", "text"]
    content: str  # PNG or WAV in base 64, or the text
    label: str


@dataclass(frozen=True)
class Card:
    """Samples side by side."""

    title: str
    items: list[Media]


@dataclass(frozen=True)
class Block:
    """A result in words, above its figure and table."""

    title: str
    sentences: list[str]
    figure: Path | None = None
    caption: str = ""
    table: Table | None = None
    cards: list[Card] = field(default_factory=list)
    pointer: str = ""  # a sentence on its samples or files, which an anonymous report lacks


@dataclass(frozen=True)
class Section:
    """All that one stage says in the report."""

    title: str
    verdicts: list[str]  # they open its part of the report
    blocks: list[Block]
    warnings: list[str] = field(default_factory=list)
    key: str = ""  # in links. The report sets it to the stage's name
    # Sentences for the summary and the terminal, on what no finding says.
    lead: list[str] = field(default_factory=list)
    # Sentences on losses, which stand beside the worst finding so that no headline hides one.
    losses: list[str] = field(default_factory=list)
    # The verdict and the text of each requirement.
    checks: list[tuple[str, str]] = field(default_factory=list)
    # The summary's chart: by measure, then by dataset.
    measures: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    signed: Table | None = None  # for the validation summary, which is printed and signed
    paper: dict[str, Table] = field(default_factory=dict)  # for a paper, by their captions


def table(source: str, frame: pd.DataFrame, columns: Mapping[str, str | Cell]) -> Table:
    """`columns` maps each heading to a column's name, or to a function of the row."""
    shown_rows = frame.head(MOST_ROWS)
    rows = [write_row(row, columns) for _, row in shown_rows.iterrows()]
    values = json.loads(shown_rows.to_json(orient="values", double_precision=10))
    return Table(source, list(columns), rows, len(frame), list(frame.columns), values)


def write_row(row: pd.Series, columns: Mapping[str, str | Cell]) -> list[str]:
    return [str(row[cell]) if isinstance(cell, str) else cell(row) for cell in columns.values()]


def linked(
    plain: Table, frame: pd.DataFrame, after: int, view: Callable[[pd.Series], dict[str, str]]
) -> Table:
    """Make each row's cell at the position `after` a link to the explorer.

    `view` gives the link's parameters for a row of `frame`.
    """
    links = ["#" + urlencode(view(row)) for _, row in frame.head(MOST_ROWS).iterrows()]
    return replace(plain, links=links, link_column=after)


def percent(share: float) -> str:
    return _MISSING if pd.isna(share) else f"{share:.1%}"


def number(value: float) -> str:
    """With three significant digits, or as a whole number from 100 on."""
    if pd.isna(value):
        return _MISSING
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def decimals(value: float, places: int = 2) -> str:
    return _MISSING if pd.isna(value) else f"{value:.{places}f}"


def probability(value: float) -> str:
    """With three significant digits. Near 1, they are those of the distance from 1."""
    if not 0 <= value < 1:  # a logged score on a scale of its own
        return f"{value:g}"
    if value < 0.99:
        return f"{value:.3g}"
    exponent = math.floor(math.log10(max(1 - value, 1e-13)))
    places = min(2 - exponent, 15)
    return f"{value:.{places}f}".rstrip("0")


def points(share: float) -> str:
    """A difference of shares, in percentage points."""
    return _MISSING if pd.isna(share) else f"{100 * share:+.1f}"


def yes_no(value: object) -> str:
    if pd.isna(value):
        return _MISSING
    return "yes" if value else "no"


def shown(column: str, style: Callable[[float], str]) -> Cell:
    """Writes one column in this style."""
    return lambda row: style(row[column])


def ranged(value: str, low: str, high: str, style: Callable[[float], str] = percent) -> Cell:
    """Writes `value (low to high)` from three columns."""

    def write(row: pd.Series) -> str:
        interval = "" if pd.isna(row[low]) else f" ({style(row[low])} to {style(row[high])})"
        return style(row[value]) + interval

    return write


def with_bounds(column: str, style: Callable[[float], str] = percent) -> Cell:
    """Writes a column with its interval, which is in `COLUMN_low` and `COLUMN_high`."""
    return ranged(column, f"{column}_low", f"{column}_high", style)
