"""What a study reports: tables as CSV and LaTeX, and verdicts of one sentence each."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from faultline.auditing.tables import read_result, write_result

# A row of a table, by the names of its columns.
Row = dict[str, object]

_ROWS_ON_A_PAGE = 40
_TEXT_COLUMNS = ("data", "reference", "candidate", "class", "among", "order")


class Verdict(NamedTuple):
    measure: str
    value: float
    aim: float | None
    detail: str  # the value in words

    @property
    def sentence(self) -> str:
        return f"{self.measure}: {self.detail}."

    @classmethod
    def of_share(cls, measure: str, flags: pd.Series, aim: float | None = None) -> "Verdict":
        """The share of the flags that are true."""
        share = float(flags.astype(float).mean())
        detail = f"{int(flags.sum())} of {len(flags)}"
        if len(flags):
            detail += f" ({share:.0%})"
        return cls(measure, share, aim, detail)


class Measurements(NamedTuple):
    """The outcome of a benchmark."""

    table: pd.DataFrame
    verdicts: list[str]


def write_summary(
    table: pd.DataFrame, paths: Sequence[Path], typeset: pd.DataFrame | None = None
) -> None:
    """Write the table as CSV, and as LaTeX for the packages booktabs and longtable.

    `typeset` is what the LaTeX shows in its place. Its headings are LaTeX already.
    """
    csv_path, latex_path = paths
    write_result(table, csv_path)
    if typeset is None:
        typeset = table.rename(columns=lambda name: name.replace("_", " ").capitalize())
    style = typeset.style.hide().format(na_rep="", escape="latex")
    style = style.format("{:.3g}", subset=typeset.select_dtypes("float").columns, na_rep="")
    environment = "longtable" if len(typeset) > _ROWS_ON_A_PAGE else None
    style.to_latex(latex_path, hrules=True, environment=environment, encoding="utf-8")


def read_summary(path: Path) -> pd.DataFrame:
    return read_result(path, _TEXT_COLUMNS)


def read_rows(paths: Iterable[Path]) -> pd.DataFrame:
    """One table from JSON files that each hold a list of rows."""
    return pd.DataFrame([row for path in paths for row in json.loads(path.read_bytes())])


def write_verdicts(sentences: Iterable[str], path: Path) -> None:
    """The Snakefile prints this file at the end of a run."""
    path.write_text("".join(f"{sentence}\n" for sentence in sentences), encoding="utf-8")


def count_outcomes(outcomes: Sequence[pd.Series], groups: pd.Series) -> pd.DataFrame:
    """Two columns for each series of flags: how many a group has, and how many are true."""
    counts = [flags.groupby(groups).agg(["size", "sum"]) for flags in outcomes]
    return pd.concat(counts, axis=1)
