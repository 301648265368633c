"""Ids, equal rows and near-duplicate samples that two datasets share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import scipy

from faultline import limits
from faultline.arrays import Array
from faultline.data.cells import comparable_ids
from faultline.data.samples import Samples
from faultline.data.sounds import Sound
from faultline.models.image_input import ImageInput
from faultline.models.repair_records import (
    RepairRecord,
    id_fingerprints,
    row_fingerprints,
    sample_fingerprints,
)
from faultline.models.spec import Input
from faultline.parallel import batches
from faultline.stages.leakage.alignment import altered_copies, thumbnail

_COPY_CORRELATION = 0.995  # a copy that was resized or saved as JPEG stays above it
_BLURRED_CORRELATION = 0.9  # from here on, a difference in sharpness is looked into
_SUBSET_SHARE = 0.9  # of a set's id numbers in another, from which chance is no explanation
_TIMES_CHANCE = 5  # how many times as many equal rows a leak gives as chance would
_SUSPECT_RATIO = 0.75  # of the usual distance to a near neighbour

# Two sites can each number their patients from 1, so a shared "id number" may be a coincidence.
Shared = Literal["sample", "altered copy", "id", "id number"]


class Match(NamedTuple):
    """A sample of the new dataset, and its counterpart in the old one."""

    position: int
    other_position: int
    shared: Shared
    similarity: float = np.nan


class RepairMatch(NamedTuple):
    """A sample that matches the data on which a repair of the model was fitted."""

    position: int
    shared: Shared


def _from_same_table(new: Samples, old: Samples) -> bool:
    """A file of stored embeddings does not count, since it may number each split from 0."""
    if new.stored or old.stored:
        return False
    return Path(new.table).resolve() == Path(old.table).resolve()


def _are_serial_numbers(new_ids: set[str], old_ids: set[str]) -> bool:
    """Whether both sets run, with few gaps, from about the same number."""
    runs = [[int(name) for name in ids if name.isdecimal()] or [0] for ids in (new_ids, old_ids)]
    start = min(min(run) for run in runs)
    return all(max(run) - start < 2 * len(run) + 2 for run in runs)


def shared_ids(new: Samples, old: Samples, *, training: bool = False) -> Iterator[Match]:
    """`training` says that `old` is the model's training data."""
    n_old = len(old.ids or [])
    all_ids = comparable_ids([*(old.ids or []), *(new.ids or [])])
    new_ids = all_ids[n_old:]
    old_positions: dict[str, int] = {}
    for position, name in enumerate(all_ids[:n_old]):
        if name:
            old_positions.setdefault(name, position)

    new_set = set(new_ids) - {""}
    old_set = set(old_positions)
    is_subset = len(new_set & old_set) >= _SUBSET_SHARE * min(len(new_set), len(old_set))
    numbers_are_ids = _from_same_table(new, old) or (
        (training or is_subset) and not _are_serial_numbers(new_set, old_set)
    )
    for position, name in enumerate(new_ids):
        if name in old_positions:
            is_certain = numbers_are_ids or not name.isdecimal()
            yield Match(position, old_positions[name], "id" if is_certain else "id number")


def _equal_by_chance(new_rows: list[str], old_rows: list[str]) -> bool:
    """Whether chance explains the equal rows in two tables, as it does with a few coded columns.

    A row is then about as likely to recur within its table as in the other.
    """
    new_counts = Counter(new_rows)
    old_counts = Counter(old_rows)
    equal_across = sum(count * old_counts[row] for row, count in new_counts.items())
    equal_within = sum(n * (n - 1) for n in [*new_counts.values(), *old_counts.values()])
    pairs_across = len(new_rows) * len(old_rows)
    pairs_within = sum(len(rows) * (len(rows) - 1) for rows in (new_rows, old_rows))
    return equal_across * pairs_within <= _TIMES_CHANCE * (equal_within + 2) * pairs_across


def _normalised_sources(samples: Samples) -> list[str]:
    if not samples.text:
        return samples.sources
    return [" ".join(source.lower().split()) for source in samples.sources]


def same_rows(new: Samples, old: Samples) -> Iterator[Match]:
    """Copies that show with no model: the same text, the same path, or one row of one table."""
    by_chance = bool(new.features or old.features) and _equal_by_chance(new.sources, old.sources)
    new_keys: Sequence[object]
    old_keys: Sequence[object]
    if any(new.sources) and any(old.sources) and not by_chance:
        new_keys, old_keys = _normalised_sources(new), _normalised_sources(old)
    elif _from_same_table(new, old):
        new_keys, old_keys = new.rows, old.rows
    else:
        return
    old_positions = {key: position for position, key in enumerate(old_keys) if key}
    for position, key in enumerate(new_keys):
        if key in old_positions:
            yield Match(position, old_positions[key], "sample", 1.0)


def _correlation_after_blur(target: Array, source: Array) -> float:
    """With `source` blurred or sharpened to fit `target` best."""
    blurred = [scipy.ndimage.gaussian_filter(source, sigma, axes=(0, 1)) for sigma in (0.5, 1)]
    basis = np.column_stack([image.ravel() - image.mean() for image in (source, *blurred)])
    weights = np.linalg.lstsq(basis, target.ravel(), rcond=None)[0]
    return float(np.corrcoef(target.ravel(), basis @ weights)[0, 1])


