"""Harm that came from a group of samples on which the model has always been weak.

Such an episode ends when the group becomes rare again, though nothing was mended.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval

_MAX_VALUES = 30  # of a column that makes groups
_MIN_GROWTH = 0.2  # of the group's share
_MIN_SURE_GAP = 0.1


@dataclass(frozen=True, kw_only=True)
class WeakGroup:
    """The recalls are of the harmed class in the reference, which had no part in the choice."""

    column: str
    value: str
    share: float  # of the harmed windows
    reference_share: float
    recall: float
    others_recall: float
    gap: Estimate
    n: int  # of the group's samples in that class


class FoundGroup(NamedTuple):
    group: WeakGroup
    errors: Array  # their indices in the reference


def find_weak_group(
    reference: Predictions, reference_traits: pd.DataFrame, harmed: pd.DataFrame, in_class: Array
) -> FoundGroup | None:
    """The group that grew most in the `harmed` windows' traits, if the reference shows it weak.

    `in_class` marks the reference's samples of the class that was harmed.
    """
    growth: dict[tuple[str, str | float], float] = {}
    for column in reference_traits.columns.intersection(harmed.columns):
        if reference_traits[column].nunique() <= _MAX_VALUES:
            before, during = (
                traits[column].astype(object).value_counts(normalize=True)
                for traits in (reference_traits, harmed)
            )
            growth |= {
                (column, value): during.get(value, 0) - before[value] for value in before.index
            }
    if max(growth.values(), default=0) < _MIN_GROWTH:
        return None
    column, value = max(growth, key=lambda group: growth[group])
    is_member = (reference_traits[column] == value).to_numpy()
    sides = in_class & is_member, in_class & ~is_member
    if not all(side.any() for side in sides):
        return None
    is_right = reference.truth == reference.predicted
    members, others = (Proportion.of(is_right[side], reference.ids[side]) for side in sides)
    gap = difference_interval(others, members)
    if gap.low < _MIN_SURE_GAP:
        return None
    group = WeakGroup(
        column=column,
        value=value if isinstance(value, str) else f"{value:g}",
        share=is_member.mean() + growth[column, value],
        reference_share=is_member.mean(),
        recall=members.share,
        others_recall=others.share,
        gap=gap,
        n=sides[0].sum(),
    )
    return FoundGroup(group, np.flatnonzero(sides[0] & ~is_right))
