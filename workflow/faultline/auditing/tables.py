"""Result tables as CSV, in which users' text stays text when a spreadsheet opens them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from faultline.stats.intervals import Estimate

# What a spreadsheet would run as a formula, or take as its own escape. Numbers are safe.
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)[=+\-@\t\r']")


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_result(frame: pd.DataFrame, path: Path, digits: int = 6, *, append: bool = False) -> None:
    safe = frame.copy()
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            safe[name] = frame[name].map(_escaped)
    options = {"mode": "a", "header": False} if append else {}
    safe.rename(columns=_escaped).to_csv(path, index=False, float_format=f"%.{digits}g", **options)


def cells_of(row: object) -> dict[str, object]:
    """A dataclass as a table's row, with a column for each field.

    An `Estimate` gives the columns NAME, NAME_low and NAME_high, and another dataclass gives its
    own columns. A field that is None leaves its cells blank, and `class_` is the column `class`.
    """
    if not is_dataclass(row):
        raise TypeError(f"a table's row must be a dataclass, not {type(row).__name__}")
    cells: dict[str, object] = {}
    for field in fields(row):
        name = field.name.removesuffix("_")
        value = getattr(row, field.name)
        if isinstance(value, Estimate):
            cells |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        elif is_dataclass(value):
            cells |= cells_of(value)
        elif value is not None:
            cells[name] = value
    return cells


def frame_of(rows: Iterable[object], columns: list[str]) -> pd.DataFrame:
    """From dataclasses, whose fields must be among the columns."""
    rows = list(rows)
    if rows and not is_dataclass(rows[0]):  # TRANSITION: dicts, and rows by position
        return pd.DataFrame(rows, columns=columns)
    records = [cells_of(row) for row in rows]
    if undeclared := {name for record in records for name in record}.difference(columns):
        raise TypeError(f"the columns {sorted(undeclared)} are not among {columns}")
    return pd.DataFrame(records, columns=columns)


def stacked(frames: Mapping[str, pd.DataFrame], column: str) -> pd.DataFrame:
    """One table, with each frame's key in a first column."""
    return pd.concat(frames, names=[column]).reset_index(level=0)


def read_result(path: Path, text: Iterable[str] = ()) -> pd.DataFrame:
    """A table from `write_result`. In the columns `text`, `NA` and `007` are still text."""
    types = dict.fromkeys(text, str)
    frame = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], low_memory=False)
    if frame.empty:  # pandas takes a column with no cells for text
        frame = frame.astype(dict.fromkeys(frame.columns.difference([*types]), float))
    for name in frame.columns.intersection([*types]):
        frame[name] = frame[name].fillna("").str.removeprefix("'")
    return frame


@dataclass(frozen=True)
class TableFile:
    """A stage's declared table, as a job gets it. Only such jobs depend on its declaration."""

    path: Path
    name: str
    columns: str

    @property
    def names(self) -> list[str]:
        return [one.removesuffix(":text") for one in self.columns.split() if "*" not in one]

    def read(self) -> pd.DataFrame:
        declared = self.columns.split()
        text = [name for name in self.names if f"{name}:text" in declared]
        starts = tuple(
            one.partition("*")[0] for one in declared if one == "*" or one.endswith("*:text")
        )
        if starts:
            others = pd.read_csv(self.path, nrows=0).columns.difference(self.names)
            text += [name for name in others if name.startswith(starts)]
        return read_result(self.path, text)

    def write(self, rows: pd.DataFrame | Iterable[object], digits: int = 6) -> None:
        """`rows` are a frame, or dataclasses as `cells_of` reads them."""
        frame = rows if isinstance(rows, pd.DataFrame) else frame_of(rows, self.names)
        frame = frame if len(frame.columns) else pd.DataFrame(columns=self.names)
        known = [name for name in frame.columns if name in self.names or "*" not in self.columns]
        if known != self.names:
            raise TypeError(f"{self.name} is declared with {self.names}, and was given {known}")
        write_result(frame, self.path, digits)

    def write_stacked(
        self, parts: Mapping[str, Iterator[pd.DataFrame]], column: str, digits: int = 6
    ) -> None:
        """As `stacked`, for frames that come a part at a time and may not fit in memory."""
        firsts = {key: next(own) for key, own in parts.items()}
        self.write(header := stacked({key: own[:0] for key, own in firsts.items()}, column))
        for key, rest in parts.items():
            for part in chain([firsts.pop(key)], rest):
                whole = stacked({key: part}, column).reindex(columns=header.columns)
                write_result(whole, self.path, digits, append=True)
