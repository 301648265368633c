"""Embeddings that were computed elsewhere, with the ids and labels that come with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from faultline.core import limits
from faultline.core.arrays import Array
from faultline.core.config.datasets import Dataset
from faultline.core.data.datasets import read_samples, wanted_columns
from faultline.core.data.pickles import read_pickle
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold, fold_header, number
from faultline.core.data.tables import Table, locate, open_table, read_table
from faultline.core.errors import FaultlineError, import_extra, suggestion
from faultline.core.parallel import batches

# Columns that describe a row. Read as a dimension, an id would fake a shift.
_DESCRIPTIVE = {"", "id", "ids", "index", "label", "labels", "class", "target", "split", "path"}
_ROWS_TO_TYPE = 100

_Stored = tuple[Array, Table, list[str]]  # the matrix, what describes its rows, its columns' names


def read_stored(dataset: Dataset) -> tuple[Array, Array, Samples]:
    """The matrix (memory-mapped for .npy), its rows that the config keeps, and their samples."""
    path = Path(str(dataset.embeddings))
    if not path.is_file():
        raise FaultlineError(f"{path} does not exist. Correct `embeddings`.")
    wanted = [] if dataset.table else wanted_columns(dataset)
    matrix, table, dimensions = _read(path, dataset.split, wanted)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.size:
        raise FaultlineError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}. Embeddings must be numbers, "
            "one row a sample."
        )
    if len(matrix) > limits.ROWS:
        raise FaultlineError(f"{path} has over {limits.ROWS:,} rows. Audit a sample of it.")
    if "ids" in table.columns and not dataset.columns.id and not dataset.table:
        columns = dataset.columns.model_copy(update={"id": "ids"})
        dataset = dataset.model_copy(update={"columns": columns})
    if dataset.table:
        table = read_table(Path(dataset.table), wanted_columns(dataset), sheet=dataset.sheet)
    elif absent := [name for name in wanted if name not in table.columns]:
        raise FaultlineError(f"{path} has no column {absent[0]!r}. Add a `table` that has it.")
    for count in (len(table.rows), *map(len, table.columns.values())):
        if count != len(matrix):
            raise FaultlineError(
                f"{path} has {len(matrix):,} embeddings, but {table.path} describes {count:,}. "
                "They must match row for row."
            )
    samples = replace(read_samples(dataset, table), dimensions=list(map(fold_header, dimensions)))
    return matrix, np.searchsorted(table.rows, samples.rows), samples


def check_dimensions(reference: Samples, candidate: Samples) -> None:
    """The same columns in another order would look like a shift."""
    first, second = reference.dimensions, candidate.dimensions
    if first != second and sorted(first) == sorted(second):
        raise FaultlineError(
            f"{reference.table} and {candidate.table} have their columns in different orders. "
            "Save both in one order."
        )


def finite_blocks(dataset: Dataset, matrix: Array, kept: Array) -> Iterator[Array]:
    """The kept rows as floats, a few at a time."""
    for part in batches(len(kept), max(1, 2**22 // matrix.shape[1])):
        block = matrix[kept[part]]
        if not (finite := np.isfinite(block).all(axis=1)).all():
            row = kept[part][finite.argmin()] + 1
            raise FaultlineError(
                f"{dataset.embeddings}: embedding {row} is blank, NaN or infinite. Remove it."
            )
        yield block.astype(np.result_type(block, np.float32))


def _read(path: Path, split: str | None, wanted: list[str]) -> _Stored:
    suffix = path.suffix.lower()
    try:
        if suffix == ".npy":
            return _from_arrays(path, np.load(path, mmap_mode="r"), split)
        if suffix == ".npz":
            return _from_arrays(path, np.load(path), split)
        if suffix in (".pkl", ".pickle", ".p"):
            return _from_arrays(path, read_pickle(path), split)
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path, split, wanted)
        if suffix in (".csv", ".tsv", ".txt"):
            return _from_text(path, split, wanted)
    except FaultlineError:
        raise
    except Exception as error:  # numpy, zipfile and pyarrow each fail in their own way
        raise FaultlineError(
            f"{path} cannot be read ({error}). Save the embeddings as a matrix with numpy.save."
        ) from error
    raise FaultlineError(f"{path}: unknown format. Use .npy, .npz, .parquet, .csv or .pkl.")


def _from_arrays(path: Path, content: Any, split: str | None) -> _Stored:
    if isinstance(content, Mapping) and (split or "embeddings" not in content):
        keys = {str(key): key for key in content}
        content = content[keys[_chosen(path, list(keys), split)]]
    elif split:
        raise FaultlineError(f"{path} holds one array and no splits. Remove `split`.")
    columns = {}
    if isinstance(content, Mapping):
        for name in ("ids", "labels"):
            if name in content:
                columns[name] = [str(value) for value in content[name]]
        content = content["embeddings"]
    matrix = np.asanyarray(content)
    return matrix, Table(path, list(range(1, len(np.atleast_1d(matrix)) + 1)), columns), []


def _chosen(path: Path, splits: Sequence[str], split: str | None) -> str:
    if split is None and len(splits) == 1:
        return splits[0]
    for name in splits:
        if split is not None and fold(name) == fold(split):
            return name
    problem = f"has no split {split!r}" if split else "holds several splits, so set `split`"
    raise FaultlineError(f"{path} {problem}. {suggestion(split or '', splits)}")


def _describes(name: str) -> bool:
    folded = fold_header(name)
    return (
        folded in _DESCRIPTIVE
        or folded.endswith(" id")
        or folded.startswith(("unnamed:", "index level"))
    )


def _roles(path: Path, header: list[str], wanted: list[str]) -> tuple[dict[str, int], list[int]]:
    """The positions of the columns that describe rows, and of the embedding's."""
    has_split = "split" in map(fold_header, header)
    named = locate(path, header, [*wanted, *(["split"] if has_split else [])])
    rest = [i for i, name in enumerate(header) if i not in named.values() and not _describes(name)]
    return named, rest


