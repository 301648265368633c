"""From a dataset's config and table to its samples: filters, bins, ids and paths."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from faultline.config.datasets import Dataset
from faultline.data.cells import (
    SPREADSHEET_ERRORS,
    comparable_ids,
    fold,
    fold_all,
    natural_sort_key,
    unify_spellings,
)
from faultline.data.corrections import with_corrections
from faultline.data.dates import parse_days
from faultline.data.features import feature_remarks
from faultline.data.folders import FileLocator
from faultline.data.joins import TableReader
from faultline.data.label_formats import (
    attribute_from_flags,
    labels_from_flags,
    resolve_flag_column,
    resolve_repeated_files,
)
from faultline.data.numbers import has_decimal_comma, may_hold_thousands_points, parse_numbers
from faultline.data.samples import Identifiers, Samples
from faultline.data.tables import Table
from faultline.data.texts import text_sample
from faultline.errors import FaultlineError, listing, suggestion
from faultline.stats.sampling import derive_seed

MISSING = "(missing)"  # the subgroup of the rows whose cell is blank
_COMPACT_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def required_columns(dataset: Dataset, files: bool = True) -> list[str]:
    """The columns that the table must have. Without `files`, it needs no column of paths."""
    columns = dataset.columns
    names: list[str | None] = []
    if not dataset.embeddings:
        if columns.texts:
            names += columns.texts
        elif files:
            names.append(columns.source)
    if columns.tabular:
        names += columns.features
    names += [columns.label, columns.id, columns.key, columns.time, columns.weight]
    names += [*columns.subgroups, *dataset.where, columns.mask, *(columns.box or ())]
    return _expand_one_hot(dataset, names)


def read_dataset_table(dataset: Dataset, reader: TableReader, *, files: bool) -> Table:
    """The columns that `read_samples` needs. Without `files`, those include any features."""
    features = [] if files else dataset.columns.features
    return reader.read(required_columns(dataset, files) + features, [dataset.columns.source])


def count_rows(dataset: Dataset) -> int:
    """Of its table, before any is left out."""
    names = required_columns(dataset, files=False)
    return len(TableReader(dataset).read(names, [dataset.columns.source]).rows)


def read_samples(
    dataset: Dataset, table: Table | None = None, *, files: bool = True, identify: bool = False
) -> Samples:
    """Read the rows that the config keeps.

    `table` is used in place of the file that the config names. Without `files`, a column of paths
    is optional, and only names the rows. With `identify`, logged predictions keep the cells by
    which people's labels and corrections find their rows again.
    """
    columns = dataset.columns
    identify = (identify or bool(dataset.corrections)) and not files
    if table is None:
        table = read_dataset_table(dataset, TableReader(dataset), files=files)
    table = _filter_rows(table, dataset)
    table, weights = _read_weights(table, dataset)
    if not files:
        table.remarks.extend(feature_remarks(table, dataset))
    _clean_attributes(table, dataset)

    # These are read before binning, since a feature may be binned too.
    sources = _read_sources(table, dataset, files)
    days = _read_days(table, dataset)
    has_files_or_texts = any(sources) and not columns.tabular
    identifiers = Identifiers()
    if columns.key:
        _check_key_column(table, columns.key)
    if files or identify:
        identifiers = _read_identifiers(table, dataset, days, identify, has_files_or_texts)
    for name, cuts in dataset.bins.items():
        table.columns[name] = _bin_values(_read_numbers(table, dataset, name), sorted(cuts))

    samples = Samples(
        table=str(table.path),
        rows=table.rows,
        root=str(_root_folder(table, dataset)),
        sources=sources,
        text=bool(columns.text) or columns.tabular,
        features=columns.features if columns.tabular else [],
        masks=_join_paths(table, dataset, table.columns[columns.mask]) if columns.mask else None,
        boxes=_read_boxes(table, dataset, columns.box) if columns.box else None,
        labels=table.columns[columns.label] if columns.label else None,
        label_columns=_expand_one_hot(dataset, [columns.label]),
        renamed=dataset.rename_labels,
        ids=_read_ids(table, dataset),
        days=days,
        identifiers=identifiers,
        subgroups={name: _read_subgroup(table, name) for name in columns.subgroups},
        label_is_index=dataset.label_is_index,
        stored=bool(dataset.embeddings),
        remarks=table.remarks,
        weights=weights,
        joined=Path(dataset.join.table).name if dataset.join else "",
    )
    samples.remarks.extend(_id_remarks(samples.ids or []))
    samples = resolve_repeated_files(samples, dataset.repeated_files)
    if dataset.corrections:
        return with_corrections(samples, dataset.corrections)
    return samples


def _expand_one_hot(dataset: Dataset, names: Iterable[str | None]) -> list[str]:
    """The table's columns behind these names of the config. Names that are not set are dropped."""
    expanded = []
    for name in filter(None, names):
        expanded += dataset.one_hot.get(name, [name])
    return expanded


