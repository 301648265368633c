"""Ids and near-duplicate samples that two datasets share."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from faultline import limits
from faultline.arrays import Array
from faultline.data.cells import comparable_ids
from faultline.data.samples import Samples
from faultline.models.model_input import load_sample
from faultline.models.repair_records import (
    RepairRecord,
    id_fingerprints,
    row_fingerprints,
    sample_fingerprints,
)
from faultline.models.spec import Input
from faultline.parallel import batches

_ALIKE = 0.995  # correlation. A copy that was resized or saved as JPEG stays above it
_BLURRED = 0.9  # the correlation from which a difference in sharpness is looked into
_WITHIN = 0.9  # the share of a set's id numbers in another from which chance is no explanation
_BEYOND_CHANCE = 5  # times as many equal rows as it would give
_SUSPECT = 0.75  # of the usual distance to a nearest neighbour


def _one_table(new: Samples, old: Samples) -> bool:
    """A file of stored embeddings does not count, since it may number each split from 0."""
    return Path(new.table).resolve() == Path(old.table).resolve() and not (new.stored or old.stored)


def _counted_alike(new: set[str], old: set[str]) -> bool:
    """Whether both run, with few gaps, from about the same number."""
    runs = [[int(name) for name in side if name.isdecimal()] or [0] for side in (new, old)]
    start = min(map(min, runs))
    return all(max(run) - start < 2 * len(run) + 2 for run in runs)


def shared_ids(
    new: Samples, old: Samples, *, training: bool = False
) -> Iterator[tuple[int, int, str, float]]:
    """Positions in both. Two sites can each number their patients from 1, so that is told apart."""
    old_ids = old.ids or []
    both = comparable_ids([*old_ids, *(new.ids or [])])
    first = {name: index for index, name in reversed(list(enumerate(both[: len(old_ids)]))) if name}
    names = both[len(old_ids) :]
    own = set(names) - {""}
    within = training or len(own & first.keys()) >= _WITHIN * min(len(own), len(first))
    sure = _one_table(new, old) or (within and not _counted_alike(own, set(first)))
    for index, name in enumerate(names):
        if name in first:
            yield index, first[name], "id" if sure or not name.isdecimal() else "id number", np.nan


def _rows_recur(new: list[str], old: list[str]) -> bool:
    """Whether chance explains the equal rows in two tables, as it does with a few coded columns.
    Then a row is about as likely to recur within its own table as in the other."""
    counts = [Counter(side) for side in (new, old)]
    across = sum(n * counts[1][row] for row, n in counts[0].items())
    within = sum(n * (n - 1) for side in counts for n in side.values())
    pairs = sum(len(side) * (len(side) - 1) for side in (new, old))
    return across * pairs <= _BEYOND_CHANCE * (within + 2) * len(new) * len(old)


def same_rows(new: Samples, old: Samples) -> Iterator[tuple[int, int, str, float]]:
    """Copies that show with no model: the same text, the same path, or one row of one table."""

    by_chance = bool(new.features or old.features) and _rows_recur(new.sources, old.sources)

    def keys(side: Samples) -> list[object]:
        if any(new.sources) and any(old.sources) and not by_chance:
            return [" ".join(one.lower().split()) if side.text else one for one in side.sources]
        return list(side.rows) if _one_table(new, old) else []

    first = {key: index for index, key in enumerate(keys(old)) if key}
    yield from (
        (index, first[key], "sample", 1.0) for index, key in enumerate(keys(new)) if key in first
    )


def _likeness(a: Array, b: Array) -> float:
    """Their correlation. Resizing blurs, so one may be blurred or sharpened to fit the other."""
    if a.shape != b.shape or not (a.std() and b.std()):
        return 0.0
    plain = float(np.corrcoef(a.ravel(), b.ravel())[0, 1])
    if a.ndim == 1 or not _BLURRED <= plain < _ALIKE:
        return plain
    fits = []
    for target, source in ((a, b), (b, a)):
        forms = [source, *(scipy.ndimage.gaussian_filter(source, s, axes=(0, 1)) for s in (0.5, 1))]
        basis = np.column_stack([form.ravel() - form.mean() for form in forms])
        fits.append(
            np.corrcoef(
                target.ravel(), basis @ np.linalg.lstsq(basis, target.ravel(), rcond=None)[0]
            )[0, 1]
        )
    return float(max(fits))


def _nearest(new: Array, old: Array) -> tuple[Array, Array]:
    """Each new row's nearest old one, and that distance over the next nearest's."""
    centre = old.mean(axis=0)
    others = (old - centre).astype(np.float32)
    norms, best, ratios = (others**2).sum(axis=1), [], []
    for block in batches(len(new), max(1, 2**23 // len(old))):
        points = (new[block] - centre).astype(np.float32)
        squared = np.maximum(norms - 2 * points @ others.T + (points**2).sum(axis=1)[:, None], 0)
        best.append(squared.argmin(axis=1))
        # The fifth, since the old set may hold several copies itself.
        fifth = np.partition(squared, k := min(4, len(old) - 1), axis=1)[:, k]
        nearest = squared.min(axis=1)
        ratios.append(np.where(nearest <= 1e-5 * norms.mean(), 0, nearest / (fifth + 1e-30)))
    return np.concatenate(best), np.sqrt(np.concatenate(ratios))


def near_duplicates(
    form: Input, new: Samples, old: Samples, new_vectors: Array, old_vectors: Array
) -> Iterator[tuple[int, int, str, float]]:
    """The embeddings name suspects, and the samples themselves decide."""
    if new.text:
        yield from same_rows(new, old)
        return

    def content(samples: Samples, index: int) -> Array:
        sample: Any = load_sample(form, samples, index)
        return np.asarray(getattr(sample, "waveform", sample), np.float64)

    # Each file is compared once, however often the tables repeat it.
    (ours, copy_of), (theirs, _) = map(_distinct, (new, old))
    ours = ours[: max(1, limits.COMPARED_PAIRS // len(theirs))]
    best, ratios = _nearest(new_vectors[ours], old_vectors[theirs])
    found = {}
    for index, other in zip(ours[ratios < _SUSPECT], theirs[best[ratios < _SUSPECT]], strict=True):
        if (alike := _likeness(content(new, index), content(old, other))) >= _ALIKE:
            found[index] = int(other), "sample", alike
    yield from ((index, *found[first]) for index, first in enumerate(copy_of) if first in found)


def _distinct(samples: Samples) -> tuple[Array, list[int]]:
    """The first position of each file's content, and that position for every row."""
    first: dict[str, int] = {}
    copy_of = [
        first.setdefault(one, i) for i, one in enumerate(samples.contents or samples.sources)
    ]
    return np.array(list(first.values())), copy_of


def fitted_by_repair(samples: Samples, record: RepairRecord) -> Iterator[tuple[int, str]]:
    """Positions, and what each shares with the data that a repair of the model was fitted on."""
    every, ids, copies = range(len(samples)), set(record.ids), set(record.samples)
    same = [one in copies for one in sample_fingerprints(samples, every)]
    rows = row_fingerprints(samples, every)
    if rows and not _rows_recur(rows, record.rows):
        fitted = set(record.rows)
        same = [in_place or row in fitted for in_place, row in zip(same, rows, strict=True)]
    sure = any(same)
    for index, name in enumerate(id_fingerprints(samples, every)):
        if same[index]:
            yield index, "sample"
        elif samples.ids and name in ids:
            yield index, "id" if sure or not samples.ids[index].isdecimal() else "id number"
