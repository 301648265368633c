"""Embeddings that were computed elsewhere, with the ids and labels that come with them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultline import limits
from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples, wanted_columns
from faultline.data.pickles import read_pickle
from faultline.data.records import format_of
from faultline.data.samples import Samples
from faultline.data.spelling import fold_header
from faultline.data.stored_tables import Stored, chosen_split, from_parquet, from_text
from faultline.data.tables import Table, read_table
from faultline.errors import FaultlineError
from faultline.parallel import batches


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
        remarks = table.remarks
        table = read_table(Path(dataset.table), wanted_columns(dataset), sheet=dataset.sheet)
        table.remarks.extend(remarks)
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


def _read(path: Path, split: str | None, wanted: list[str]) -> Stored:
    suffix = format_of(path)
    try:
        if suffix == ".npy":
            return _from_arrays(path, np.load(path, mmap_mode="r"), split)
        if suffix == ".npz":
            return _from_arrays(path, np.load(path), split)
        if suffix in (".pkl", ".pickle", ".p"):
            return _from_arrays(path, read_pickle(path), split)
        if suffix in (".parquet", ".pq"):
            return from_parquet(path, split, wanted)
        if suffix in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
            return from_text(path, split, wanted)
    except FaultlineError:
        raise
    except Exception as error:  # numpy, zipfile and pyarrow each fail in their own way
        raise FaultlineError(
            f"{path} cannot be read ({error}). Save the embeddings as a matrix with numpy.save."
        ) from error
    raise FaultlineError(f"{path}: unknown format. Use .npy, .npz, .parquet, .csv or .pkl.")


def _from_arrays(path: Path, content: Any, split: str | None) -> Stored:
    if isinstance(content, Mapping) and (split or "embeddings" not in content):
        keys = {str(key): key for key in content}
        content = content[keys[chosen_split(path, list(keys), split)]]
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