# Choosing rows


def _filter_rows(table: Table, dataset: Dataset) -> Table:
    """Apply `where` and `part`."""
    for name in dataset.where:
        _add_one_hot_column(table, dataset, name)
    masks = [_condition_mask(table, dataset, name) for name in dataset.where]
    if dataset.part:
        start, end = dataset.part
        masks.append([start <= position < end for position in _hash_positions(table, dataset)])
    if not masks:
        return table
    indices = [index for index, passed in enumerate(zip(*masks, strict=True)) if all(passed)]
    if not indices:
        raise FaultlineError(f"{table.path}: `where` and `part` leave no rows. Loosen them.")
    return table.take(indices)


def _condition_mask(table: Table, dataset: Dataset, name: str) -> list[bool]:
    condition = dataset.where[name]
    cells = fold_all([cell or MISSING for cell in table.columns[name]])
    present = set(cells)
    for value in [*(condition.any_of or []), *condition.none_of]:
        if fold(value) not in present:
            remedy = suggestion(value, sorted(set(table.columns[name]), key=natural_sort_key))
            raise FaultlineError(f"{table.path}: `where`: no row has {name} {value!r}. {remedy}")

    included = present if condition.any_of is None else set(map(fold, condition.any_of))
    allowed = included - set(map(fold, condition.none_of))
    if condition.min is None and condition.max is None:
        return [cell in allowed for cell in cells]

    low = -math.inf if condition.min is None else condition.min
    high = math.inf if condition.max is None else condition.max
    values = _read_numbers(table, dataset, name)
    return [
        cell in allowed and low <= value <= high for cell, value in zip(cells, values, strict=True)
    ]


def _hash_positions(table: Table, dataset: Dataset) -> list[float]:
    """A number in [0, 1) for each row's id, which stays put when rows are added or reordered."""
    row_indices = [str(index) for index in range(len(table.rows))]
    fallbacks = table.columns.get(dataset.columns.source) or row_indices
    ids = _read_ids(table, dataset) or fallbacks
    positions = []
    for sample_id, fallback in zip(ids, fallbacks, strict=True):
        key = fold(sample_id or fallback).replace("\\", "/")
        positions.append(derive_seed(0, key) / 2**63)
    return positions


def _read_weights(table: Table, dataset: Dataset) -> tuple[Table, list[float] | None]:
    """The rows that stand for any case, and their weights."""
    name = dataset.columns.weight
    if not name:
        return table, None
    weights = np.array(_read_numbers(table, dataset, name))
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not (is_valid.all() and weights.any()):
        index = int(is_valid.argmin())
        raise FaultlineError(
            f"{table.place(name)(index)}: {table.columns[name][index]!r} is no weight. Give each "
            "row the number of cases that it stands for, or remove `columns.weight`."
        )
    kept = np.flatnonzero(weights)
    if n_left_out := len(weights) - len(kept):
        table = table.take(kept.tolist())
        table.remarks.append(f"{n_left_out:,} row(s) have the weight 0, and are left out.")
    return table, weights[kept].tolist()


# Labels and other attributes


