"""How a sample is recognised after its table was sorted, extended or moved."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import fold, fold_header
from faultline.data.numbers import parse_number
from faultline.data.samples import Samples
from faultline.digests import text_digest

Cells = tuple[str, ...]  # one row's, in some of the columns

# If a table has lost columns, the rest identify a row only if they tell this share of rows apart.
_MIN_DISTINCT_SHARE = 0.9


@dataclass(frozen=True)
class Fingerprints:
    """All that tells samples apart. Each list has an entry for every sample, or is empty."""

    count: int
    contents: list[str]  # the digest of a file or a text
    paths: list[str]
    cells: dict[str, list[str]]  # by the column's folded name
    key: str = ""  # the column that names each row, which outranks all else

    def take(self, indices: Sequence[int]) -> "Fingerprints":
        return Fingerprints(
            count=len(indices),
            contents=self.contents and [self.contents[i] for i in indices],
            paths=self.paths and [self.paths[i] for i in indices],
            cells={name: [cells[i] for i in indices] for name, cells in self.cells.items()},
            key=self.key,
        )

    def rows(self, columns: Sequence[str]) -> list[Cells]:
        """Each sample's cells in these columns."""
        if not columns:
            return [()] * self.count
        return list(zip(*(self.cells[name] for name in columns), strict=True))


def fingerprint_samples(samples: Samples) -> Fingerprints:
    """Labels and predictions are left out, since they change while a sample stays the same."""
    contents = samples.contents or []
    paths = []
    if samples.text and not samples.features:
        contents = [text_digest([text])[:16] if text else "" for text in samples.sources]
    elif not samples.text and any(samples.sources):
        paths = [samples.name(index) for index in range(len(samples))]
    changing = set(map(fold_header, [*samples.identifiers.predictions, *samples.label_columns]))
    cells = {
        fold_header(name): column
        for name, column in _identifying_cells(samples).items()
        if fold_header(name) not in changing
    }
    return Fingerprints(len(samples), contents, paths, cells, fold_header(samples.identifiers.key))


def _identifying_cells(samples: Samples) -> dict[str, list[str]]:
    """By the column's name, including the columns that a fingerprint leaves out."""
    cells = _json_rows_to_columns(samples.identifiers.columns, samples.identifiers.rows)
    if samples.ids and not cells:
        cells["id"] = samples.ids
    return cells | _json_rows_to_columns(samples.features, samples.sources)


def _json_rows_to_columns(names: list[str], rows: list[str]) -> dict[str, list[str]]:
    if not names or not rows:
        return {}
    columns = zip(*map(json.loads, rows), strict=True)
    return {name: list(cells) for name, cells in zip(names, columns, strict=True)}


def normalise_cells(cells: Cells) -> Cells:
    """A form that survives a spreadsheet saving the row again, with fewer digits or other case."""
    return tuple(map(_normalise_cell, cells))


@lru_cache(2**16)
def _normalise_cell(cell: str) -> str:
    if re.fullmatch(r"-?\d*[.,]\d+([eE][-+]?\d+)?", cell):
        with suppress(ValueError):
            value = parse_number(cell)
            return str(int(value)) if value.is_integer() else f"{value:.9g}"
    return fold(cell)


def indistinguishable_groups(samples: Fingerprints) -> list[list[int]]:
    """The groups of rows that only their order tells apart.

    Copies of a file or a text are one sample, and so form no such group.
    """
    sources = samples.contents or samples.paths or [""] * samples.count
    groups = defaultdict[Cells, list[int]](list)
    for index, cells in enumerate(samples.rows(list(samples.cells))):
        if not sources[index]:
            groups[cells].append(index)
    return [group for group in groups.values() if len(group) > 1]


def key_remedy(dataset: str) -> str:
    """What to tell a user whose rows cannot be told apart."""
    return (
        "Keep the order of the rows, add a column that names each row for good if there is none, "
        f"and set it as datasets.{dataset}.columns.key."
    )


# Matching two versions of a table


