"""Columns of 1 and 0, one for each class, as one column of labels."""

from collections import Counter
from contextlib import suppress

from faultline.config.datasets import Dataset
from faultline.data.spelling import SPREADSHEET_ERRORS, fold, number
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing

FLAGS = {"1": "positive", "0": "negative", "-1": "uncertain", "": "blank"}
FLAGS |= dict.fromkeys(("true", "yes"), "positive") | dict.fromkeys(("false", "no"), "negative")
NONE, UNMENTIONED = "(none)", "(blank)"  # no class; the second is no label if a row must have one
UNKNOWN = "(unknown) "  # before a class of which a row says nothing sure


def flag(cell: str) -> str:
    """What a cell says, in any spelling of its number. Nothing, if it is no flag."""
    if cell in SPREADSHEET_ERRORS:
        return "unknown"
    with suppress(ValueError):
        cell = f"{number(cell):g}".removeprefix("nan")
    return FLAGS.get(fold(cell), "")


def _meanings(table: Table, parts: list[str], allowed: set[str]) -> list[tuple[str, ...]]:
    columns = []
    for part in parts:
        cells = table.columns[part]
        known = {cell: flag(cell) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, meaning in known.items() if meaning not in allowed):
            raise FaultlineError(
                f"{table.path}, row {table.rows[cells.index(cell)]}: of the `one_hot` columns "
                f"{listing(parts)}, {part!r} holds {cell!r}. Use 0 or 1."
            )
        columns.append([known[cell] for cell in cells])
    return list(zip(*columns, strict=True))


def attribute_from_flags(table: Table, parts: list[str]) -> list[str]:
    return [
        "|".join(part for part, own in zip(parts, row, strict=True) if own == "positive")
        or ("" if "blank" in row else NONE)
        for row in _meanings(table, parts, {"positive", "negative", "blank"})
    ]


def labels_from_flags(table: Table, parts: list[str], dataset: Dataset) -> list[str]:
    """A row with several ones gets them joined by `|`, as a multi-label cell."""
    rows = _meanings(table, parts, {*FLAGS.values(), "unknown"})
    kinds, counts = set(rows), Counter(own for row in rows for own in row)
    meant = {"uncertain": dataset.uncertain, "blank": dataset.blank or "negative"}
    # Where blanks stand beside other answers, a blank row is one in which nothing was found.
    mixed = ("blank" in row and ("negative" in row or row.count("positive") > 1) for row in kinds)
    sparse = dataset.blank or counts["uncertain"] or any(mixed)
    if not sparse:
        counts["blank"] -= len(parts) * rows.count(("blank",) * len(parts))
    if counts["uncertain"]:
        table.remarks.append(
            f"{counts['uncertain']:,} label cell(s) are -1, and count as {dataset.uncertain}. "
            "`uncertain` sets this."
        )
    if counts["unknown"]:
        table.remarks.append(
            f"{counts['unknown']:,} label cell(s) are errors, and count as unknown."
        )
    if counts["blank"]:
        table.remarks.append(
            f"{counts['blank']:,} label cell(s) are blank, and count as {meant['blank']}. "
            "`blank` sets this."
        )

    def label(row: tuple[str, ...]) -> str:
        said = dict(zip(parts, (meant.get(own, own) for own in row), strict=True))
        if set(said.values()) == {"unknown"} or (set(row) == {"blank"} and not sparse):
            return ""
        named = (UNKNOWN * (v == "unknown") + k for k, v in said.items() if v != "negative")
        return "|".join(named) or (UNMENTIONED if "blank" in row else NONE)

    labels = {row: label(row) for row in kinds}
    return [labels[row] for row in rows]


def settled_flags(cells: list[str], dataset: Dataset) -> list[str]:
    """One column of 1, 0, -1 and blanks, as `uncertain` and `blank` say to read it."""
    digits = {"positive": "1", "negative": "0"}
    given = {"-1": digits.get(dataset.uncertain), "": digits.get(dataset.blank or "")}
    if not any(given.values()) or not set(map(fold, set(cells))) <= set(FLAGS):
        return cells
    return [given.get(fold(cell)) or cell for cell in cells]