def _clean_attributes(table: Table, dataset: Dataset) -> None:
    _blank_spreadsheet_errors(table, dataset)
    for name in dataset.one_hot:
        _add_one_hot_column(table, dataset, name)
    if label := dataset.columns.label:
        table.columns[label] = resolve_flag_column(table.columns[label], dataset)


def _blank_spreadsheet_errors(table: Table, dataset: Dataset) -> None:
    columns = dataset.columns
    # A label's 0/1 columns are left alone, since a blank there would count as a negative.
    label = None if columns.label in dataset.one_hot else columns.label
    for name in _expand_one_hot(dataset, [label, columns.id, *columns.subgroups]):
        cells = table.columns.get(name, [])
        if errors := sorted(SPREADSHEET_ERRORS.intersection(cells)):
            n_errors = sum(map(cells.count, errors))
            table.columns[name] = ["" if cell in errors else cell for cell in cells]
            table.remarks.append(
                f"{n_errors:,} cell(s) of {name!r} hold {listing(errors)}, and count as blank."
            )


def _add_one_hot_column(table: Table, dataset: Dataset, name: str) -> None:
    """Make the column `name` from its 0/1 columns, if `one_hot` lists any."""
    if name not in dataset.one_hot:
        return
    flag_columns = dataset.one_hot[name]
    made_for_where = name in table.columns and name not in flag_columns
    if made_for_where or not all(column in table.columns for column in flag_columns):
        return
    if name == dataset.columns.label:
        table.columns[name] = labels_from_flags(table, flag_columns, dataset)
    else:
        table.columns[name] = attribute_from_flags(table, flag_columns)


def _read_subgroup(table: Table, name: str) -> list[str]:
    return unify_spellings([cell or MISSING for cell in table.columns[name]])


def _read_days(table: Table, dataset: Dataset) -> list[int | None] | None:
    name = dataset.columns.time
    if not name:
        return None
    return parse_days(table.columns[name], dataset.dates, table.place(name))


def _read_boxes(
    table: Table, dataset: Dataset, names: tuple[str, ...]
) -> list[tuple[float, ...] | None]:
    coordinates = [_read_numbers(table, dataset, name) for name in names]
    boxes = list(zip(*coordinates, strict=True))
    for row, box in zip(table.rows, boxes, strict=True):
        n_blank = sum(map(math.isnan, box))
        if 0 < n_blank < len(box):
            raise FaultlineError(
                f"{table.path}, row {row}: fill in all of {listing(names)}, or none."
            )
    return [None if math.isnan(box[0]) else box for box in boxes]


def _read_numbers(table: Table, dataset: Dataset, name: str) -> list[float]:
    """A column's numbers, with NaN for a blank cell."""
    cells = table.columns[name]
    if not dataset.decimal and may_hold_thousands_points(cells):
        labels = table.columns.get(dataset.columns.label or "", [])
        other_cells = set(chain.from_iterable(table.columns.values())).difference(labels, cells)
        if any(map(has_decimal_comma, other_cells)) and not any(map(has_decimal_comma, cells)):
            index = next(index for index, cell in enumerate(cells) if "." in cell)
            raise FaultlineError(
                f"{table.place(name)(index)}: beside decimal commas, {cells[index]!r} may hold a "
                "thousands point. Set the dataset's `decimal` to `comma` or `point`."
            )
    return parse_numbers(cells, dataset.decimal, table.place(name)).tolist()


def _bin_values(values: list[float], cuts: list[float]) -> list[str]:
    inner_bins = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
    bins = [f"under {cuts[0]:g}", *inner_bins, f"{cuts[-1]:g} and over"]
    return ["" if math.isnan(value) else bins[bisect_right(cuts, value)] for value in values]


# Ids, and the cells that identify a row


def _read_ids(table: Table, dataset: Dataset) -> list[str] | None:
    if not dataset.columns.id:
        return None
    cells = table.columns[dataset.columns.id]
    if not dataset.id_pattern:
        return cells
    ids = []
    for row, cell in zip(table.rows, cells, strict=True):
        match = re.search(dataset.id_pattern, cell)
        if cell and not match:
            raise FaultlineError(
                f"{table.path}, row {row}: {cell!r} does not fit `id_pattern`. Correct either."
            )
        ids.append(match[match.lastindex or 0] if match else "")
    return ids


