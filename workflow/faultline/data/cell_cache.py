"""Keeps the cells of a growing log between runs, so that only its new rows are parsed.

Only text is kept. How a column's numbers, dates and ids are read is settled by all of its cells in
every run, so the result is always that of reading the whole file.
"""

import hashlib
import inspect
import io
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import fold_header
from faultline.data.table_formats import find_dialect
from faultline.data.tables import Table, is_delimited, open_table, present_columns, read_table
from faultline.digests import file_digest, stamp, text_digest, write_whole

MAX_CLASSES = 10  # the scores of more are too large to hold as text
_MIN_ROWS = 1000  # far more than are searched for the header
_N_ROWS_READ_AGAIN = 2  # the last may have been half written, and the one before it was whole
_BETWEEN_CELLS = "\0"
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class CellCache:
    """One job of a dataset saves the cells. Those that follow it only read them."""

    file: Path
    saves: bool = False
    also_keeps: list[str] = field(default_factory=list)  # columns for the jobs that follow

    def read_table(
        self, path: Path, wanted: Sequence[str], *, sheet: str | None, optional: Sequence[str]
    ) -> Table:
        """As `tables.read_table` gives it."""
        if not (is_delimited(path) and (self.saves or self.file.exists())):
            return read_table(path, wanted, sheet=sheet, optional=optional)
        stamp_before = stamp(path)
        header = open_table(path, wanted).header
        names = present_columns(header, wanted, optional)
        folded_header = list(map(fold_header, header))
        others = [name for name in self.also_keeps if folded_header.count(fold_header(name)) == 1]
        kept_names = list(dict.fromkeys([*names, *others]))

        layout = text_digest([_parsing_code(), header, find_dialect(path, wanted)])
        earlier = self._load(path, layout, kept_names)
        if earlier and self.saves:
            print(f"Reusing the cells of {len(earlier.rows):,} rows of {path}.")
        table = (
            _read_on(earlier, wanted) if earlier else read_table(path, wanted, optional=kept_names)
        )
        if self.saves and _is_worth_keeping(table):
            content = _pack(table, layout)
            if stamp(path) == stamp_before:
                write_whole(content, self.file)
        columns = {name: table.columns[name] for name in names}
        return Table(path, table.rows, columns, table.remarks)

    def _load(self, path: Path, layout: str, names: list[str]) -> Table | None:
        """None unless the file still starts with the very bytes that these cells came from."""
        with (
            suppress(OSError, EOFError, ValueError, zipfile.BadZipFile),
            np.load(self.file) as kept,
        ):
            kept_names = kept["names"].tolist()
            is_usable = kept["layout"] == layout and set(names) <= set(kept_names)
            if is_usable and kept["digest"] == _digest_of_start(path, int(kept["n_bytes"])):
                columns = {name: _split(kept[f"column {kept_names.index(name)}"]) for name in names}
                return Table(path, kept["rows"].tolist(), columns)
        return None


def _parsing_code() -> str:
    """Cells that another version of it has parsed are not used."""
    functions: list[Callable[..., object]] = [read_table, find_dialect, fold_header, _read_on]
    return file_digest(*map(inspect.getfile, functions))


def _read_on(earlier: Table, wanted: Sequence[str]) -> Table:
    """Extends `earlier` to the end of its file."""
    last = slice(-_N_ROWS_READ_AGAIN, None)
    first_row = earlier.rows[last][0]
    new = read_table(earlier.path, wanted, optional=list(earlier.columns), first_row=first_row)
    earlier.rows[last] = new.rows
    for name, cells in earlier.columns.items():
        cells[last] = new.columns[name]
    return earlier


def _is_worth_keeping(table: Table) -> bool:
    """A table with remarks has no header, and one was made up for it."""
    if len(table.rows) < _MIN_ROWS or table.remarks:
        return False
    return not any(_BETWEEN_CELLS in "".join(cells) for cells in table.columns.values())


def _pack(table: Table, layout: str) -> bytes:
    n_bytes = table.path.stat().st_size
    columns: dict[str, Any] = {
        f"column {i}": _join(cells) for i, cells in enumerate(table.columns.values())
    }
    packed = io.BytesIO()
    np.savez(
        packed,
        layout=layout,
        n_bytes=n_bytes,
        digest=_digest_of_start(table.path, n_bytes),
        names=list(table.columns),
        rows=table.rows,
        **columns,
    )
    return packed.getvalue()


def _join(cells: list[str]) -> Array:
    return np.frombuffer(_BETWEEN_CELLS.join(cells).encode(), np.uint8)


def _split(joined: Array) -> list[str]:
    return joined.tobytes().decode().split(_BETWEEN_CELLS)


def _digest_of_start(path: Path, n_bytes: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, n_bytes, _BLOCK_BYTES):
            digest.update(file.read(min(_BLOCK_BYTES, n_bytes - start)))
    return digest.hexdigest()
