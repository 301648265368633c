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


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_result(frame: pd.DataFrame, path: Path, digits: int = 6, *, append: bool = False) -> None:
    escaped = frame.copy()
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            escaped[name] = frame[name].map(_escape)
    escaped.rename(columns=_escape).to_csv(
        path,
        index=False,
        float_format=f"%.{digits}g",
        mode="a" if append else "w",
        header=not append,
    )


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
    records = [cells_of(row) for row in rows]
    undeclared = {name for record in records for name in record}.difference(columns)
    if undeclared:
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
    columns: str  # as `stage.Table` declares them

    @property
    def names(self) -> list[str]:
        """The declared columns, without the patterns that stand for several."""
        declared = self.columns.split()
        return [column.removesuffix(":text") for column in declared if "*" not in column]

    def read(self) -> pd.DataFrame:
        declared = self.columns.split()
        text_columns = [name for name in self.names if f"{name}:text" in declared]
        patterns = [column for column in declared if column == "*" or column.endswith("*:text")]
        if patterns:
            prefixes = tuple(pattern.partition("*")[0] for pattern in patterns)
            undeclared = pd.read_csv(self.path, nrows=0).columns.difference(self.names)
            text_columns += [name for name in undeclared if name.startswith(prefixes)]
        return read_result(self.path, text_columns)

    def write(self, rows: pd.DataFrame | Iterable[object], digits: int = 6) -> None:
        """`rows` are a frame, or dataclasses as `cells_of` reads them."""
        frame = rows if isinstance(rows, pd.DataFrame) else frame_of(rows, self.names)
        if frame.columns.empty:
            frame = pd.DataFrame(columns=self.names)
        columns = list(frame.columns)
        if "*" in self.columns:  # any others may be among them
            columns = [name for name in columns if name in self.names]
        if columns != self.names:
            raise TypeError(f"{self.name} is declared with {self.names}, and was given {columns}")
        write_result(frame, self.path, digits)

    def write_stacked(
        self, parts: Mapping[str, Iterator[pd.DataFrame]], column: str, digits: int = 6
    ) -> None:
        """As `stacked`, for frames that come a part at a time and may not fit in memory."""
        first_parts = {key: next(frames) for key, frames in parts.items()}
        header = stacked({key: frame[:0] for key, frame in first_parts.items()}, column)
        self.write(header)
        for key, later_parts in parts.items():
            for part in chain([first_parts.pop(key)], later_parts):
                aligned = stacked({key: part}, column).reindex(columns=header.columns)
                write_result(aligned, self.path, digits, append=True)
