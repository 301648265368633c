"""Ids and near-duplicate samples that two datasets share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from faultline.core import limits
from faultline.core.arrays import Array
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold
from faultline.core.models.loading import load_sample
from faultline.core.models.spec import Input
from faultline.core.parallel import batches

_ALIKE = 0.995  # correlation. A copy that was resized or saved as JPEG stays above it
_SUSPECT = 0.5  # of the usual distance to a nearest neighbour


def shared_ids(new: Samples, old: Samples) -> Iterator[tuple[int, int, str, float]]:
    """Positions in both. Two sites can each number their patients from 1, so that is told apart."""
    first = {fold(name): index for index, name in reversed(list(enumerate(old.ids or []))) if name}
    # A file of stored embeddings may number each split from 0.
    same_table = Path(new.table).resolve() == Path(old.table).resolve() and any(new.sources)
    for index, name in enumerate(new.ids or []):
        if name and fold(name) in first:
            yield (
                index,
                first[fold(name)],
                "id" if same_table or not name.isdigit() else "id number",
                np.nan,
            )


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
        first = {" ".join(text.lower().split()): index for index, text in enumerate(old.sources)}
        for index, text in enumerate(new.sources):
            if (other := first.get(" ".join(text.lower().split()))) is not None:
                yield index, other, "sample", 1.0
        return

    def content(samples: Samples, index: int) -> Array:
        sample: Any = load_sample(form, samples, index)
        return np.ravel(getattr(sample, "waveform", sample)).astype(np.float64)

    # Each file is compared once, however often the tables repeat it.
    (ours, copy_of), (theirs, _) = map(_distinct, (new, old))
    ours = ours[: max(1, limits.COMPARED_PAIRS // len(theirs))]
    best, ratios = _nearest(new_vectors[ours], old_vectors[theirs])
    found = {}
    for index, other in zip(ours[ratios < _SUSPECT], theirs[best[ratios < _SUSPECT]], strict=True):
        a, b = content(new, index), content(old, other)
        if (
            len(a) == len(b)
            and a.std()
            and b.std()
            and (alike := np.corrcoef(a, b)[0, 1]) >= _ALIKE
        ):
            found[index] = int(other), "sample", alike
    yield from ((index, *found[first]) for index, first in enumerate(copy_of) if first in found)


def _distinct(samples: Samples) -> tuple[Array, list[int]]:
    """The first position of each file's content, and that position for every row."""
    first: dict[str, int] = {}
    copy_of = [
        first.setdefault(one, i) for i, one in enumerate(samples.contents or samples.sources)
    ]
    return np.array(list(first.values())), copy_of
