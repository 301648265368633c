"""Sheets that Faultline writes and people fill in, and how their lines find their samples."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultline.data.cells import fold, fold_header
from faultline.data.identity import Cells, fingerprint_samples, normalise_cells
from faultline.data.samples import Samples
from faultline.data.tables import read_table
from faultline.errors import FaultlineError

# The latest format of each kind of sheet, by the column that people fill in.
SHEET_VERSIONS = {"label": 1, "corrected": 2}

_IDENTITY_LABEL = "(label)"  # the table's label in an identity. It tells copies of a sample apart
_MAX_IDENTITY_COLUMNS = 200  # an identity must fit into a spreadsheet's cell


@dataclass(frozen=True)
class SheetLine:
    place: str  # the sheet and its row, for messages
    cells: dict[str, str]


def read_all_lines(path: Path, answer: str, optional: Sequence[str]) -> Iterator[SheetLine]:
    """Every line, whether its column `answer` is filled in or not."""
    table = read_table(path, ["row", answer], optional=[*optional, "format_version"])
    latest_version = SHEET_VERSIONS[answer]
    readable_versions = ["", *map(str, range(1, latest_version + 1))]
    for row, *values in zip(table.rows, *table.columns.values(), strict=True):
        place = f"{path}, row {row}"
        cells = {
            name: value.removeprefix("'") for name, value in zip(table.columns, values, strict=True)
        }
        if fold(cells.get("format_version", "")) not in readable_versions:
            raise FaultlineError(
                f"{place}: its `format_version` is {cells['format_version']}, and "
                f"this Faultline reads up to {latest_version}. Upgrade Faultline."
            )
        yield SheetLine(place, cells)


def read_answered_lines(path: Path, answer: str, optional: Sequence[str]) -> Iterator[SheetLine]:
    """The lines whose column `answer` is filled in."""
    return (line for line in read_all_lines(path, answer, optional) if line.cells[answer])


def refuse_to_overwrite(
    path: Path,
    answer: str,
    remedy: str,
    kept: Callable[[SheetLine], bool] = lambda _: False,
    columns: Sequence[str] = ("key",),
) -> None:
    """Stop a run that would overwrite answers which only this sheet holds.

    `kept` says whether a line's answer is saved elsewhere, and `columns` are those that it reads.
    """
    if not path.is_file() or len(path.read_bytes().strip().splitlines()) < 2:
        return
    try:
        lines = list(read_answered_lines(path, answer, columns))
    except FaultlineError as error:
        raise FaultlineError(
            f"{path} has been edited and cannot be read, and a run would overwrite it. Move it "
            f"out of `results`. {error}"
        ) from error
    unsaved = [line for line in lines if not kept(line)]
    if unsaved:
        raise FaultlineError(
            f"{unsaved[0].place}: `{answer}` is filled in on {len(unsaved):,} line(s) that only "
            f"this sheet holds, and a run would overwrite it. {remedy}"
        )


@dataclass(frozen=True)
class Location:
    """The samples that a sheet's line may be about."""

    indices: list[int]
    by_row: bool = False  # only the line's row number chose them
    ambiguous: bool = False  # they are different samples, and nothing says which is meant


