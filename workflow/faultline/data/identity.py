"""How a sample is recognised after its table was sorted, extended or moved."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.spelling import fold, fold_header, number
from faultline.digests import text_digest

# Fewer columns than before recognise a row only if they tell this share of the rows apart.
_DISTINCT_SHARE = 0.9


@dataclass(frozen=True)
class Descriptions:
    """All that tells samples apart. Each list has an entry for every sample, or is empty."""

    count: int
    contents: list[str]  # the digest of a file or a text
    paths: list[str]
    cells: dict[str, list[str]]  # by the column's folded name
    key: str = ""  # the column that names each row, which outranks all else

    def take(self, indices: Sequence[int]) -> "Descriptions":
        return Descriptions(
            count=len(indices),
            contents=self.contents and [self.contents[i] for i in indices],
            paths=self.paths and [self.paths[i] for i in indices],
            cells={name: [cells[i] for i in indices] for name, cells in self.cells.items()},
            key=self.key,
        )

    def rows(self, columns: Sequence[str]) -> list[tuple[str, ...]]:
        return list(zip(*(self.cells[name] for name in columns), strict=True)) or [()] * self.count


def identifying_cells(samples: Samples) -> dict[str, list[str]]:
    """By the column's name, also for the columns that `describe` leaves out."""
    identifiers = samples.identifiers
    cells = _by_column(identifiers.columns, identifiers.rows)
    if samples.ids and not cells:
        cells["id"] = samples.ids
    return cells | _by_column(samples.features, samples.sources)


def _by_column(names: list[str], rows: list[str]) -> dict[str, list[str]]:
    if not names or not rows:
        return {}
    columns = zip(*map(json.loads, rows), strict=True)
    return {name: list(cells) for name, cells in zip(names, columns, strict=True)}


def describe(samples: Samples) -> Descriptions:
    """Without labels and predictions, which change while a sample stays the same."""
    contents = samples.contents or []
    paths = []
    if samples.text and not samples.features:
        contents = [text and text_digest([text])[:16] for text in samples.sources]
    elif not samples.text and any(samples.sources):
        paths = [samples.name(index) for index in range(len(samples))]
    changing = set(map(fold_header, [*samples.identifiers.predictions, *samples.label_columns]))
    cells = {
        fold_header(name): column
        for name, column in identifying_cells(samples).items()
        if fold_header(name) not in changing
    }
    return Descriptions(len(samples), contents, paths, cells, fold_header(samples.identifiers.key))


@lru_cache(2**16)
def loose_cell(cell: str) -> str:
    """The same after a spreadsheet has saved the cell again, with fewer digits or other letters."""
    if re.fullmatch(r"-?\d*[.,]\d+([eE][-+]?\d+)?", cell):
        with suppress(ValueError):
            value = number(cell)
            return str(int(value)) if value.is_integer() else f"{value:.9g}"
    return fold(cell)


def indistinguishable(samples: Descriptions) -> list[list[int]]:
    """The groups of rows that only their order tells apart. Copies of a file or a text are one
    sample, and so form no such group."""
    names = samples.contents or samples.paths or [""] * samples.count
    groups = defaultdict[tuple[str, ...], list[int]](list)
    for index, cells in enumerate(samples.rows(list(samples.cells))):
        if not names[index]:
            groups[cells].append(index)
    return [group for group in groups.values() if len(group) > 1]


def key_remedy(dataset: str) -> str:
    return (
        "Keep the order of the rows, add a column that names each row for good if there is none, "
        f"and set it as datasets.{dataset}.columns.key."
    )


def match(old: Descriptions, new: Descriptions) -> dict[int, int]:
    """The position in `new` of each sample of `old` that is surely there."""
    matches: dict[int, int] = {}
    taken = set[int]()
    for old_values, new_values in _comparisons(old, new):
        positions = _unique_positions(new_values)
        for value, before in _unique_positions(old_values).items():
            if value in positions and before not in matches and positions[value] not in taken:
                matches[before] = positions[value]
                taken.add(positions[value])
        if len(matches) == min(old.count, new.count):
            return matches
    if new.key not in old.cells:
        _match_copies(old, new, matches)
    return matches


def _names(old: Descriptions, new: Descriptions) -> tuple[list[str], list[str]]:
    """The contents if both have them, or else the paths if both have those."""
    if old.contents and new.contents:
        return old.contents, new.contents
    if old.paths and new.paths:
        return old.paths, new.paths
    return [], []


def _comparisons(
    old: Descriptions, new: Descriptions
) -> Iterator[tuple[list[tuple[str, ...]], list[tuple[str, ...]]]]:
    """Values that are equal for the same sample, the strictest first."""
    by_key = new.key in old.cells
    columns = [new.key] if by_key else [name for name in old.cells if name in new.cells]
    old_rows = old.rows(columns)
    new_rows = new.rows(columns)
    old_names, new_names = _names(old, new)
    if old_names and not by_key:
        old_rows = [(name, *row) for name, row in zip(old_names, old_rows, strict=True)]
        new_rows = [(name, *row) for name, row in zip(new_names, new_rows, strict=True)]
    else:
        has_fewer = len(columns) < len(old.cells)
        if not columns or (has_fewer and len(set(new_rows)) < _DISTINCT_SHARE * new.count):
            return
    yield old_rows, new_rows
    yield (
        [tuple(map(loose_cell, row)) for row in old_rows],
        [tuple(map(loose_cell, row)) for row in new_rows],
    )


def _unique_positions(values: Sequence[Hashable]) -> dict[Hashable, int]:
    counts = Counter(values)
    return {value: index for index, value in enumerate(values) if counts[value] == 1}


def _match_copies(old: Descriptions, new: Descriptions, matches: dict[int, int]) -> None:
    """Adds those with the same content or path, whatever their cells. Copies pair off in turn."""
    old_names, new_names = _names(old, new)
    taken = set(matches.values())
    free = defaultdict[str, list[int]](list)
    for index in reversed(range(len(new_names))):
        if new_names[index] and index not in taken:
            free[new_names[index]].append(index)
    for index, name in enumerate(old_names):
        if index not in matches and free.get(name):
            matches[index] = free[name].pop()


def sample_keys(samples: Samples, dataset: str = "") -> Array:
    """The whole numbers that samples get when they are first seen. Stores of format 1 hold nothing
    else about a sample, so the recipe must never change.

    A key stands for a file's content, a text, a row's features, or else a path or an id in the
    named dataset. Equal samples are numbered in turn.
    """
    seen = Counter[str]()
    keys = bytearray()
    for text in _key_texts(samples, dataset):
        seen[text] += 1
        keys += hashlib.blake2b(f"{text}\0{seen[text]}".encode(), digest_size=8).digest()
    return np.frombuffer(keys, "<i8")


def _key_texts(samples: Samples, dataset: str) -> list[str]:
    if samples.contents:
        return samples.contents
    ids = [fold(name) for name in samples.ids or [""] * len(samples)]
    if samples.features:
        return [f"{name}\0{cells}" for name, cells in zip(ids, samples.sources, strict=True)]
    if samples.text:
        return samples.sources
    features = samples.identifiers.features
    if features and not any(samples.sources) and len(set(ids)) < len(ids):
        cells = identifying_cells(samples)
        rows = zip(ids, *(cells[name] for name in features), strict=True)
        return [text_digest(map(fold, row))[:16] for row in rows]
    return [f"{dataset}\0{samples.name(index) or name}" for index, name in enumerate(ids)]


def spelled_key(key: int) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return f"k{key % 2**64:016x}"