def _id_remarks(ids: list[str]) -> Iterator[str]:
    """Remarks on ids that nearly match. They quote no id, since shared reports show them."""
    if fold_all(ids) == ids:
        return
    spellings = list(set(ids))
    n_distinct = len(set(comparable_ids(spellings)))
    if n_merged := len(spellings) - n_distinct:
        yield f"{n_merged:,} id(s) differ from another only in spelling, and count as that one."
    if n_apart := n_distinct - len(set(fold_all(spellings))):
        yield f"{n_apart:,} id(s) differ from another only in letter case, and count as their own."


def _read_identifiers(
    table: Table,
    dataset: Dataset,
    days: list[int | None] | None,
    identify: bool,
    has_files_or_texts: bool,
) -> Identifiers:
    """A file or a text identifies its row. Any other row needs its attributes to be recognised."""
    columns = dataset.columns
    names = [columns.key, columns.id]
    features = []
    if not has_files_or_texts:
        if identify and not columns.tabular:
            features = columns.features
        names += [*features, columns.time, *columns.subgroups, *dataset.where]
    elif not columns.text:
        names.append(columns.path)

    cells = {name: table.columns[name] for name in names if name and name in table.columns}
    if days and columns.time in cells and columns.time not in (columns.key, *features):
        cells[columns.time] = list(map(str, days))  # a date has many spellings
    return Identifiers(
        columns=list(cells),
        rows=_rows_as_json(cells.values()),
        key=columns.key or "",
        features=features,
        part=dataset.sheet or dataset.split or "",
    )


def _check_key_column(table: Table, column: str) -> None:
    if len(set(table.columns[column]) - {""}) == len(table.rows):
        return
    first_rows: dict[str, int] = {}
    for row, cell in zip(table.rows, table.columns[column], strict=True):
        first_row = first_rows.setdefault(cell, row)
        if not cell or first_row != row:
            problem = f"repeats {cell!r} of row {first_row}" if cell else "is blank"
            raise FaultlineError(
                f"{table.path}, row {row}: {column!r} {problem}. `columns.key` must give each row "
                "a name of its own. Correct the cell, or choose another column."
            )


def _rows_as_json(columns: Iterable[list[str]]) -> list[str]:
    return [_COMPACT_JSON.encode(row) for row in zip(*columns, strict=True)]


# Sources: paths, texts or rows of features


def _read_sources(table: Table, dataset: Dataset, files: bool) -> list[str]:
    columns = dataset.columns
    if columns.tabular:
        return _rows_as_json(table.columns[name] for name in columns.features)
    if dataset.embeddings or columns.source not in table.columns:
        return [""] * len(table.rows)
    if columns.text:
        return _read_texts(table, columns.texts)
    cells = [_add_suffix(cell, dataset.suffix or "") for cell in table.columns[columns.source]]
    if not files:
        return _join_paths(table, dataset, cells)
    return FileLocator(table.path, _root_folder(table, dataset)).paths(cells, table.remarks)


def _read_texts(table: Table, names: list[str]) -> list[str]:
    columns = [table.columns[name] for name in names]
    texts = []
    for row, *cells in zip(table.rows, *columns, strict=True):
        try:
            texts.append(text_sample(cells))
        except FaultlineError as error:
            raise FaultlineError(f"{table.path}, row {row}: {error}.") from error
    return texts


def _add_suffix(path: str, suffix: str) -> str:
    return path + suffix if path and not path.endswith(suffix) else path


def _root_folder(table: Table, dataset: Dataset) -> Path:
    return table.path if table.path.is_dir() else Path(dataset.root or table.path.parent)


def _join_paths(table: Table, dataset: Dataset, cells: list[str]) -> list[str]:
    root = _root_folder(table, dataset)
    return [str(root / cell.replace("\\", "/")) if cell else "" for cell in cells]
