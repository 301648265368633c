"""A feature that may be a shortcut, and how closely it goes with a class."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, NamedTuple, TypeAlias

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import SampleT

MIN_SUPPORT = 8  # samples with a feature, before it is proposed

# Takes a sample, and returns it changed, and with a sham change of the same size.
Intervention: TypeAlias = Callable[[SampleT, np.random.Generator], tuple[SampleT, SampleT]]


SCENE = "scene"  # the kind of the whole background behind an object


@dataclass(frozen=True, eq=False)
class Named:
    """How a feature is spoken of."""

    name: str  # it can follow "The model relies on"
    kind: str
    _: KW_ONLY
    terms: tuple[str, ...] = ()  # beside its kind, the words by which a user may expect it


@dataclass(frozen=True, eq=False)
class Feature(Named, Generic[SampleT]):
    """One that can be seen in a single sample, and added to it or removed."""

    has: Callable[[SampleT], bool]
    add: Intervention[SampleT]
    remove: Intervention[SampleT]


AnyFeature: TypeAlias = Feature[Any]


class Cut(NamedTuple):
    threshold: float
    association: float


def class_masks(y_pred: Array) -> Iterator[Array]:
    """For each predicted class, which samples are in it."""
    return (y_pred == label for label in np.unique(y_pred))


def phi_coefficient(n_both: Array, n_feature: Array, n_class: int, n_samples: int) -> Array:
    """From the numbers of samples with a feature, in a class, and both."""
    variance = 1.0 * n_feature * (n_samples - n_feature) * n_class * (n_samples - n_class)
    covariance = 1.0 * n_samples * n_both - n_feature * n_class
    return covariance / np.maximum(np.sqrt(variance), 1e-9)


def association(has_feature: Array, in_class: Array) -> float:
    n_both = (has_feature & in_class).sum()
    return float(phi_coefficient(n_both, has_feature.sum(), in_class.sum(), len(in_class)))


def best_cut(values: Array, in_class: Array) -> Cut:
    """The value above which samples go best with a class."""
    order = np.argsort(-values, kind="stable")
    descending = values[order]
    n_above = np.arange(1, len(values))
    n_both = np.cumsum(in_class[order])[:-1]
    phi = phi_coefficient(n_both, n_above, in_class.sum(), len(values))
    is_tie = descending[:-1] == descending[1:]
    phi[is_tie | (n_above < MIN_SUPPORT)] = 0
    best = int(phi.argmax())
    return Cut(float(descending[best : best + 2].mean()), float(phi[best]))
