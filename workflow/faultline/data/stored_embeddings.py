"""Embeddings that were computed elsewhere, with the ids and labels that come with them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultline import limits
from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.data.cells import fold, fold_header
from faultline.data.datasets import read_samples, required_columns
from faultline.data.joins import TableReader
from faultline.data.numbers import parse_number
from faultline.data.pickles import read_pickle
from faultline.data.samples import Samples
from faultline.data.table_formats import Record, each_record, format_suffix, too_many_rows_error
from faultline.data.tables import Table, locate_columns, open_table
from faultline.errors import FaultlineError, import_extra, listing, suggestion
from faultline.parallel import batches

# Read as a dimension, an id would fake a shift.
_METADATA_NAMES = {"", "id", "ids", "index", "label", "labels", "class", "target", "split", "path"}
_TYPE_INFERENCE_ROWS = 100
_NUMBERED_SHARE = 2 / 3  # if this share of columns is named like e0, e1, only they are dimensions
_MIN_ROWS_FOR_SERIAL = 10
_VALUES_PER_BLOCK = 2**22
_BRACKETED_VECTOR = re.compile(r"(?:array|tensor)?\(?[\[({]+\s*([-+\d.].*?)[\])}].*", re.DOTALL)


class StoredEmbeddings(NamedTuple):
    matrix: Array  # (n_rows, n_dimensions), memory-mapped for .npy
    indices: Array  # (n_samples,): the rows of the matrix that the config keeps
    samples: Samples


@dataclass(frozen=True)
class _EmbeddingFile:
    matrix: Array
    metadata: Table  # the columns that describe the matrix's rows
    dimension_names: list[str] = field(default_factory=list)


def read_stored(dataset: Dataset) -> StoredEmbeddings:
    """The dataset's embeddings, and the samples that its `table` or the file itself describes."""
    path = Path(str(dataset.embeddings))
    if not path.is_file():
        raise FaultlineError(f"{path} does not exist. Correct `embeddings`.")
    wanted = [] if dataset.table else required_columns(dataset)
    file = _read_file(path, dataset.split, wanted)
    matrix = file.matrix
    _check_matrix(path, matrix)

    if dataset.table:
        table = TableReader(dataset).read(required_columns(dataset))
        table.remarks.extend(file.metadata.remarks)
    else:
        table = file.metadata
        for name in wanted:
            if name not in table.columns:
                raise FaultlineError(f"{path} has no column {name!r}. Add a `table` that has it.")
        if "ids" in table.columns and not dataset.columns.id:
            columns = dataset.columns.model_copy(update={"id": "ids"})
            dataset = dataset.model_copy(update={"columns": columns})
    for n_rows in (len(table.rows), *map(len, table.columns.values())):
        if n_rows != len(matrix):
            raise FaultlineError(
                f"{path} has {len(matrix):,} embeddings, but {table.path} describes {n_rows:,}. "
                "They must match row for row."
            )

    dimensions = list(map(fold_header, file.dimension_names))
    samples = replace(read_samples(dataset, table), dimensions=dimensions)
    return StoredEmbeddings(matrix, np.searchsorted(table.rows, samples.rows), samples)


def _check_matrix(path: Path, matrix: Array) -> None:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.size:
        raise FaultlineError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}. Embeddings must be numbers, "
            "one row a sample."
        )
    if len(matrix) > limits.ROWS:
        raise too_many_rows_error(path)


def check_dimensions(reference: Samples, candidate: Samples) -> None:
    """Refuses the same columns in another order, which would look like a shift."""
    same_names = sorted(reference.dimensions) == sorted(candidate.dimensions)
    if same_names and reference.dimensions != candidate.dimensions:
        raise FaultlineError(
            f"{reference.table} and {candidate.table} have their columns in different orders. "
            "Save both in one order."
        )


