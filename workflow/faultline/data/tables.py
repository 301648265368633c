"""Tables as people save them, in any format, read as text."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from faultline import limits
from faultline.data.delimited import read_delimited
from faultline.data.folders import read_folder, sample_suffixes
from faultline.data.records import HEADER_WITHIN, Record, find_header, format_of, too_long
from faultline.data.spelling import fold_header
from faultline.data.typed_tables import read_json, read_parquet
from faultline.data.workbooks import UNCOMPUTED, read_workbook
from faultline.errors import FaultlineError, listing, suggestion

_TYPED = dict.fromkeys((".parquet", ".pq"), read_parquet) | dict.fromkeys(
    (".jsonl", ".ndjson", ".json"), read_json
)


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[int]
    columns: dict[str, list[str]]
    remarks: list[str] = field(default_factory=list)  # what was passed over or guessed

    def take(self, indices: Sequence[int]) -> "Table":
        columns = {name: [cells[i] for i in indices] for name, cells in self.columns.items()}
        return replace(self, rows=[self.rows[i] for i in indices], columns=columns)


def read_table(
    path: Path,
    wanted: Sequence[str],
    *,
    sheet: str | None = None,
    everything: bool = False,
    optional: Sequence[str] = (),
    keep: Container[int] | None = None,
) -> Table:
    """The wanted columns under the names asked for, in all rows or in those to `keep`.

    With `everything`, all named columns as spelled; `wanted` then only helps find the header.
    """
    remarks: list[str] = []
    header, records = open_table(path, wanted, sheet, remarks)
    if everything:
        positions = {name: header.index(name) for name in header if name}
    else:
        present = [name for name in optional if fold_header(name) in map(fold_header, header)]
        positions = locate(path, header, [*wanted, *present])
    kept = records if keep is None else (one for one in records if one[0] in keep)
    return _collected(Table(path, [], {}, remarks), positions, kept, wanted)


def read_parts(
    path: Path, wanted: Sequence[str], sheet: str | None, keep: Container[int], size: int
) -> Iterator[Table]:
    """As `read_table`, in parts of `size` rows."""
    header, records = open_table(path, wanted, sheet)
    positions, kept = locate(path, header, wanted), (one for one in records if one[0] in keep)
    for first in kept:
        part = chain([first], islice(kept, size - 1))
        yield _collected(Table(path, [], {}), positions, part, wanted)


def _collected(
    table: Table, positions: dict[str, int], records: Iterable[Record], wanted: Sequence[str]
) -> Table:
    """Fills the empty `table`."""
    path, needed = table.path, set(map(fold_header, wanted))
    table.columns.update({name: [] for name in positions})
    for row, cells in records:
        table.rows.append(row)
        for name, position in positions.items():
            table.columns[name].append(cells[position])
    if not table.rows:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")
    for name, cells in table.columns.items():
        if fold_header(name) in needed and UNCOMPUTED in cells:
            raise FaultlineError(
                f"{path}, row {table.rows[cells.index(UNCOMPUTED)]}, column {name!r}: its formula "
                "has no stored value. Open the workbook in a spreadsheet program, and save it."
            )
    return table


def check_columns(path: Path, wanted: Sequence[str], sheet: str | None) -> None:
    """Reads no more than the header."""
    locate(path, open_table(path, wanted, sheet)[0], wanted)


def locate(path: Path, header: Sequence[str], wanted: Iterable[str]) -> dict[str, int]:
    """Where each wanted column is, or an error that lists all that are not there."""
    positions, problems = {}, []
    for name in dict.fromkeys(wanted):
        found = [i for i, cell in enumerate(header) if cell == name] or [
            i for i, cell in enumerate(header) if fold_header(cell) == fold_header(name)
        ]
        if len(found) == 1:
            positions[name] = found[0]
        elif found:
            problems.append(f"{path} has {len(found)} columns called {name!r}. Rename all but one.")
        else:
            remedy = suggestion(name, filter(None, header))
            problems.append(f"{path} has no column {name!r}. {remedy}")
    if problems:
        raise FaultlineError("\n".join(problems))
    return positions


def open_table(
    path: Path, wanted: Sequence[str], sheet: str | None = None, remarks: list[str] | None = None
) -> tuple[list[str], Iterator[Record]]:
    """The header, and the filled rows below it, each as wide as the header."""
    remarks, form = [] if remarks is None else remarks, format_of(path)
    if not path.exists():
        raise FaultlineError(
            f"{path} does not exist. Paths in the config are relative to the working directory."
        )
    if path.is_dir() or form in _TYPED:
        records = enumerate(read_folder(path, remarks)) if path.is_dir() else _TYPED[form](path)
        if not (header := next(records)[1]):
            raise FaultlineError(f"{path} is empty. It needs an entry for each sample.")
        return header, _rows_below(path, header, records)
    if form in (".xls", ".ods", ".numbers", ".feather", ".arrow"):
        raise FaultlineError(f"{path}: this format is not read. Save it as .xlsx or CSV.")
    if form in (".zst", ".7z", ".rar", ".tar", ".tgz"):
        raise FaultlineError(f"{path} is compressed in a way that is not read. Unpack it.")
    workbook = form in (".xlsx", ".xlsm")
    records = read_workbook(path, wanted, sheet) if workbook else read_delimited(path, wanted)
    top = list(islice(records, HEADER_WITHIN))
    if not top:
        raise FaultlineError(f"{path} is empty. It needs a header and a row for each sample.")
    (named, _), position = find_header(top, wanted)
    header, records = top[position][1], chain(top[position + 1 :], records)
    if not named and any(map(_names_a_file, _spaced(header))):
        header, records = _headed(chain([top[position]], records))
        remarks.append(f"The table has no header, so its columns are called {listing(header)}.")
    return header, _rows_below(path, header, records)


def _names_a_file(cell: str) -> bool:
    return PurePosixPath(cell).suffix.lower() in sample_suffixes()


def _spaced(cells: list[str]) -> list[str]:
    """Lists such as ImageNet's have `path label` on each line."""
    found = len(cells) == 1 and re.fullmatch(r"(.+\.[A-Za-z]\w*)\s+(.+)", cells[0])
    return list(found.groups()) if found and _names_a_file(found[1]) else cells


def _headed(records: Iterator[Record]) -> tuple[list[str], Iterator[Record]]:
    first = next(records := ((row, _spaced(cells)) for row, cells in records))
    header = [f"column {place + 1}" if first[1][2:] else "label" for place in range(len(first[1]))]
    header[list(map(_names_a_file, first[1])).index(True)] = "path"
    return header, chain([first], records)


def _rows_below(path: Path, header: list[str], records: Iterable[Record]) -> Iterator[Record]:
    width = len(header)
    for count, (row, cells) in enumerate(records):
        if count == limits.ROWS:
            raise too_long(path)
        if any(cells[width:]):
            raise FaultlineError(
                f"{path}, row {row}: more cells than the header's {width}. "
                "Put quotes around a value that holds the separator."
            )
        if cells != header:  # joined files repeat their header
            yield row, cells[:width] + [""] * (width - len(cells))
