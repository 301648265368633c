"""How strongly a concept goes with a class. Typicality is after SECA (Balayn et al., WWW 2021)."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stats.multiple_testing import q_values

_Z = 1.959964
SCORES = [
    "images", "both", "prevalence", "support", "confidence", "coverage", "coverage_low",
    "coverage_high", "lift", "typicality", "typicality_low", "typicality_high", "p_value",
]  # fmt: skip


def _wilson(hits: Array, count: int) -> tuple[Array, Array, Array]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * np.sqrt(hits * (count - hits) / max(count, 1) + _Z**2 / 4) / (count + _Z**2)
    return hits / max(count, 1), np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)


def fisher(both: Array, images: Array, inside: Array | int, total: Array | int) -> Array:
    """One-sided p: the chance of so many of a concept's images falling in the class."""
    return np.nan_to_num(scipy.stats.hypergeom.sf(both - 1, total, inside, images), nan=1)


def scores(present: Array, inside: Array) -> dict[str, Array]:
    """For each column of `present` (images, concepts), against the flags `inside` (images).

    Typicality is signed phi. Its 95 % interval joins Wilson's for the concept's share inside and
    outside the class (Zou and Donner, 2008), so it holds for a concept that was never seen.
    """
    total, size = len(inside), int(inside.sum())
    images, both = present.sum(axis=0), present[inside].sum(axis=0)
    own, other = _wilson(both, size), _wilson(images - both, total - size)
    share = size / max(total, 1)

    def phi(within: Array, without: Array) -> Array:
        overall = share * within + (1 - share) * without
        spread = np.maximum(overall * (1 - overall), 1e-12)
        return (within - without) * np.sqrt(share * (1 - share) / spread)

    value = phi(own[0], other[0])
    low = value - np.hypot(phi(own[1], other[0]) - value, phi(own[0], other[2]) - value)
    high = value + np.hypot(phi(own[2], other[0]) - value, phi(own[0], other[1]) - value)
    if size in (0, total):
        value, low, high = value * np.nan, low - 1, high + 1
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = images / total, both / total, both / images, *own, both / images / share
    interval = value, np.maximum(low, -1), np.minimum(high, 1)
    found = images, both, *shares, *interval, fisher(both, images, size, total)
    return dict(zip(SCORES, found, strict=True))


def with_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """Benjamini and Hochberg's, over all rows."""
    return table.assign(q_value=q_values(table["p_value"]))


def typicality_table(
    present: Array, names: Sequence[object], predicted: Array, classes: Sequence[str]
) -> pd.DataFrame:
    each = [scores(present, predicted == name) for name in classes]
    columns = {
        "class": np.repeat(np.array(classes, dtype=object), len(names)),
        "concept": list(names) * len(classes),
    }
    columns |= {key: np.concatenate([one[key] for one in each] or [np.empty(0)]) for key in SCORES}
    return with_q_values(pd.DataFrame(columns))


def typicality(
    concepts: Sequence[Iterable[str] | None], predicted: Sequence[str], *, min_count: int = 5
) -> pd.DataFrame:
    """A row per predicted class and concept, with the scores of mechanisms/typicality.csv.

    `concepts` has each image's terms, or None where nobody annotated it.

    >>> table = typicality([["net"]] * 6 + [["sea"]] * 6, ["tench"] * 6 + ["shark"] * 6)
    >>> table.set_index(["class", "concept"])["typicality"]["tench"].to_dict()
    {'net': 1.0, 'sea': -1.0}
    """
    if len(concepts) != len(predicted) or any(isinstance(own, str) for own in concepts):
        raise FaultlineError("Give a list of terms, or None, and a predicted class for each image.")
    known = [
        (set(own), said) for own, said in zip(concepts, predicted, strict=True) if own is not None
    ]
    counts = pd.Series([name for own, _ in known for name in own]).value_counts()
    names = sorted(counts.index[counts >= min_count])
    present = np.array([[name in own for name in names] for own, _ in known], dtype=bool)
    said = np.array([said for _, said in known], dtype=object)
    return typicality_table(present.reshape(len(known), len(names)), names, said, sorted(set(said)))
