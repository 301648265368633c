"""Result tables as CSV, in which users' text stays text when a spreadsheet opens them."""

import re
from pathlib import Path

import pandas as pd

# What a spreadsheet would run as a formula, or take as its own escape. Numbers are safe.
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)[=+\-@\t\r']")
_TEXT_COLUMNS = (
    "dataset", "candidate", "subgroup", "group", "class", "true_class", "note", "source", "reason",
    "perturbation", "predicted_class", "before", "after", "chain", "layer", "image", "mechanism",
    "concept", "expected", "examples", "waiting_for", "item", "answer", "worker", "raw", "term",
    "within", "rule", "among", "unexpected", "order", "other",
)  # fmt: skip


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_result(frame: pd.DataFrame, path: Path) -> None:
    safe = frame.copy()
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            safe[name] = frame[name].map(_escaped)
    safe.rename(columns=_escaped).to_csv(path, index=False, float_format="%.6g")


def read_result(path: Path) -> pd.DataFrame:
    """A table from `write_result`, with `NA` and `007` still text."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    if frame.empty:  # pandas takes a column with no cells for text
        frame = frame.astype(dict.fromkeys(frame.columns.difference(_TEXT_COLUMNS), float))
    for name in frame.columns.intersection(_TEXT_COLUMNS):
        frame[name] = frame[name].fillna("").str.removeprefix("'")
    return frame
