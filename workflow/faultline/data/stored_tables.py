"""Stored embeddings in a table: which of its columns are dimensions, and which describe a row."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.spelling import fold, fold_header, number
from faultline.data.tables import Table, locate, open_table
from faultline.errors import FaultlineError, import_extra, listing, suggestion

# Read as a dimension, an id would fake a shift.
_DESCRIPTIVE = {"", "id", "ids", "index", "label", "labels", "class", "target", "split", "path"}
_ROWS_TO_TYPE = 100
_NUMBERED = 2 / 3  # where this share of the columns is named like e0, e1, the others are no part
_VECTOR = re.compile(r"(?:array|tensor)?\(?[\[({]+\s*([-+\d.].*?)[\])}].*", re.DOTALL)

Stored = tuple[Array, Table, list[str]]  # the matrix, what describes its rows, its columns' names


def chosen_split(path: Path, splits: Sequence[str], split: str | None) -> str:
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


def _in_split(matrix: Array, table: Table, split: str | None, names: list[str]) -> Stored:
    if split is None:
        return matrix, table, names
    if "split" not in table.columns:
        raise FaultlineError(f"{table.path} has no column 'split'. Remove `split`.")
    cells = [fold(cell) for cell in table.columns["split"]]
    chosen_split(table.path, sorted(set(cells)), split)
    kept = [index for index, cell in enumerate(cells) if cell == fold(split)]
    return matrix[kept], table.take(kept), names


def _dimensions(matrix: Array, names: list[str], table: Table) -> tuple[Array, list[str]]:
    """Of the columns of numbers, those that are the embedding."""
    stems = [re.sub(r"\d+", "#", name) for name in names]
    counts = Counter(stems)
    kept = np.array([counts[stem] > 1 and "#" in stem for stem in stems])
    if kept.mean() < _NUMBERED:
        # Whole numbers that never repeat are a row's number.
        serial = (np.diff(np.sort(matrix, axis=0), axis=0) > 0).all(axis=0)
        whole = (matrix % 1 == 0).all(axis=0)
        counts_beside = ~kept & kept.any() & ~whole[kept].any()  # as n_tokens is beside e0, e1
        kept = ~(whole & (counts_beside | serial & (len(matrix) >= 10)))
        kept = kept if kept.any() else ~kept
    taken, left = ([n for n, own in zip(names, kept, strict=True) if own == k] for k in (1, 0))
    table.remarks.append(
        f"The embedding is the {len(taken):,} column(s) {listing(taken)}."
        + f" The numbers in {listing(left)} are no part of it." * bool(left)
    )
    return matrix[:, kept] if left else matrix, taken


def _vector_column(table: Table, names: list[str]) -> str | None:
    if len(names) > 1:
        raise FaultlineError(f"{table.path} has several columns of vectors. Keep one of {names}.")
    table.remarks.extend(f"The embedding is the vector in the column {name!r}." for name in names)
    return names[0] if names else None


def _parts(cell: str) -> list[str]:
    cell = re.sub(r"np\.\w+\(([^)]*)\)", r"\1", cell)  # as numpy 2 prints a list's numbers
    return re.sub("[,;|]", " ", found[1] if (found := _VECTOR.fullmatch(cell)) else cell).split()


def _parsed(path: Path, row: int, cell: str, size: int | None) -> Array:
    parts = _parts(cell)
    if "..." in parts:
        raise FaultlineError(
            f"{path}, row {row}: the vector was cut short with '...' when it was saved. Save the "
            "embeddings with numpy.save, or as Parquet."
        )
    if not all(map(_is_number, parts)) or len(parts) != (size or len(parts)):
        raise FaultlineError(f"{path}, row {row}: its vector is damaged. Save it again.")
    return np.array(parts, dtype=float)


def _is_vector(cell: str, numbers: int) -> bool:
    """One that is shorter than the row's other `numbers`, such as a box, is not the embedding."""
    parts, bracketed = _parts(cell), cell.endswith(("]", ")", "}"))
    return len(parts) > max(1 if bracketed else 3, numbers - 1) and all(map(_is_number, parts[:3]))


def from_parquet(path: Path, split: str | None, wanted: list[str]) -> Stored:
    frame = import_extra("pyarrow.parquet", "parquet").read_table(path).to_pandas()
    named, rest = _roles(path, [str(name) for name in frame.columns], wanted)
    values = frame.iloc[:, rest]
    columns = {n: list(frame.iloc[:, i].astype("string").fillna("")) for n, i in named.items()}
    table = Table(path, list(range(1, len(frame) + 1)), columns)
    firsts, numbers = dict(values.iloc[0]), values.select_dtypes("number")
    lists = [
        n
        for n, cell in firsts.items()
        if isinstance(cell, np.ndarray) or _is_vector(str(cell), numbers.shape[1])
    ]
    if name := _vector_column(table, lists):
        cells = zip(table.rows, values[name], strict=True)
        vectors = [_parsed(path, r, c, None) if isinstance(c, str) else c for r, c in cells]
        return _in_split(np.stack(vectors), table, split, [])
    matrix, names = _dimensions(numbers.to_numpy(), list(map(str, numbers)), table)
    return _in_split(matrix, table, split, names)


def from_text(path: Path, split: str | None, wanted: list[str]) -> Stored:
    header, records = open_table(path, wanted)
    named, rest = _roles(path, header, wanted)
    numbered = [header[i] for i in rest] == [str(i) for i in range(len(rest))]  # as pandas saves
    headless = not numbered and all(map(_is_number, header))
    top = [(1, header)] * headless + list(islice(records, _ROWS_TO_TYPE))
    if not top:
        raise FaultlineError(f"{path} has a header and no rows. Add a row for each sample.")
    table, vectors = Table(path, [], {name: [] for name in named}), list[Array]()
    first = top[0][1]
    numbers = sum(_is_number(first[i]) for i in rest)
    whole = _vector_column(table, [header[i] for i in rest if _is_vector(first[i], numbers)])
    # A column of text describes the rows. One bad cell must not make a dimension look like one.
    rest = [i for i in rest if any(_is_number(cells[i]) for _, cells in top)]
    for row, cells in chain(top, records):
        table.rows.append(row)
        if whole:
            size = len(vectors[0]) if vectors else None
            vectors.append(_parsed(path, row, cells[header.index(whole)], size))
        else:
            vectors.append(_vector(path, row, cells, rest, header))
        for name, position in named.items():
            table.columns[name].append(cells[position])
    matrix, names = np.array(vectors), list[str]()
    if rest and not whole and not headless:
        matrix, names = _dimensions(matrix, [header[i] for i in rest], table)
    if len(matrix) > 3 and matrix[-1].any() and np.allclose(matrix[-1], matrix[:-1].sum(axis=0)):
        raise FaultlineError(f"{path}, row {row} is the total of the rows above. Remove it.")
    return _in_split(matrix, table, split, names)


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
