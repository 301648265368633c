"""The parts that a report is made of, and how numbers are written in them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

import pandas as pd

from faultline.stats.intervals import Estimate

MOST_ROWS = 200

Cell = Callable[[pd.Series], str]


@dataclass(frozen=True)
class Table:
    source: str  # the CSV file, relative to the report
    header: list[str]
    rows: list[list[str]]
    total: int
    links: list[str] = field(default_factory=list)  # per row, to its samples in the explorer
    plain: int = 0  # the number of cells before the one with the link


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
    title: str
    verdicts: list[str]  # they open its part of the report
    blocks: list[Block]
    warnings: list[str] = field(default_factory=list)
    key: str = ""  # in links. The report sets it to the stage's name
    lead: list[str] = field(
        default_factory=list
    )  # for the summary and the terminal: what no finding says
    checks: list[tuple[str, str]] = field(
        default_factory=list
    )  # requirements, each after its verdict
    measures: dict[str, dict[str, Estimate]] = field(
        default_factory=dict
    )  # the summary's chart, by dataset
    signed: Table | None = None  # for the printed validation summary


def table(source: str, frame: pd.DataFrame, columns: Mapping[str, str | Cell]) -> Table:
    """`columns` maps each heading to a column's name, or to a function of the row."""
    rows = [
        [str(row[cell]) if isinstance(cell, str) else cell(row) for cell in columns.values()]
        for _, row in frame.head(MOST_ROWS).iterrows()
    ]
    return Table(source, list(columns), rows, len(frame))


def linked(
    plain: Table, frame: pd.DataFrame, after: int, view: Callable[[pd.Series], dict[str, str]]
) -> Table:
    """With the cell that follows each row's first `after` leading to a view of the explorer."""
    links = ["#" + urlencode(view(row)) for _, row in frame.head(MOST_ROWS).iterrows()]
    return replace(plain, links=links, plain=after)


def percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{share:.1%}"


def number(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def decimals(value: float, places: int = 2) -> str:
    return "–" if pd.isna(value) else f"{value:.{places}f}"


def probability(value: float) -> str:
    """With three digits that count, also near 1."""
    return (
        f"{value:.3g}"
        if value < 0.99
        else f"{value:.{min(2 - math.floor(math.log10(max(1 - value, 1e-13))), 15)}f}".rstrip("0")
    )


def points(share: float) -> str:
    """A difference of shares, in percentage points."""
    return "–" if pd.isna(share) else f"{100 * share:+.1f}"


def yes_no(value: object) -> str:
    return "–" if pd.isna(value) else "yes" if value else "no"


def shown(column: str, style: Callable[[float], str]) -> Cell:
    return lambda row: style(row[column])


def ranged(value: str, low: str, high: str, style: Callable[[float], str] = percent) -> Cell:
    """Writes `value (low to high)` from three columns."""

    def write(row: pd.Series) -> str:
        interval = "" if pd.isna(row[low]) else f" ({style(row[low])} to {style(row[high])})"
        return style(row[value]) + interval

    return write


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
