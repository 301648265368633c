"""The owner's corrections to a table's labels, from filled copies of wrong_labels.csv."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from faultline.config.datasets import Corrections
from faultline.data.identity import describe, key_remedy, loose_cell
from faultline.data.samples import Correction, Samples
from faultline.data.sheets import Entry, read_lines
from faultline.data.spelling import fold, fold_header
from faultline.errors import FaultlineError, listing

COLUMNS = ("dataset", "source", "label", "id", "identity", "applied")
_TABLE_LABEL = "(label)"  # in an identity. It tells copies of one sample apart
_MOST_COLUMNS = 200  # in an identity, which must fit into a spreadsheet's cell


@dataclass(frozen=True)
class Location:
    """The samples that a sheet's line may be about."""

    indices: list[int]
    by_row: bool = False  # only the line's row number chose them
    ambiguous: bool = False  # they are different samples, and nothing says which is meant


class Finder:
    """Between a sheet's lines and their samples, also after the table was sorted or extended."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._described = describe(samples)
        self._by_row = {str(row): index for index, row in enumerate(samples.rows)}
        self._lookups: dict[object, dict[tuple[str, ...], list[int]]] = {}

    @cached_property
    def ids(self) -> list[str]:
        """For the sheet's column `id`."""
        if self._described.key:
            return self._described.cells[self._described.key]
        return self._samples.ids or [""] * len(self._samples)

    def identity(self, index: int) -> str:
        """For the sheet's column `identity`."""
        columns = list(self._described.cells.items())[:_MOST_COLUMNS]
        cells = {name: column[index] for name, column in columns}
        cells[_TABLE_LABEL] = self._samples.labels[index] if self._samples.labels else ""
        return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))

    def locate(self, entry: Entry) -> Location:
        identity = _parsed_identity(entry)
        table_label = identity.pop(_TABLE_LABEL, None)
        shared = {name: cell for name, cell in identity.items() if name in self._described.cells}
        key = self._described.key
        if key in shared:
            return Location(self._with_cells({key: shared[key]}))
        if source := entry.cells.get("source"):
            copies = self._with_values("source", (source,))
            if table_label is not None:
                return Location(self._narrowed(copies, shared, table_label))
            return self._at_row(entry, copies) or Location(copies)
        if table_label is not None:
            alike = self._with_cells(shared)
            if len(alike) < 2:
                return Location(alike)
            # A key that was set since is taken for the remedy, which keeps the order of the rows.
            return (key and self._at_row(entry, alike)) or Location(alike, ambiguous=True)
        if name := entry.cells.get("id"):
            alike = self._with_values("id", (name,))
            return self._at_row(entry, alike) or Location(alike, ambiguous=len(alike) > 1)
        index = self._by_row.get(fold(entry.cells["row"]))
        return Location([] if index is None else [index], by_row=True)

    def _at_row(self, entry: Entry, among: list[int]) -> Location | None:
        index = self._by_row.get(fold(entry.cells["row"]))
        if index is None or index not in among:
            return None
        return Location([index], by_row=len(among) > 1)

    def _narrowed(self, copies: list[int], cells: dict[str, str], table_label: str) -> list[int]:
        """Of the copies of a file or a text, those that are still as the line describes them."""
        if len(copies) < 2:
            return copies
        alike = set(self._with_cells(cells))
        copies = [index for index in copies if index in alike] or copies
        labels = self._samples.labels or []
        return [index for index in copies if fold(labels[index]) == fold(table_label)] or copies

    def _with_cells(self, cells: dict[str, str]) -> list[int]:
        return self._with_values(tuple(cells), tuple(cells.values()))

    def _with_values(self, columns: str | tuple[str, ...], values: tuple[str, ...]) -> list[int]:
        """Another spelling will do, unless two of the table's own differ in no more than that."""
        exact = self._lookup(columns, str)
        if values in exact:
            return exact[values]
        loose = self._lookup(columns, loose_cell)
        return loose.get(tuple(map(loose_cell, values)), []) if len(loose) == len(exact) else []

    def _lookup(
        self, columns: str | tuple[str, ...], spell: Callable[[str], str]
    ) -> dict[tuple[str, ...], list[int]]:
        """`columns` are the table's, or else the sheet's `source` or `id`."""
        if (columns, spell) not in self._lookups:
            rows: Sequence[tuple[str, ...]]
            if columns == "source":
                rows = [(self._samples.name(index),) for index in range(len(self._samples))]
            elif columns == "id":
                rows = [(name,) for name in self.ids]
            else:
                rows = self._described.rows(columns)
            lookup = defaultdict[tuple[str, ...], list[int]](list)
            for index, row in enumerate(rows):
                lookup[tuple(map(spell, row))].append(index)
            self._lookups[columns, spell] = lookup
        return self._lookups[columns, spell]