class SampleFinder:
    """Ties the lines of wrong_labels.csv to samples, even after the table was sorted or grew."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._fingerprints = fingerprint_samples(samples)
        self._index_of_row = {str(row): index for index, row in enumerate(samples.rows)}
        self._lookups_by_columns: dict[tuple[str, ...], _RowLookup] = {}

    @cached_property
    def ids(self) -> list[str]:
        """What the sheet's column `id` holds for each sample."""
        if self._fingerprints.key:
            return self._fingerprints.cells[self._fingerprints.key]
        return self._samples.ids or [""] * len(self._samples)

    def identity(self, index: int) -> str:
        """What the sheet's column `identity` holds: the sample's cells and label, as JSON."""
        columns = list(self._fingerprints.cells.items())[:_MAX_IDENTITY_COLUMNS]
        cells = {name: column[index] for name, column in columns}
        cells[_IDENTITY_LABEL] = self._samples.labels[index] if self._samples.labels else ""
        return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))

    def locate(self, line: SheetLine) -> Location:
        """Go by the first that the line has of a key, a source, an identity, an id and a row."""
        identity = _parse_identity(line)
        label = identity.pop(_IDENTITY_LABEL, None)  # None if the line has no identity
        cells = {name: cell for name, cell in identity.items() if name in self._fingerprints.cells}
        key = self._fingerprints.key
        if key in cells:
            return Location(self._find_by_cells({key: cells[key]}))

        if source := line.cells.get("source"):
            copies = self._source_lookup.find((source,))
            if label is not None:
                return Location(self._narrow_copies(copies, cells, label))
            return self._choose_by_row(line, copies) or Location(copies)

        if label is not None:
            indices = self._find_by_cells(cells)
            if len(indices) < 2:
                return Location(indices)
            # If a key has been set since, the user followed `key_remedy` and kept the rows' order.
            location = self._choose_by_row(line, indices) if key else None
            return location or Location(indices, ambiguous=True)

        if sample_id := line.cells.get("id"):
            indices = self._id_lookup.find((sample_id,))
            location = self._choose_by_row(line, indices)
            return location or Location(indices, ambiguous=len(indices) > 1)

        index = self._index_of_row.get(fold(line.cells["row"]))
        return Location([] if index is None else [index], by_row=True)

    def _choose_by_row(self, line: SheetLine, indices: list[int]) -> Location | None:
        index = self._index_of_row.get(fold(line.cells["row"]))
        if index is None or index not in indices:
            return None
        return Location([index], by_row=len(indices) > 1)

    def _narrow_copies(self, copies: list[int], cells: dict[str, str], label: str) -> list[int]:
        """Of the copies of a file or a text, those that are still as the line describes them."""
        if len(copies) < 2:
            return copies
        same_cells = set(self._find_by_cells(cells))
        copies = [index for index in copies if index in same_cells] or copies
        labels = self._samples.labels or []
        return [index for index in copies if fold(labels[index]) == fold(label)] or copies

    def _find_by_cells(self, cells: dict[str, str]) -> list[int]:
        columns = tuple(cells)
        if columns not in self._lookups_by_columns:
            self._lookups_by_columns[columns] = _RowLookup(self._fingerprints.rows(columns))
        return self._lookups_by_columns[columns].find(tuple(cells.values()))

    @cached_property
    def _source_lookup(self) -> "_RowLookup":
        return _RowLookup([(self._samples.name(index),) for index in range(len(self._samples))])

    @cached_property
    def _id_lookup(self) -> "_RowLookup":
        return _RowLookup([(sample_id,) for sample_id in self.ids])


class _RowLookup:
    def __init__(self, rows: list[Cells]) -> None:
        self._rows = rows
        self._exact = _group_indices(rows)

    @cached_property
    def _normalised(self) -> dict[Cells, list[int]]:
        return _group_indices(map(normalise_cells, self._rows))

    def find(self, cells: Cells) -> list[int]:
        """Another spelling will do, unless two of the table's rows differ only in spelling."""
        if cells in self._exact:
            return self._exact[cells]
        if len(self._normalised) != len(self._exact):
            return []
        return self._normalised.get(normalise_cells(cells), [])


def _group_indices(rows: Iterable[Cells]) -> dict[Cells, list[int]]:
    indices = defaultdict[Cells, list[int]](list)
    for index, row in enumerate(rows):
        indices[row].append(index)
    return indices


def _parse_identity(line: SheetLine) -> dict[str, str]:
    try:
        cells = json.loads(line.cells.get("identity") or "{}")
        return {fold_header(name): str(cell) for name, cell in cells.items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise FaultlineError(
            f"{line.place}: its `identity` is damaged. Copy it from wrong_labels.csv again."
        ) from error