def _in_split(matrix: Array, table: Table, split: str | None, names: list[str]) -> _Stored:
    if split is None:
        return matrix, table, names
    if "split" not in table.columns:
        raise FaultlineError(f"{table.path} has no column 'split'. Remove `split`.")
    cells = [fold(cell) for cell in table.columns["split"]]
    _chosen(table.path, sorted(set(cells)), split)
    kept = [index for index, cell in enumerate(cells) if cell == fold(split)]
    columns = {name: [values[i] for i in kept] for name, values in table.columns.items()}
    return matrix[kept], Table(table.path, [table.rows[i] for i in kept], columns), names


def _from_parquet(path: Path, split: str | None, wanted: list[str]) -> _Stored:
    frame = import_extra("pyarrow.parquet", "parquet").read_table(path).to_pandas()
    named, rest = _roles(path, [str(name) for name in frame.columns], wanted)
    values = frame.iloc[:, rest]
    lists = [name for name in values if isinstance(values[name].iloc[0], np.ndarray)]
    if len(lists) > 1:
        raise FaultlineError(f"{path} has several columns of vectors. Keep one of {lists}.")
    numbers = values.select_dtypes("number")
    matrix = np.stack(values[lists[0]]) if lists else numbers.to_numpy()
    columns = {n: list(frame.iloc[:, i].astype("string").fillna("")) for n, i in named.items()}
    table = Table(path, list(range(1, len(frame) + 1)), columns)
    return _in_split(matrix, table, split, [] if lists else list(map(str, numbers)))


def _from_text(path: Path, split: str | None, wanted: list[str]) -> _Stored:
    header, records = open_table(path, wanted)
    named, rest = _roles(path, header, wanted)
    numbered = [header[i] for i in rest] == [str(i) for i in range(len(rest))]  # as pandas saves
    headless = not numbered and all(map(_is_number, header))
    top = [(1, header)] * headless + list(islice(records, _ROWS_TO_TYPE))
    if not top:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")
    # A column of text describes the rows. One bad cell must not make a dimension look like one.
    rest = [i for i in rest if any(_is_number(cells[i]) for _, cells in top)]
    table, vectors = Table(path, [], {name: [] for name in named}), []
    for row, cells in chain(top, records):
        table.rows.append(row)
        vectors.append(_vector(path, row, cells, rest, header))
        for name, position in named.items():
            table.columns[name].append(cells[position])
    matrix = np.array(vectors)
    if len(matrix) > 3 and matrix[-1].any() and np.allclose(matrix[-1], matrix[:-1].sum(axis=0)):
        raise FaultlineError(f"{path}, row {row} is the total of the rows above. Remove it.")
    return _in_split(matrix, table, split, [] if headless else [header[i] for i in rest])


def _float(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def _is_number(cell: str) -> bool:
    try:
        _float(cell)
    except ValueError:
        return False
    return True


def _vector(path: Path, row: int, cells: list[str], used: list[int], header: list[str]) -> Array:
    vector = np.empty(len(used))
    for index, position in enumerate(used):
        try:
            vector[index] = _float(cells[position])
        except ValueError:
            try:
                vector[index] = number(cells[position])
            except ValueError as error:
                column = header[position]
                raise FaultlineError(f"{path}, row {row}, column {column!r}: {error}") from error
    return vector
