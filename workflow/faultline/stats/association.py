"""How strongly a concept goes with a class. Typicality is after SECA (Balayn et al., WWW 2021)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stats.multiple_testing import q_values

_Z_95 = 1.959964


class AssociationScores(NamedTuple):
    """Each is (n_concepts,). docs/reference/outputs.md defines them."""

    images: Array
    both: Array
    prevalence: Array
    support: Array
    confidence: Array
    coverage: Array
    coverage_low: Array
    coverage_high: Array
    lift: Array
    typicality: Array
    typicality_low: Array
    typicality_high: Array
    p_value: Array

    def to_frame(self, **first_columns: object) -> pd.DataFrame:
        return pd.DataFrame(first_columns | self._asdict())


SCORES = list(AssociationScores._fields)


class _Proportions(NamedTuple):
    value: Array
    low: Array
    high: Array


def _wilson_interval(hits: Array, n_images: int) -> _Proportions:
    z_squared = _Z_95**2
    centre = (hits + z_squared / 2) / (n_images + z_squared)
    variance = hits * (n_images - hits) / max(n_images, 1) + z_squared / 4
    margin = _Z_95 * np.sqrt(variance) / (n_images + z_squared)
    return _Proportions(
        hits / max(n_images, 1), np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)
    )


def fisher_p_values(
    n_both: Array, n_with_concept: Array, n_in_class: Array | int, n_images: Array | int
) -> Array:
    """One-sided: the chance of so many of a concept's images falling in the class."""
    p_values = scipy.stats.hypergeom.sf(n_both - 1, n_images, n_in_class, n_with_concept)
    return np.nan_to_num(p_values, nan=1)


def association_scores(presence: Array, in_class: Array) -> AssociationScores:
    """From the flags `presence` (n_images, n_concepts) and `in_class` (n_images,).

    Typicality is signed phi. Its 95 % interval joins Wilson's for the concept's share inside and
    outside the class (Zou and Donner, 2008), so it holds for a concept that was never seen.
    """
    n_images = len(in_class)
    n_in_class = int(in_class.sum())
    n_with_concept = presence.sum(axis=0)
    n_both = presence[in_class].sum(axis=0)
    inside = _wilson_interval(n_both, n_in_class)
    outside = _wilson_interval(n_with_concept - n_both, n_images - n_in_class)
    class_share = n_in_class / max(n_images, 1)

    def phi(share_inside: Array, share_outside: Array) -> Array:
        overall = class_share * share_inside + (1 - class_share) * share_outside
        variance = np.maximum(overall * (1 - overall), 1e-12)
        return (share_inside - share_outside) * np.sqrt(class_share * (1 - class_share) / variance)

    value = phi(inside.value, outside.value)
    low = value - np.hypot(
        phi(inside.low, outside.value) - value, phi(inside.value, outside.high) - value
    )
    high = value + np.hypot(
        phi(inside.high, outside.value) - value, phi(inside.value, outside.low) - value
    )
    if n_in_class in (0, n_images):  # there is nothing to compare with
        value = value * np.nan
        low = low - 1
        high = high + 1
    p_values = fisher_p_values(n_both, n_with_concept, n_in_class, n_images)
    with np.errstate(divide="ignore", invalid="ignore"):
        return AssociationScores(
            images=n_with_concept,
            both=n_both,
            prevalence=n_with_concept / n_images,
            support=n_both / n_images,
            confidence=n_both / n_with_concept,
            coverage=inside.value,
            coverage_low=inside.low,
            coverage_high=inside.high,
            lift=n_both / n_with_concept / class_share,
            typicality=value,
            typicality_low=np.maximum(low, -1),
            typicality_high=np.minimum(high, 1),
            p_value=p_values,
        )


def with_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """Benjamini and Hochberg's, over all rows."""
    return table.assign(q_value=q_values(table["p_value"]))


def typicality_table(
    presence: Array, concepts: Sequence[object], y_pred: Array, classes: Sequence[str]
) -> pd.DataFrame:
    """A row for each class and concept, in that order."""
    by_class = [association_scores(presence, y_pred == name) for name in classes]
    columns = {
        "class": np.repeat(np.array(classes, dtype=object), len(concepts)),
        "concept": list(concepts) * len(classes),
    }
    for name in SCORES:
        parts = [getattr(scores, name) for scores in by_class]
        columns[name] = np.concatenate(parts) if parts else np.empty(0)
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
    if len(concepts) != len(predicted) or any(isinstance(terms, str) for terms in concepts):
        raise FaultlineError("Give a list of terms, or None, and a predicted class for each image.")
    term_sets = [set(terms) for terms in concepts if terms is not None]
    y_pred = np.array(
        [name for terms, name in zip(concepts, predicted, strict=True) if terms is not None],
        dtype=object,
    )
    counts = pd.Series([term for terms in term_sets for term in terms]).value_counts()
    frequent = sorted(counts.index[counts >= min_count])
    presence = np.array([[term in terms for term in frequent] for terms in term_sets], dtype=bool)
    presence = presence.reshape(len(term_sets), len(frequent))
    return typicality_table(presence, frequent, y_pred, sorted(set(y_pred)))