def _parsed_identity(entry: Entry) -> dict[str, str]:
    try:
        cells = json.loads(entry.cells.get("identity") or "{}")
        return {fold_header(name): str(cell) for name, cell in cells.items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise FaultlineError(
            f"{entry.place}: its `identity` is damaged. Copy it from wrong_labels.csv again."
        ) from error


def is_carried(entry: Entry) -> bool:
    """Whether a run wrote this correction into the sheet, and nobody has changed it since."""
    return fold(entry.cells.get("applied", "")) == fold(entry.cells["corrected"])


def with_corrections(samples: Samples, given: Corrections) -> Samples:
    finder = Finder(samples)
    names = {"", *map(fold, given.dataset)}
    by_row = defaultdict[int, list[Correction]](list)
    unchanged = []
    others = set[str]()
    for file in given.file:
        for entry in read_lines(Path(file), "corrected", COLUMNS):
            if fold(entry.cells.get("dataset", "")) not in names:
                others.update([entry.cells["dataset"]] if entry.cells["corrected"] else [])
                continue
            location = finder.locate(entry)
            if entry.cells["corrected"]:
                _refuse_unlocated(entry, location, samples, given)
            for index in location.indices:
                line = _correction(entry, samples.rows[index], location.by_row)
                if line.new:
                    by_row[line.row] = _added(by_row[line.row], line)
                elif line.by_row:
                    unchanged.append(line)
    corrections = [line for lines in by_row.values() for line in lines]
    remark = f"{len(corrections):,} label(s) are taken from {', '.join(given.file)}."
    if others:
        remark += f" Those for {listing(sorted(others))} are not for {given.dataset[0]}."
    return replace(
        samples, corrections=corrections, uncorrected=unchanged, remarks=[*samples.remarks, remark]
    )


def _correction(entry: Entry, row: int, by_row: bool) -> Correction:
    return Correction(
        row=row,
        old=entry.cells.get("label", ""),
        new=entry.cells["corrected"],
        place=entry.place,
        applied=entry.cells.get("applied", ""),
        by_row=by_row,
    )


def _added(earlier: list[Correction], line: Correction) -> list[Correction]:
    """A row's corrections with one more. A line that a run carried over gives way to one that a
    person wrote, and a line that a person changed replaces what it was carried over from."""

    def carried(other: Correction) -> bool:
        return fold(other.applied) == fold(other.new)

    def same_question(other: Correction) -> bool:  # a multi-label row has one for each class
        return fold(other.old) == fold(line.old)

    if carried(line) and any(same_question(other) and not carried(other) for other in earlier):
        return earlier
    kept = [
        other
        for other in earlier
        if fold(other.new) not in (fold(line.applied), fold(line.new))
        and not (carried(other) and same_question(other))
    ]
    return [*kept, line]


def _refuse_unlocated(
    entry: Entry, location: Location, samples: Samples, given: Corrections
) -> None:
    if location.ambiguous:
        rows = listing((samples.rows[index] for index in location.indices), 3)
        raise FaultlineError(
            f"{entry.place}: nothing but their order tells rows {rows} of {samples.table} apart, "
            f"so sorting it would move this correction. {key_remedy(given.dataset[0])} If the "
            "order has changed already, write the sample's present `row` on this line as well."
        )
    if location.indices:
        return
    column = next((name for name in ("source", "identity", "id") if entry.cells.get(name)), None)
    described = f" with the {column} {entry.cells[column]!r:.120}" if column else ""
    raise FaultlineError(
        f"{entry.place}: the dataset has no row {entry.cells['row']}{described} in "
        f"{samples.table}, nor any other like it. If the sample has gone, remove this line. If it "
        "has changed, write its present `row`, and empty the line's `source`, `id` and `identity`."
    )
