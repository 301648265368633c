"""What a proposed feature can do, and how it goes with a class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from faultline.arrays import Array

LEAST_SHOWING = 8  # samples with a feature, before it is proposed
# Takes a sample, and gives it changed and with a sham change of the same size.
Intervention = Callable[[Any, np.random.Generator], tuple[Any, Any]]


@dataclass(frozen=True)
class Feature:
    name: str  # it can follow "The model relies on"
    kind: str
    has: Callable[[Any], bool]
    add: Intervention
    remove: Intervention
    terms: tuple[str, ...] = ()  # beside its kind, the words by which an owner may expect it


def correlation(both: Any, having: Any, members: Any, total: int) -> Array:
    """The phi coefficient, from the counts of those with a feature, of a class, and of both."""
    spread = np.sqrt(1.0 * having * (total - having) * members * (total - members))
    return (1.0 * total * both - having * members) / np.maximum(spread, 1e-9)


def association(has: Array, inside: Array) -> float:
    return float(correlation(np.sum(has & inside), has.sum(), inside.sum(), len(has)))


def best_cut(values: Array, inside: Array) -> tuple[float, float]:
    """The value above which samples go best with a class, and that association."""
    order = np.argsort(-values, kind="stable")
    ranked, having = values[order], np.arange(1, len(values))
    found = correlation(np.cumsum(inside[order])[:-1], having, inside.sum(), len(values))
    found[(ranked[:-1] == ranked[1:]) | (having < LEAST_SHOWING)] = 0
    best = int(found.argmax())
    return float(ranked[best : best + 2].mean()), float(found[best])
