"""From a dataset's config and table to its samples: filters, bins and one-hot columns."""

import math
import re
from bisect import bisect_right
from itertools import pairwise
from pathlib import Path

from faultline.core.config.datasets import Condition, Dataset
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold, natural, number, unify
from faultline.core.data.tables import Table, read_table
from faultline.core.errors import FaultlineError, listing, suggestion
from faultline.core.seeds import derive_seed

MISSING = "(missing)"


def wanted_columns(dataset: Dataset, files: bool = True) -> list[str]:
    """The columns that must stand in the table."""
    columns = dataset.columns
    source = None if dataset.embeddings else columns.source if files else columns.text
    named = filter(
        None,
        [
            source,
            columns.label,
            columns.id,
            *columns.subgroups,
            *dataset.where,
            columns.mask,
            *(columns.box or ()),
        ],
    )
    return [part for name in named for part in dataset.one_hot.get(name, [name])]


def read_samples(dataset: Dataset, table: Table | None = None, *, files: bool = True) -> Samples:
    """The rows that the config keeps. `table` stands in for the file that it names. Without
    `files`, a column of paths is not needed, and only names the rows."""
    columns = dataset.columns
    if table is None:
        path, wanted = Path(str(dataset.table)), wanted_columns(dataset, files)
        table = read_table(path, wanted, sheet=dataset.sheet, optional=[columns.source])
    for name, parts in dataset.one_hot.items():
        if all(part in table.columns for part in parts):
            table.columns[name] = _from_one_hot(table, parts)
    table = _filtered(table, dataset)
    for name, cuts in dataset.bins.items():
        table.columns[name] = _binned(_numbers(table, name), sorted(cuts))
    return Samples(
        table=str(table.path),
        rows=table.rows,
        root=str(_root(table, dataset)),
        sources=_sources(table, dataset),
        text=bool(columns.text),
        masks=_paths(table, dataset, columns.mask) if columns.mask else None,
        boxes=_boxes(table, columns.box) if columns.box else None,
        labels=table.columns[columns.label] if columns.label else None,
        ids=table.columns[columns.id] if columns.id else None,
        subgroups={
            name: unify([value or MISSING for value in table.columns[name]])
            for name in columns.subgroups
        },
        label_is_index=dataset.label_is_index,
        stored=bool(dataset.embeddings),
    )


def _sources(table: Table, dataset: Dataset) -> list[str]:
    columns = dataset.columns
    if dataset.embeddings or columns.source not in table.columns:
        return [""] * len(table.rows)
    return table.columns[columns.text] if columns.text else _paths(table, dataset, columns.path)


def _root(table: Table, dataset: Dataset) -> Path:
    return table.path if table.path.is_dir() else Path(dataset.root or table.path.parent)


def _paths(table: Table, dataset: Dataset, column: str) -> list[str]:
    folder = _root(table, dataset)
    return [cell and str(folder / cell.replace("\\", "/")) for cell in table.columns[column]]


def _boxes(table: Table, names: tuple[str, ...]) -> list[tuple[float, ...] | None]:
    boxes = list(zip(*(_numbers(table, name) for name in names), strict=True))
    for row, box in zip(table.rows, boxes, strict=True):
        if 0 < sum(map(math.isnan, box)) < len(box):
            raise FaultlineError(
                f"{table.path}, row {row}: fill in all of {listing(names)}, or none."
            )
    return [None if math.isnan(box[0]) else box for box in boxes]


def _filtered(table: Table, dataset: Dataset) -> Table:
    tests = [_meets(table, name, condition) for name, condition in dataset.where.items()]
    if dataset.part:
        start, end = dataset.part
        tests.append([start <= position < end for position in _positions(table, dataset)])
    if not tests:
        return table
    kept = [index for index, passed in enumerate(zip(*tests, strict=True)) if all(passed)]
    if not kept:
        raise FaultlineError(f"{table.path}: `where` and `part` leave no rows. Loosen them.")
    columns = {name: [cells[i] for i in kept] for name, cells in table.columns.items()}
    return Table(table.path, [table.rows[i] for i in kept], columns)


def _positions(table: Table, dataset: Dataset) -> list[float]:
    """A number in [0, 1) per id, which stays put when rows are added or reordered."""
    fallback = table.columns.get(dataset.columns.source) or list(map(str, range(len(table.rows))))
    ids = table.columns[dataset.columns.id] if dataset.columns.id else fallback
    keys = (
        fold(name or other).replace("\\", "/") for name, other in zip(ids, fallback, strict=True)
    )
    return [derive_seed(0, key) / 2**63 for key in keys]


def _meets(table: Table, name: str, condition: Condition) -> list[bool]:
    cells = [fold(cell or MISSING) for cell in table.columns[name]]
    present = set(cells)
    for value in [*(condition.any_of or []), *condition.none_of]:
        if fold(value) not in present:
            remedy = suggestion(value, sorted(set(table.columns[name]), key=natural))
            raise FaultlineError(f"{table.path}: `where`: no row has {name} {value!r}. {remedy}")
    allowed = present if condition.any_of is None else set(map(fold, condition.any_of))
    allowed = allowed - set(map(fold, condition.none_of))
    if condition.min is None and condition.max is None:
        return [cell in allowed for cell in cells]
    low = -math.inf if condition.min is None else condition.min
    high = math.inf if condition.max is None else condition.max
    pairs = zip(cells, _numbers(table, name), strict=True)
    return [cell in allowed and low <= value <= high for cell, value in pairs]


def _numbers(table: Table, name: str) -> list[float]:
    values, cells = [], (cell for column in table.columns.values() for cell in column)
    commas = any(re.fullmatch(r"-?\d+,\d+", cell) for cell in cells)
    for row, cell in zip(table.rows, table.columns[name], strict=True):
        try:
            if commas and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell):
                raise ValueError(
                    f"beside decimal commas, {cell!r} may hold a thousands point. Write it without."
                )
            values.append(number(cell))
        except ValueError as error:
            raise FaultlineError(f"{table.path}, row {row}, column {name!r}: {error}") from error
    return values


def _binned(values: list[float], cuts: list[float]) -> list[str]:
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} and over"]
    return ["" if math.isnan(value) else names[bisect_right(cuts, value)] for value in values]


def _from_one_hot(table: Table, parts: list[str]) -> list[str]:
    """A row with several ones gets them joined by `|`, as a multi-label cell."""
    values = []
    for index, row in enumerate(table.rows):
        flags = {part: fold(table.columns[part][index]) for part in parts}
        if odd := set(flags.values()) - {"0", "1", "", "true", "false", "yes", "no"}:
            raise FaultlineError(
                f"{table.path}, row {row}: the `one_hot` columns {listing(parts)} hold "
                f"{listing(sorted(odd))}. Use 0 or 1."
            )
        ones = [part for part, flag in flags.items() if flag in ("1", "true", "yes")]
        values.append("|".join(ones) or ("(none)" if all(flags.values()) else ""))
    return values
