"""Tables as people save them, in any format, read as columns of text."""

import gc
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from faultline import limits
from faultline.data.cells import fold_header
from faultline.data.folders import read_folder, sample_suffixes
from faultline.data.table_formats import (
    HEADER_SEARCH_ROWS,
    UNCOMPUTED_FORMULA,
    Block,
    Record,
    each_record,
    find_dialect,
    find_header,
    format_suffix,
    in_blocks,
    read_delimited,
    read_json,
    read_parquet,
    read_workbook,
    too_many_rows_error,
)
from faultline.errors import FaultlineError, listing, suggestion

_PARQUET_SUFFIXES = (".parquet", ".pq")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[int]  # each row's number, as an editor shows it
    columns: dict[str, list[str]]
    remarks: list[str] = field(default_factory=list)  # what was skipped or guessed in reading

    def take(self, indices: Sequence[int]) -> Self:
        columns = {name: [cells[i] for i in indices] for name, cells in self.columns.items()}
        return replace(self, rows=[self.rows[i] for i in indices], columns=columns)

    def with_rows(self, rows: list[int]) -> Self:
        """Only the rows with these numbers."""
        if rows == self.rows:
            return self
        kept = set(rows)
        return self.take([index for index, row in enumerate(self.rows) if row in kept])

    def place(self, column: str) -> Callable[[int], str]:
        """A function that describes the column's cell at an index, for messages."""
        return lambda index: f"{self.path}, row {self.rows[index]}, column {column!r}"


class OpenTable(NamedTuple):
    header: list[str]
    blocks: Iterator[Block]


def read_table(
    path: Path,
    wanted: Sequence[str],
    *,
    sheet: str | None = None,
    everything: bool = False,
    optional: Sequence[str] = (),
    first_row: int | None = None,
) -> Table:
    """The wanted columns, and any of the optional ones, under the names asked for.

    With `everything`, all named columns are read, and `wanted` only helps to find the header.
    Delimited text can be read from a `first_row` on.
    """
    remarks: list[str] = []
    header, blocks = open_table(path, wanted, sheet, remarks, first_row)
    if everything:
        positions = {name: header.index(name) for name in header if name}
    else:
        positions = locate_columns(path, header, present_columns(header, wanted, optional))
    table = _collect_columns(path, blocks, positions)
    _refuse_formulas(table, wanted if everything else list(positions))
    return replace(table, remarks=remarks)


def present_columns(
    header: Sequence[str], wanted: Sequence[str], optional: Sequence[str]
) -> list[str]:
    """The wanted names, and those of the optional ones that the header has."""
    folded_header = set(map(fold_header, header))
    return [*wanted, *(name for name in optional if name and fold_header(name) in folded_header)]


def is_delimited(path: Path) -> bool:
    other_suffixes = (*_PARQUET_SUFFIXES, *_JSON_SUFFIXES, *_WORKBOOK_SUFFIXES)
    return path.is_file() and format_suffix(path) not in other_suffixes


def read_table_chunks(
    path: Path, wanted: Sequence[str], sheet: str | None, keep: Container[int], size: int
) -> Iterator[Table]:
    """Like `read_table`, in chunks of `size` rows. `keep` selects rows by their numbers."""
    header, blocks = open_table(path, wanted, sheet)
    positions = locate_columns(path, header, wanted)
    records = (record for block in blocks for record in map(Record, *block))
    selected = (record for record in records if record.row in keep)
    for first in selected:
        chunk = in_blocks(chain([first], islice(selected, size - 1)))
        table = _collect_columns(path, chunk, positions)
        _refuse_formulas(table, wanted)
        yield table


def _collect_columns(path: Path, blocks: Iterable[Block], positions: dict[str, int]) -> Table:
    rows: list[int] = []
    columns: dict[str, list[str]] = {name: [] for name in positions}
    with _garbage_collection_paused():
        for block in blocks:
            rows += block.rows
            for name, position in positions.items():
                columns[name] += map(str.strip, map(itemgetter(position), block.cells))
    if not rows:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")
    return Table(path, rows, columns)


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """It would walk the growing columns again and again, and double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _refuse_formulas(table: Table, wanted: Sequence[str]) -> None:
    if format_suffix(table.path) not in _WORKBOOK_SUFFIXES:
        return
    required = set(map(fold_header, wanted))
    for name, cells in table.columns.items():
        if fold_header(name) in required and UNCOMPUTED_FORMULA in cells:
            raise FaultlineError(
                f"{table.place(name)(cells.index(UNCOMPUTED_FORMULA))}: its formula has no stored "
                "value. Open the workbook in a spreadsheet program, and save it."
            )


def locate_columns(path: Path, header: Sequence[str], wanted: Iterable[str]) -> dict[str, int]:
    """Each wanted column's position. Raises one error for all that are missing or ambiguous."""
    positions = {}
    problems = []
    for name in dict.fromkeys(wanted):
        matches = [i for i, cell in enumerate(header) if cell == name]
        if not matches:
            matches = [i for i, cell in enumerate(header) if fold_header(cell) == fold_header(name)]
        if len(matches) == 1:
            positions[name] = matches[0]
        elif matches:
            problems.append(
                f"{path} has {len(matches)} columns called {name!r}. Rename all but one."
            )
        else:
            remedy = suggestion(name, filter(None, header))
            problems.append(f"{path} has no column {name!r}. {remedy}")
    if problems:
        raise FaultlineError("\n".join(problems))
    return positions


