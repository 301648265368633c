"""A dataset's table, with the columns that `join` takes from a second file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faultline.config.datasets import Dataset, Join
from faultline.data.cell_cache import CellCache
from faultline.data.cells import comparable_ids, fold, fold_header
from faultline.data.tables import Table, locate_columns, open_table, present_columns, read_table
from faultline.errors import FaultlineError


class TableReader:
    """Reads a dataset's columns. It keeps them, so that a file is not parsed twice for one."""

    def __init__(self, dataset: Dataset, cache: CellCache | None = None) -> None:
        self.cache = cache
        self.path = Path(str(dataset.table))
        self.sheet = dataset.sheet
        self.join = dataset.join
        self.decimal = dataset.decimal
        self._table: Table | None = None
        self._header: list[str] = []

    @property
    def source(self) -> tuple[object, ...]:
        """Equal for readers that give the same cells."""
        return self.path, self.sheet, self.decimal, str(self.join)

    def header(self, wanted: Sequence[str]) -> list[str]:
        """The names of the columns of both files. `wanted` helps to find the header."""
        if not self._header:
            key = [self.join.key] if self.join else []
            self._header = open_table(self.path, [*wanted, *key], self.sheet).header
            if self.join:
                joined = open_table(Path(self.join.table), [*wanted, *key], self.join.sheet).header
                present = set(map(fold_header, self._header))
                self._header += [name for name in joined if fold_header(name) not in present]
        return self._header

    def check_columns(self, wanted: Sequence[str]) -> None:
        """Raises unless the wanted columns are there. Only headers are read."""
        locate_columns(self.path, self.header(wanted), wanted)

    def has_read(self, names: Sequence[str]) -> bool:
        return self._table is not None and self._table.columns.keys() >= set(names)

    def read(self, wanted: Sequence[str], optional: Sequence[str] = ()) -> Table:
        """The wanted columns, and those of the optional ones that are there."""
        names = present_columns(self.header(wanted), wanted, optional)
        if self._table is None or not self.has_read(names):
            self.check_columns(names)
            earlier = self._table.columns if self._table else {}
            table = self._read_files(wanted, names)
            self._table = replace(table, columns=earlier | table.columns)
        columns = {name: self._table.columns[name] for name in names}
        return replace(self._table, columns=columns, remarks=list(self._table.remarks))

    def _read_files(self, wanted: Sequence[str], names: Sequence[str]) -> Table:
        read_own_table = self.cache.read_table if self.cache else read_table
        if not self.join:
            return read_own_table(self.path, wanted, sheet=self.sheet, optional=names)
        key = [self.join.key]
        table = read_own_table(self.path, key, sheet=self.sheet, optional=names)
        second = read_table(Path(self.join.table), key, sheet=self.join.sheet, optional=names)
        return join_tables(table, second, self.join)


def join_tables(table: Table, second: Table, join: Join) -> Table:
    """Every row of `table`, with the cells of the row of `second` that has its key, or blanks."""
    keys, second_keys = comparable_keys(table.columns[join.key], second.columns[join.key])
    index_by_key = _index_by_key(second, second_keys, join.key)
    matches = [index_by_key.get(key) for key in keys]
    n_matched = len(matches) - matches.count(None)
    if not n_matched:
        raise FaultlineError(
            f"{second.path}, column {join.key!r}: none of its values, such as "
            f"{second.columns[join.key][0]!r}, is in {table.path}, which has "
            f"{table.columns[join.key][0]!r}. Spell them alike, or correct `join.key`."
        )

    columns = dict(table.columns)
    for name, cells in second.columns.items():
        if name != join.key:
            joined = ["" if index is None else cells[index] for index in matches]
            columns[name] = _merge_cells(table, second, name, joined)
    remark = f"{n_matched:,} of {len(keys):,} rows have a match in {second.path.name}."
    if n_unused := len(index_by_key.keys() - set(keys)):
        remark += f" {n_unused:,} of its rows match none, and are left out."
    return replace(table, columns=columns, remarks=[*table.remarks, *second.remarks, remark])


def comparable_keys(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """A spreadsheet drops leading zeros, so they count only where they tell a file's keys apart."""
    keys = comparable_ids([*first, *second])
    sides = keys[: len(first)], keys[len(first) :]
    stripped = [[key.lstrip("0") or key[:1] for key in side] for side in sides]
    stay_distinct = all(len(set(a)) == len(set(b)) for a, b in zip(sides, stripped, strict=True))
    if stay_distinct and "".join(keys).isdecimal():
        return stripped[0], stripped[1]
    return sides


def _index_by_key(second: Table, keys: list[str], key_column: str) -> dict[str, int]:
    """A key may repeat only where its rows agree in every column that is used."""
    index_by_key: dict[str, int] = {}
    for index, key in enumerate(keys):
        first = index_by_key.setdefault(key, index) if key else index
        if first == index:
            continue
        for name, cells in second.columns.items():
            if name != key_column and fold(cells[first]) != fold(cells[index]):
                raise FaultlineError(
                    f"{second.place(name)(index)}: {cells[index]!r} contradicts {cells[first]!r} "
                    f"of row {second.rows[first]}, which has the same {key_column!r}. Keep one."
                )
    return index_by_key


def _merge_cells(table: Table, second: Table, name: str, joined: list[str]) -> list[str]:
    """Where both files have the column, one fills the other's blanks."""
    if name not in table.columns:
        return joined
    pairs = list(zip(table.columns[name], joined, strict=True))
    for index, (cell, joined_cell) in enumerate(pairs):
        if cell and joined_cell and fold(cell) != fold(joined_cell):
            raise FaultlineError(
                f"{table.place(name)(index)}: it holds {cell!r}, and {second.path} has "
                f"{joined_cell!r} for the same key. Remove the column from one of the files."
            )
    return [cell or joined_cell for cell, joined_cell in pairs]
