"""Ids and near-duplicate samples that two datasets share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.spelling import fold
from faultline.findings.finding import Effect, Finding, Results, evidence, graded
from faultline.intervals import share_interval
from faultline.models.loading import load_sample
from faultline.models.spec import Input
from faultline.parallel import batches

COLUMNS = ["dataset", "row", "other", "other_row", "shared", "similarity"]
_SHARED = {
    "sample": "a near-duplicate there",
    "id": "an id from there",
    "id number": "an id number from there, which two sites may both use",
}
MOST_PAIRS = 10**10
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

    best, ratios = _nearest(new_vectors[: max(1, MOST_PAIRS // len(old))], old_vectors)
    for index in np.flatnonzero(ratios < _SUSPECT).tolist():
        a, b = content(new, index), content(old, best[index])
        if (
            len(a) == len(b)
            and a.std()
            and b.std()
            and (alike := np.corrcoef(a, b)[0, 1]) >= _ALIKE
        ):
            yield index, int(best[index]), "sample", alike


def leaks(results: Results, sizes: dict[str, int], training: str | None) -> Iterator[Finding]:
    for (dataset, other), own in results.table("leakage").groupby(["dataset", "other"], sort=False):
        counts, size = own["shared"].value_counts(), sizes[dataset]
        sure = own[own["shared"] != "id number"]
        share = (sure if len(sure) else own)["row"].nunique() / size
        effect = Effect(
            "share of the dataset", *share_interval(share, share * (1 - share) / size, size)
        )
        parts = "; ".join(f"{count:,} with {_SHARED[kind]}" for kind, count in counts.items())
        fitted = other == training
        outcome = (
            "The model was fitted on that, so its accuracy here is too good."
            if fitted
            else ("So it is no independent test, and its shift looks smaller than it is.")
        )
        yield Finding(
            "leakage",
            graded(len(sure) and fitted and share >= 0.05, share >= (0.01 if len(sure) else 0.05)),
            f"{dataset} overlaps {other}. Of its {size:,} samples: {parts}."
            + f" {outcome}" * (len(sure) > 0 and share >= 0.01),
            effect,
            [evidence("See the shared samples", "leakage.csv", "leakage", dataset=dataset)],
            "Split the data by id, remove the duplicates, and run again. If the sites only number "
            "their ids alike, give each a prefix.",
            dataset,
        )