def finite_blocks(dataset: Dataset, matrix: Array, indices: Array) -> Iterator[Array]:
    """These rows of the matrix as floats, a block at a time. Raises on NaN or infinity."""
    for batch in batches(len(indices), max(1, _VALUES_PER_BLOCK // matrix.shape[1])):
        block = matrix[indices[batch]]
        is_finite = np.isfinite(block).all(axis=1)
        if not is_finite.all():
            row = indices[batch][is_finite.argmin()] + 1
            raise FaultlineError(
                f"{dataset.embeddings}: embedding {row} is blank, NaN or infinite. Remove it."
            )
        yield block.astype(np.result_type(block, np.float32))


def _read_file(path: Path, split: str | None, wanted: list[str]) -> _EmbeddingFile:
    suffix = format_suffix(path)
    try:
        if suffix == ".npy":
            return _from_arrays(path, np.load(path, mmap_mode="r"), split)
        if suffix == ".npz":
            return _from_arrays(path, np.load(path), split)
        if suffix in (".pkl", ".pickle", ".p"):
            return _from_arrays(path, read_pickle(path), split)
        if suffix in (".parquet", ".pq"):
            return _select_split(_from_parquet(path, wanted), split)
        if suffix in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
            return _select_split(_from_text(path, wanted), split)
    except FaultlineError:
        raise
    except Exception as error:  # numpy, zipfile and pyarrow each fail in their own way
        raise FaultlineError(
            f"{path} cannot be read ({error}). Save the embeddings as a matrix with numpy.save."
        ) from error
    raise FaultlineError(f"{path}: unknown format. Use .npy, .npz, .parquet, .csv or .pkl.")


def _match_split(path: Path, available: Sequence[str], split: str | None) -> str:
    """The file's spelling of `split`, or its only split if none is asked for."""
    if split is None and len(available) == 1:
        return available[0]
    for name in available:
        if split is not None and fold(name) == fold(split):
            return name
    problem = f"has no split {split!r}" if split else "holds several splits, so set `split`"
    raise FaultlineError(f"{path} {problem}. {suggestion(split or '', available)}")


def _from_arrays(path: Path, content: object, split: str | None) -> _EmbeddingFile:
    """From a matrix, a mapping with `embeddings`, or a mapping from splits to either."""
    if isinstance(content, Mapping) and (split or "embeddings" not in content):
        keys = {str(key): key for key in content}
        content = content[keys[_match_split(path, list(keys), split)]]
    elif split:
        raise FaultlineError(f"{path} holds one array and no splits. Remove `split`.")
    columns = {}
    if isinstance(content, Mapping):
        for name in ("ids", "labels"):
            if name in content:
                columns[name] = [str(value) for value in content[name]]
        content = content["embeddings"]
    matrix = np.asanyarray(content)
    n_rows = len(np.atleast_1d(matrix))
    return _EmbeddingFile(matrix, Table(path, list(range(1, n_rows + 1)), columns))


# Embeddings in a table: one column for each dimension, or one column of vectors


def _from_parquet(path: Path, wanted: list[str]) -> _EmbeddingFile:
    frame = import_extra("pyarrow.parquet", "parquet").read_table(path).to_pandas()
    metadata_positions, candidates = _partition_columns(path, list(map(str, frame.columns)), wanted)
    columns = {
        name: list(frame.iloc[:, position].astype("string").fillna(""))
        for name, position in metadata_positions.items()
    }
    metadata = Table(path, list(range(1, len(frame) + 1)), columns)

    values = frame.iloc[:, candidates]
    numeric = values.select_dtypes("number")
    vector_names = [
        name
        for name, cell in dict(values.iloc[0]).items()
        if isinstance(cell, np.ndarray) or _is_vector(str(cell), numeric.shape[1])
    ]
    vector_column = _choose_vector_column(metadata, vector_names)
    if not vector_column:
        return _select_dimensions(numeric.to_numpy(), list(map(str, numeric)), metadata)
    vectors = [
        _parse_vector(path, row, cell) if isinstance(cell, str) else cell
        for row, cell in zip(metadata.rows, values[vector_column], strict=True)
    ]
    return _EmbeddingFile(np.stack(vectors), metadata)


def _from_text(path: Path, wanted: list[str]) -> _EmbeddingFile:
    header, blocks = open_table(path, wanted)
    records = each_record(blocks)
    metadata_positions, candidates = _partition_columns(path, header, wanted)
    metadata = Table(path, [], {name: [] for name in metadata_positions})

    first_records = list(islice(records, _TYPE_INFERENCE_ROWS))
    has_pandas_header = all(header[i] == str(rank) for rank, i in enumerate(candidates))
    header_is_data = not has_pandas_header and all(map(_is_float, header))
    if header_is_data:
        first_records.insert(0, Record(1, header))
    if not first_records:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")

    first_row = first_records[0].cells
    n_numeric = sum(_is_float(first_row[i]) for i in candidates)
    vector_names = [header[i] for i in candidates if _is_vector(first_row[i], n_numeric)]
    vector_column = _choose_vector_column(metadata, vector_names)
    # A column of text describes the rows. One bad cell must not make a dimension look like text.
    numeric = [i for i in candidates if any(_is_float(cells[i]) for _, cells in first_records)]

    vectors: list[Array] = []
    for record in chain(first_records, records):
        if vector_column:
            cell = record.cells[header.index(vector_column)]
            size = len(vectors[0]) if vectors else None
            vectors.append(_parse_vector(path, record.row, cell, size))
        else:
            vectors.append(_parse_numeric_cells(path, record, numeric, header))
        metadata.rows.append(record.row)
        for name, position in metadata_positions.items():
            metadata.columns[name].append(record.cells[position])

    file = _EmbeddingFile(np.array(vectors), metadata)
    if numeric and not vector_column and not header_is_data:
        file = _select_dimensions(file.matrix, [header[i] for i in numeric], metadata)
    if _ends_with_total(file.matrix):
        raise FaultlineError(
            f"{path}, row {metadata.rows[-1]} is the total of the rows above. Remove it."
        )
    return file


def _ends_with_total(matrix: Array) -> bool:
    if len(matrix) <= 3 or not matrix[-1].any():
        return False
    return np.allclose(matrix[-1], matrix[:-1].sum(axis=0))


def _partition_columns(
    path: Path, header: list[str], wanted: list[str]
) -> tuple[dict[str, int], list[int]]:
    """The positions of the metadata to read, and of the columns that may hold the embedding."""
    if "split" in map(fold_header, header):
        wanted = [*wanted, "split"]
    metadata_positions = locate_columns(path, header, wanted)
    candidates = [
        position
        for position, name in enumerate(header)
        if position not in metadata_positions.values() and not _is_metadata_name(name)
    ]
    return metadata_positions, candidates


def _is_metadata_name(name: str) -> bool:
    folded = fold_header(name)
    is_pandas_index = folded.startswith(("unnamed:", "index level"))
    return folded in _METADATA_NAMES or folded.endswith(" id") or is_pandas_index


def _select_split(file: _EmbeddingFile, split: str | None) -> _EmbeddingFile:
    if split is None:
        return file
    metadata = file.metadata
    if "split" not in metadata.columns:
        raise FaultlineError(f"{metadata.path} has no column 'split'. Remove `split`.")
    row_splits = [fold(cell) for cell in metadata.columns["split"]]
    _match_split(metadata.path, sorted(set(row_splits)), split)  # raises if no row has it
    indices = [index for index, name in enumerate(row_splits) if name == fold(split)]
    return replace(file, matrix=file.matrix[indices], metadata=metadata.take(indices))


def _select_dimensions(matrix: Array, names: list[str], metadata: Table) -> _EmbeddingFile:
    """Keeps those numeric columns that are the embedding, and remarks on the choice."""
    is_dimension = _dimension_mask(matrix, names)
    dimensions = list(compress(names, is_dimension))
    dropped = list(compress(names, np.logical_not(is_dimension)))
    remark = f"The embedding is the {len(dimensions):,} column(s) {listing(dimensions)}."
    if dropped:
        remark += f" The numbers in {listing(dropped)} are no part of it."
        matrix = matrix[:, is_dimension]
    metadata.remarks.append(remark)
    return _EmbeddingFile(matrix, metadata, dimensions)


def _dimension_mask(matrix: Array, names: list[str]) -> Array:
    stems = [re.sub(r"\d+", "#", name) for name in names]
    counts = Counter(stems)
    is_numbered = np.array([counts[stem] > 1 and "#" in stem for stem in stems], dtype=bool)
    if not names or is_numbered.mean() >= _NUMBERED_SHARE:
        return is_numbered

    is_integer = (matrix % 1 == 0).all(axis=0)
    # Integers that never repeat are a serial number.
    never_repeats = (np.diff(np.sort(matrix, axis=0), axis=0) > 0).all(axis=0)
    is_metadata = is_integer & never_repeats & (len(matrix) >= _MIN_ROWS_FOR_SERIAL)
    # Integers beside numbered columns of fractions are counts, as n_tokens is beside e0 and e1.
    if is_numbered.any() and not is_integer[is_numbered].any():
        is_metadata |= is_integer
    return np.ones(len(names), dtype=bool) if is_metadata.all() else ~is_metadata


def _choose_vector_column(metadata: Table, names: list[str]) -> str | None:
    """The only column of vectors, if there is one. Remarks on the choice."""
    if not names:
        return None
    if len(names) > 1:
        raise FaultlineError(
            f"{metadata.path} has several columns of vectors. Keep one of {names}."
        )
    metadata.remarks.append(f"The embedding is the vector in the column {names[0]!r}.")
    return names[0]


def _split_vector(cell: str) -> list[str]:
    cell = re.sub(r"np\.\w+\(([^)]*)\)", r"\1", cell)  # as numpy 2 prints a list's numbers
    if bracketed := _BRACKETED_VECTOR.fullmatch(cell):
        cell = bracketed[1]
    return re.sub("[,;|]", " ", cell).split()


def _is_vector(cell: str, n_numeric_columns: int) -> bool:
    """A vector shorter than the row's other numbers, such as a box, is not the embedding."""
    elements = _split_vector(cell)
    min_size = 2 if cell.endswith(("]", ")", "}")) else 4
    return len(elements) >= max(min_size, n_numeric_columns) and all(map(_is_float, elements[:3]))


def _parse_vector(path: Path, row: int, cell: str, size: int | None = None) -> Array:
    elements = _split_vector(cell)
    if "..." in elements:
        raise FaultlineError(
            f"{path}, row {row}: the vector was cut short with '...' when it was saved. Save the "
            "embeddings with numpy.save, or as Parquet."
        )
    if not all(map(_is_float, elements)) or (size and len(elements) != size):
        raise FaultlineError(f"{path}, row {row}: its vector is damaged. Save it again.")
    return np.array(elements, dtype=float)


def _parse_numeric_cells(
    path: Path, record: Record, positions: list[int], header: list[str]
) -> Array:
    vector = np.empty(len(positions))
    for index, position in enumerate(positions):
        cell = record.cells[position]
        try:
            vector[index] = _parse_float(cell)
        except ValueError:
            try:
                vector[index] = parse_number(cell)
            except ValueError as error:
                place = f"{path}, row {record.row}, column {header[position]!r}"
                raise FaultlineError(f"{place}: {error}") from error
    return vector


def _parse_float(cell: str) -> float:
    """Unlike in `parse_number`, a comma is always a decimal comma."""
    return float(cell.replace(",", ".").replace("−", "-"))


def _is_float(cell: str) -> bool:
    try:
        _parse_float(cell)
    except ValueError:
        return False
    return True