def match_samples(old: Fingerprints, new: Fingerprints) -> dict[int, int]:
    """Map the index of each sample of `old` that is certainly in `new` to its index there."""
    matches: dict[int, int] = {}
    taken = set[int]()
    for old_rows, new_rows in _comparable_rows(old, new):
        new_indices = _index_unique_rows(new_rows)
        for row, old_index in _index_unique_rows(old_rows).items():
            new_index = new_indices.get(row)
            if new_index is not None and old_index not in matches and new_index not in taken:
                matches[old_index] = new_index
                taken.add(new_index)
        if len(matches) == min(old.count, new.count):
            return matches
    if new.key not in old.cells:
        _add_matches_by_source(old, new, matches)
    return matches


def _comparable_sources(old: Fingerprints, new: Fingerprints) -> tuple[list[str], list[str]]:
    """The contents if both have them, or else the paths if both have those."""
    if old.contents and new.contents:
        return old.contents, new.contents
    if old.paths and new.paths:
        return old.paths, new.paths
    return [], []


def _comparable_rows(
    old: Fingerprints, new: Fingerprints
) -> Iterator[tuple[list[Cells], list[Cells]]]:
    """Old and new rows that are equal for the same sample: first as written, then normalised."""
    share_key = new.key in old.cells
    columns = [new.key] if share_key else [name for name in old.cells if name in new.cells]
    old_rows = old.rows(columns)
    new_rows = new.rows(columns)
    old_sources, new_sources = _comparable_sources(old, new)
    if old_sources and not share_key:
        old_rows = [(source, *row) for source, row in zip(old_sources, old_rows, strict=True)]
        new_rows = [(source, *row) for source, row in zip(new_sources, new_rows, strict=True)]
    else:
        has_fewer_columns = len(columns) < len(old.cells)
        too_alike = has_fewer_columns and len(set(new_rows)) < _MIN_DISTINCT_SHARE * new.count
        if not columns or too_alike:
            return
    yield old_rows, new_rows
    yield list(map(normalise_cells, old_rows)), list(map(normalise_cells, new_rows))


def _index_unique_rows(rows: list[Cells]) -> dict[Cells, int]:
    counts = Counter(rows)
    return {row: index for index, row in enumerate(rows) if counts[row] == 1}


def _add_matches_by_source(old: Fingerprints, new: Fingerprints, matches: dict[int, int]) -> None:
    """Match the same content or path, whatever the cells say. Copies are paired in order."""
    old_sources, new_sources = _comparable_sources(old, new)
    taken = set(matches.values())
    unmatched = defaultdict[str, list[int]](list)
    for index in reversed(range(len(new_sources))):
        if new_sources[index] and index not in taken:
            unmatched[new_sources[index]].append(index)
    for index, source in enumerate(old_sources):
        if index not in matches and unmatched.get(source):
            matches[index] = unmatched[source].pop()


# Keys, under which people's labels are stored


def sample_keys(samples: Samples, dataset: str = "") -> Array:
    """The integers (n_samples,) that samples get when they are first seen.

    Stores of format 1 hold nothing else about a sample, so the recipe must never change. A key
    stands for a file's content, a text, a row's features, or else a path or an id in the named
    dataset. Equal samples are numbered in order.
    """
    occurrences = Counter[str]()
    keys = bytearray()
    for text in _key_texts(samples, dataset):
        occurrences[text] += 1
        keys += hashlib.blake2b(f"{text}\0{occurrences[text]}".encode(), digest_size=8).digest()
    return np.frombuffer(keys, "<i8")


def _key_texts(samples: Samples, dataset: str) -> list[str]:
    if samples.contents:
        return samples.contents
    ids = list(map(fold, samples.ids or [""] * len(samples)))
    if samples.features:
        return [f"{sample_id}\0{row}" for sample_id, row in zip(ids, samples.sources, strict=True)]
    if samples.text:
        return samples.sources
    features = samples.identifiers.features
    ids_repeat = len(set(ids)) < len(ids)
    if features and ids_repeat and not any(samples.sources):
        cells = _identifying_cells(samples)
        rows = zip(ids, *(cells[name] for name in features), strict=True)
        return [text_digest(map(fold, row))[:16] for row in rows]
    return [f"{dataset}\0{samples.name(index) or sample_id}" for index, sample_id in enumerate(ids)]


def format_key(key: int) -> str:
    """A key as a sheet shows it. The letter keeps a spreadsheet from reading it as a number."""
    return f"k{key % 2**64:016x}"