def _similarity(first: Array, second: Array) -> float:
    """The correlation of two images or waveforms. It allows for the blur of a resized image."""
    if first.shape != second.shape or not (first.std() and second.std()):
        return 0.0
    correlation = float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
    if first.ndim == 1 or not _BLURRED_CORRELATION <= correlation < _COPY_CORRELATION:
        return correlation
    return max(_correlation_after_blur(first, second), _correlation_after_blur(second, first))


def _nearest_with_ratio(new: Array, old: Array) -> tuple[Array, Array]:
    """Each new row's nearest old row, and that distance over the distance to the fifth nearest.

    It is the fifth, since the old set may hold several copies itself.
    """
    centre = old.mean(axis=0)
    old_points = (old - centre).astype(np.float32)
    old_norms = (old_points**2).sum(axis=1)
    kth = min(4, len(old) - 1)
    nearest = []
    squared_ratios = []
    for batch in batches(len(new), max(1, 2**23 // len(old))):
        points = (new[batch] - centre).astype(np.float32)
        norms = (points**2).sum(axis=1)
        squared = np.maximum(old_norms - 2 * points @ old_points.T + norms[:, None], 0)
        to_nearest = squared.min(axis=1)
        to_fifth = np.partition(squared, kth, axis=1)[:, kth]
        is_equal = to_nearest <= 1e-5 * old_norms.mean()
        nearest.append(squared.argmin(axis=1))
        squared_ratios.append(np.where(is_equal, 0, to_nearest / (to_fifth + 1e-30)))
    return np.concatenate(nearest), np.sqrt(np.concatenate(squared_ratios))


def _first_occurrences(samples: Samples) -> list[int]:
    """For each sample, the first position that has the same file content."""
    first: dict[str, int] = {}
    contents = samples.contents or samples.sources
    return [first.setdefault(content, position) for position, content in enumerate(contents)]


def _altered_copies(
    image_input: ImageInput, new: Samples, old: Samples, new_files: Array, old_files: Array
) -> dict[int, Match]:
    """By their positions in `new`."""

    def thumbnails(samples: Samples, positions: Array) -> Array:
        images = (image_input.load_sample(samples, i) for i in positions[: limits.ALIGNED_IMAGES])
        return np.array([thumbnail(image) for image in images])

    if not len(new_files):
        return {}
    matches = (
        Match(
            new_files[copy.position],
            old_files[copy.other_position],
            "altered copy",
            copy.similarity,
        )
        for copy in altered_copies(thumbnails(new, new_files), thumbnails(old, old_files))
    )
    return {match.position: match for match in matches}


def near_duplicates(
    model_input: Input, new: Samples, old: Samples, new_embeddings: Array, old_embeddings: Array
) -> Iterator[Match]:
    """The embeddings name suspects, and the samples themselves decide."""
    if new.text:
        yield from same_rows(new, old)
        return

    def load(samples: Samples, position: int) -> Array:
        sample = model_input.load_sample(samples, position)
        return np.asarray(sample.waveform if isinstance(sample, Sound) else sample, np.float64)

    # Each file is compared once, however often the tables repeat it.
    first_occurrences = _first_occurrences(new)
    old_files = np.unique(_first_occurrences(old))
    new_files = np.unique(first_occurrences)[: max(1, limits.COMPARED_PAIRS // len(old_files))]
    nearest, ratios = _nearest_with_ratio(new_embeddings[new_files], old_embeddings[old_files])
    is_suspect = ratios < _SUSPECT_RATIO
    copies: dict[int, Match] = {}
    for position, other in zip(new_files[is_suspect], old_files[nearest[is_suspect]], strict=True):
        similarity = _similarity(load(new, position), load(old, other))
        if similarity >= _COPY_CORRELATION:
            copies[position] = Match(position, int(other), "sample", similarity)
    if isinstance(model_input, ImageInput):
        unmatched = new_files[~np.isin(new_files, list(copies))]
        copies |= _altered_copies(model_input, new, old, unmatched, old_files)
    for position, first in enumerate(first_occurrences):
        if first in copies:
            yield copies[first]._replace(position=position)


def reverse_matches(matches: list[Match]) -> list[Match]:
    """The same matches as seen from the old dataset, with one for each of its samples."""
    by_old_position = {match.other_position: match for match in matches}
    return [
        match._replace(position=match.other_position, other_position=match.position)
        for match in by_old_position.values()
    ]


def fitted_by_repair(samples: Samples, record: RepairRecord) -> Iterator[RepairMatch]:
    positions = range(len(samples))
    fitted_samples = set(record.samples)
    is_copy = [key in fitted_samples for key in sample_fingerprints(samples, positions)]
    rows = row_fingerprints(samples, positions)
    if rows and not _equal_by_chance(rows, record.rows):
        fitted_rows = set(record.rows)
        is_copy = [copy or row in fitted_rows for copy, row in zip(is_copy, rows, strict=True)]

    fitted_ids = set(record.ids)
    numbers_are_ids = any(is_copy)
    for position, key in enumerate(id_fingerprints(samples, positions)):
        if is_copy[position]:
            yield RepairMatch(position, "sample")
        elif samples.ids and key in fitted_ids:
            is_certain = numbers_are_ids or not samples.ids[position].isdecimal()
            yield RepairMatch(position, "id" if is_certain else "id number")
