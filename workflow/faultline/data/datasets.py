"""From a dataset's config and table to its samples: filters, bins, ids and paths."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from faultline.config.datasets import Condition, Dataset
from faultline.data.corrections import with_corrections
from faultline.data.dates import days_of
from faultline.data.flags import attribute_from_flags, labels_from_flags, settled_flags
from faultline.data.locating import Locator
from faultline.data.repeats import with_repeats_settled
from faultline.data.samples import Identifiers, Samples
from faultline.data.spelling import SPREADSHEET_ERRORS, comparable_ids, fold, natural, number, unify
from faultline.data.tables import Table, read_table
from faultline.data.text_pairs import text_sample
from faultline.errors import FaultlineError, listing, suggestion
from faultline.stats.seeds import derive_seed

MISSING = "(missing)"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def wanted_columns(dataset: Dataset, files: bool = True) -> list[str]:
    """The columns that must stand in the table."""
    columns = dataset.columns
    sources = columns.texts or ([columns.source] if files else [])
    named = filter(
        None,
        [
            *([] if dataset.embeddings else sources),
            *(columns.features if columns.tabular else ()),
            columns.label,
            columns.id,
            columns.key,
            columns.time,
            *columns.subgroups,
            *dataset.where,
            columns.mask,
            *(columns.box or ()),
        ],
    )
    return [part for name in named for part in dataset.one_hot.get(name, [name])]


def read_samples(
    dataset: Dataset, table: Table | None = None, *, files: bool = True, identify: bool = False
) -> Samples:
    """The rows that the config keeps. `table` stands in for the file that it names. Without
    `files`, a column of paths is not needed, and only names the rows. With `identify`, logged
    predictions keep their features, by which people's work finds its rows again."""
    columns = dataset.columns
    identify = (identify or bool(dataset.corrections)) and not files
    if table is None:
        path, wanted = Path(str(dataset.table)), wanted_columns(dataset, files)
        wanted += columns.features if identify else []
        table = read_table(path, wanted, sheet=dataset.sheet, optional=[columns.source])
    table = _filtered(table, dataset)
    _blank_errors(table, dataset)
    for name in dataset.one_hot:
        _join_flags(table, dataset, name)
    if columns.label:
        table.columns[columns.label] = settled_flags(table.columns[columns.label], dataset)
    sources = _sources(table, dataset, files)  # before `bins`, since a feature may be binned too
    days = _days(table, dataset)
    identifiers = _identifiers(table, dataset, days, identify, any(sources) and not columns.tabular)
    for name, cuts in dataset.bins.items():
        table.columns[name] = _binned(_numbers(table, name), sorted(cuts))
    samples = Samples(
        table=str(table.path),
        rows=table.rows,
        root=str(_root(table, dataset)),
        sources=sources,
        text=bool(columns.text) or columns.tabular,
        features=columns.features if columns.tabular else [],
        masks=_paths(table, dataset, table.columns[columns.mask]) if columns.mask else None,
        boxes=_boxes(table, columns.box) if columns.box else None,
        labels=table.columns[columns.label] if columns.label else None,
        label_columns=dataset.one_hot.get(columns.label, [columns.label]) if columns.label else [],
        renamed=dataset.rename_labels,
        ids=_ids(table, dataset),
        days=days,
        identifiers=identifiers,
        subgroups={
            name: unify([value or MISSING for value in table.columns[name]])
            for name in columns.subgroups
        },
        label_is_index=dataset.label_is_index,
        stored=bool(dataset.embeddings),
        remarks=table.remarks,
    )
    samples.remarks.extend(_id_remarks(samples.ids or []))
    samples = with_repeats_settled(samples, dataset.repeated_files)
    return with_corrections(samples, dataset.corrections) if dataset.corrections else samples


def _identifiers(
    table: Table, dataset: Dataset, days: list[int | None] | None, identify: bool, has_sources: bool
) -> Identifiers:
    """A file or a text needs no attributes to be recognised."""
    columns = dataset.columns
    features = columns.features if identify and not (has_sources or columns.tabular) else []
    names = [columns.key, columns.id]
    if has_sources:
        names.append(None if columns.text else columns.path)
    else:
        names += [*features, columns.time, *columns.subgroups, *dataset.where]
    cells = {name: table.columns[name] for name in names if name and name in table.columns}
    if days and columns.time in cells and columns.time not in (columns.key, *features):
        cells[columns.time] = list(map(str, days))  # a date has many spellings
    if columns.key:
        _check_key(table, columns.key)
    return Identifiers(
        columns=list(cells),
        rows=[_row_json(row) for row in zip(*cells.values(), strict=True)],
        key=columns.key or "",
        features=features,
        part=dataset.sheet or dataset.split or "",
    )


def _check_key(table: Table, column: str) -> None:
    first_rows: dict[str, int] = {}
    for row, cell in zip(table.rows, table.columns[column], strict=True):
        if not cell or first_rows.setdefault(cell, row) != row:
            fault = f"repeats {cell!r} of row {first_rows[cell]}" if cell else "is blank"
            raise FaultlineError(
                f"{table.path}, row {row}: {column!r} {fault}. `columns.key` must give each row a "
                "name of its own. Correct the cell, or choose another column."
            )


