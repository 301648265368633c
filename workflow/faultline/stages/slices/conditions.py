"""Conditions on the samples' traits: their attributes, features and measured properties."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array

_CATEGORIES, _CUTS = 30, (0.05, 0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True)
class Condition:
    trait: str
    relation: Literal["is", "is at most", "is at least"]
    value: str | float

    def __str__(self) -> str:
        value = f"“{self.value}”" if isinstance(self.value, str) else f"{self.value:.10g}"
        return f"{self.trait} {self.relation} {value}"

    def without_value(self) -> str:
        phrases = {"is": "has a certain value", "is at most": "is low", "is at least": "is high"}
        return f"{self.trait} {phrases[self.relation]}"

    def applies(self, traits: pd.DataFrame) -> bool:
        """Another dataset may lack the trait."""
        return self.trait in traits and is_numeric(traits[self.trait]) != isinstance(
            self.value, str
        )

    def holds(self, traits: pd.DataFrame) -> Array:
        """False where a trait is unknown."""
        column = traits[self.trait]
        if self.relation == "is":
            return (column == self.value).to_numpy()
        return (column.le if self.relation == "is at most" else column.ge)(self.value).to_numpy()


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def conditions_on(traits: pd.DataFrame) -> Iterator[Condition]:
    for name, column in traits.items():
        if column.nunique() < 2:
            continue
        if not is_numeric(column) or column.nunique() <= _CATEGORIES:  # numbers may be codes
            yield from (Condition(name, "is", v) for v in column.value_counts().index[:_CATEGORIES])
        if not is_numeric(column) or column.nunique() == 2:
            continue
        for low in _round_cuts(column, _CUTS):
            yield Condition(name, "is at most", low)
        for high in _round_cuts(column, tuple(1 - share for share in _CUTS)):
            yield Condition(name, "is at least", high)


def _round_cuts(column: pd.Series, shares: tuple[float, ...]) -> list[float]:
    places = 2 - int(np.floor(np.log10(column.std())))
    return sorted(set(column.quantile(shares, "nearest").round(places)))