def open_table(
    path: Path,
    wanted: Sequence[str],
    sheet: str | None = None,
    remarks: list[str] | None = None,
    first_row: int | None = None,
) -> OpenTable:
    """The header, and the filled rows below it, each as wide as the header.

    Whatever is skipped or guessed is appended to `remarks`.
    """
    if remarks is None:
        remarks = []
    if not path.exists():
        raise FaultlineError(
            f"{path} does not exist. Paths in the config are relative to the working directory."
        )
    suffix = format_suffix(path)
    if path.is_dir():
        table = _take_header(path, read_folder(path, remarks))
    elif suffix in _PARQUET_SUFFIXES:
        table = _take_header(path, read_parquet(path))
    elif suffix in _JSON_SUFFIXES:
        table = _take_header(path, read_json(path))
    elif suffix in _WORKBOOK_SUFFIXES:
        blocks = in_blocks(read_workbook(path, wanted, sheet))
        table = _detect_header(path, blocks, wanted, remarks)
    elif suffix in (".xls", ".ods", ".numbers", ".feather", ".arrow"):
        raise FaultlineError(f"{path}: this format is not read. Save it as .xlsx or CSV.")
    elif suffix in (".zst", ".7z", ".rar", ".tar", ".tgz"):
        raise FaultlineError(f"{path} is compressed in a way that is not read. Unpack it.")
    else:
        dialect = find_dialect(path, wanted)
        table = _detect_header(path, read_delimited(path, dialect), wanted, remarks)
        if first_row:
            later_blocks = read_delimited(path, dialect, n_lines_skipped=first_row - 1)
            table = OpenTable(table.header, later_blocks)
    return OpenTable(table.header, _pad_to_header(path, table.header, table.blocks))


def _take_header(path: Path, records: Iterator[Record]) -> OpenTable:
    """For the formats whose first record is always the header."""
    header = next(records).cells
    if not header:
        raise FaultlineError(f"{path} is empty. It needs an entry for each sample.")
    return OpenTable(header, in_blocks(records))


def _detect_header(
    path: Path, blocks: Iterator[Block], wanted: Sequence[str], remarks: list[str]
) -> OpenTable:
    """For the formats that may have a title above the header, or no header at all."""
    first_records: list[Record] = []
    for block in blocks:
        first_records += block.records()
        if len(first_records) >= HEADER_SEARCH_ROWS:
            break
    if not first_records:
        raise FaultlineError(f"{path} is empty. It needs a header and a row for each sample.")
    match = find_header(first_records[:HEADER_SEARCH_ROWS], wanted)
    header = first_records[match.position].cells
    if match.n_wanted or not any(map(_is_sample_name, _split_path_and_label(header))):
        return OpenTable(header, chain([Block.of(first_records[match.position + 1 :])], blocks))
    header = _default_header(_split_path_and_label(header))
    remarks.append(f"The table has no header, so its columns are called {listing(header)}.")
    body = chain(first_records[match.position :], each_record(blocks))
    records = (Record(row, _split_path_and_label(cells)) for row, cells in body)
    return OpenTable(header, in_blocks(records))


def _is_sample_name(cell: str) -> bool:
    return PurePosixPath(cell).suffix.lower() in sample_suffixes()


def _split_path_and_label(cells: list[str]) -> list[str]:
    """Lists such as ImageNet's have `path label` on each line. Other rows are left as they are."""
    if len(cells) == 1:
        match = re.fullmatch(r"(.+\.[A-Za-z]\w*)\s+(.+)", cells[0])
        if match and _is_sample_name(match[1]):
            return list(match.groups())
    return cells


def _default_header(first_row: list[str]) -> list[str]:
    width = len(first_row)
    header = [f"column {i + 1}" if width > 2 else "label" for i in range(width)]
    path_position = next(i for i, cell in enumerate(first_row) if _is_sample_name(cell))
    header[path_position] = "path"
    return header


def _pad_to_header(path: Path, header: list[str], blocks: Iterable[Block]) -> Iterator[Block]:
    n_rows = 0
    for block in blocks:
        if not _is_regular(block, header):
            block = Block.of(list(_pad_records(path, header, block.records())))
        n_rows += len(block.rows)
        if n_rows > limits.ROWS:
            raise too_many_rows_error(path)
        yield block


def _is_regular(block: Block, header: list[str]) -> bool:
    """Whether every row is as wide as the header, and is neither blank nor the header again."""
    if set(map(len, block.cells)) != {len(header)}:
        return False
    first_cells = map(str.strip, map(itemgetter(0), block.cells))
    return {"", header[0]}.isdisjoint(first_cells)


def _pad_records(path: Path, header: list[str], records: Iterable[Record]) -> Iterator[Record]:
    width = len(header)
    for record in records:
        cells = record.cells
        if cells == header:  # concatenated files repeat their header
            continue
        if len(cells) == width:
            yield record
        elif any(cells[width:]):
            raise FaultlineError(
                f"{path}, row {record.row}: more cells than the header's {width}. "
                "Put quotes around a value that holds the separator."
            )
        else:
            yield Record(record.row, cells[:width] + [""] * (width - len(cells)))