def _row_json(cells: tuple[str, ...]) -> str:
    return _ENCODER.encode(cells)


def _join_flags(table: Table, dataset: Dataset, name: str) -> None:
    parts = dataset.one_hot.get(name, [name])
    joined = name in table.columns and name not in parts  # for `where`
    if joined or name not in dataset.one_hot or not all(part in table.columns for part in parts):
        return
    if name == dataset.columns.label:
        table.columns[name] = labels_from_flags(table, parts, dataset)
    else:
        table.columns[name] = attribute_from_flags(table, parts)


def _blank_errors(table: Table, dataset: Dataset) -> None:
    columns = dataset.columns
    label = None if columns.label in dataset.one_hot else columns.label  # a blank flag is a no
    named = filter(None, [label, columns.id, *columns.subgroups])
    for name in (part for own in named for part in dataset.one_hot.get(own, [own])):
        cells = table.columns.get(name, [])
        if errors := sorted(SPREADSHEET_ERRORS.intersection(cells)):
            count = sum(map(cells.count, errors))
            table.columns[name] = ["" if cell in errors else cell for cell in cells]
            table.remarks.append(
                f"{count:,} cell(s) of {name!r} hold {listing(errors)}, and count as blank."
            )


def _ids(table: Table, dataset: Dataset) -> list[str] | None:
    if not (column := dataset.columns.id) or not dataset.id_pattern:
        return table.columns[column] if column else None
    ids = []
    for row, cell in zip(table.rows, table.columns[column], strict=True):
        if not (found := re.search(dataset.id_pattern, cell)) and cell:
            raise FaultlineError(
                f"{table.path}, row {row}: {cell!r} does not fit `id_pattern`. Correct either."
            )
        ids.append(found[found.lastindex or 0] if found else "")
    return ids


def _id_remarks(ids: list[str]) -> Iterator[str]:
    """They name no id, since a report that is handed on shows them."""
    spellings = list(set(ids))
    distinct = len(set(comparable_ids(spellings)))
    if merged := len(spellings) - distinct:
        yield f"{merged:,} id(s) differ from another only in spelling, and count as that one."
    if apart := distinct - len(set(map(fold, spellings))):
        yield f"{apart:,} id(s) differ from another only in letter case, and count as their own."


def _days(table: Table, dataset: Dataset) -> list[int | None] | None:
    if not (name := dataset.columns.time):
        return None
    return days_of(
        table.columns[name],
        dataset.dates,
        lambda i: f"{table.path}, row {table.rows[i]}, column {name!r}",
    )


def _sources(table: Table, dataset: Dataset, files: bool) -> list[str]:
    columns = dataset.columns
    if columns.tabular:
        rows = zip(*(table.columns[name] for name in columns.features), strict=True)
        return list(map(_row_json, rows))
    if dataset.embeddings or columns.source not in table.columns:
        return [""] * len(table.rows)
    if columns.text:
        return _texts(table, columns.texts)
    suffix, cells = dataset.suffix or "", table.columns[columns.source]
    cells = [cell and (cell if cell.endswith(suffix) else cell + suffix) for cell in cells]
    if not files:
        return _paths(table, dataset, cells)
    return Locator(table.path, _root(table, dataset)).paths(cells, table.remarks)


def _texts(table: Table, names: list[str]) -> list[str]:
    samples = []
    for row, *cells in zip(table.rows, *(table.columns[name] for name in names), strict=True):
        try:
            samples.append(text_sample(cells))
        except FaultlineError as error:
            raise FaultlineError(f"{table.path}, row {row}: {error}.") from error
    return samples


def _root(table: Table, dataset: Dataset) -> Path:
    return table.path if table.path.is_dir() else Path(dataset.root or table.path.parent)


def _paths(table: Table, dataset: Dataset, cells: list[str]) -> list[str]:
    folder = _root(table, dataset)
    return [cell and str(folder / cell.replace("\\", "/")) for cell in cells]


def _boxes(table: Table, names: tuple[str, ...]) -> list[tuple[float, ...] | None]:
    boxes = list(zip(*(_numbers(table, name) for name in names), strict=True))
    for row, box in zip(table.rows, boxes, strict=True):
        if 0 < sum(map(math.isnan, box)) < len(box):
            raise FaultlineError(
                f"{table.path}, row {row}: fill in all of {listing(names)}, or none."
            )
    return [None if math.isnan(box[0]) else box for box in boxes]


def _filtered(table: Table, dataset: Dataset) -> Table:
    for name in dataset.where:
        _join_flags(table, dataset, name)
    tests = [_meets(table, name, condition) for name, condition in dataset.where.items()]
    if dataset.part:
        start, end = dataset.part
        tests.append([start <= position < end for position in _positions(table, dataset)])
    if not tests:
        return table
    kept = [index for index, passed in enumerate(zip(*tests, strict=True)) if all(passed)]
    if not kept:
        raise FaultlineError(f"{table.path}: `where` and `part` leave no rows. Loosen them.")
    return table.take(kept)


def _positions(table: Table, dataset: Dataset) -> list[float]:
    """A number in [0, 1) per id, which stays put when rows are added or reordered."""
    fallback = table.columns.get(dataset.columns.source) or list(map(str, range(len(table.rows))))
    ids = _ids(table, dataset) or fallback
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
