"""A slice in words, and its errors beside similar samples that the model gets right."""

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.traits import COMPARATIVES, describe_differences
from faultline.stages.slices.search import Group
from faultline.stats.components import nearest_neighbours

_PAIRED = 24


def class_of(group: Group) -> str:
    population = group.population
    return "" if population.code is None else population.task.classes[population.code]


def _samples(group: Group) -> str:
    return f"“{name}” samples" if (name := class_of(group)) else "samples"


def _contrasts(group: Group, traits: pd.DataFrame, *, with_words: bool) -> list[str]:
    data, sides = group.population.task.samples, (group.rows, group.population.rows[~group.inside])
    own, others = ([data.sources[i] for i in side] for side in sides)
    texts = (own, others) if data.text and with_words else None
    return describe_differences(traits.iloc[sides[0]], traits.iloc[sides[1]], texts)[:2]


def describe(group: Group, traits: pd.DataFrame) -> str:
    """It can follow "The model fails on"."""
    if group.conditions:
        return f"{_samples(group)} where {' and '.join(map(str, group.conditions))}"
    if phrases := _contrasts(group, traits, with_words=True):
        return f"similar {_samples(group)} that are {' and '.join(phrases)}"
    return f"one kind of similar {_samples(group)}, which no measured trait sets apart"


def describe_anonymously(group: Group, traits: pd.DataFrame) -> str:
    """By subgroups and measured properties, with no word of a text and no value of a feature."""
    data = group.population.task.samples
    measured = [] if data.features else list(COMPARATIVES)
    public = traits.columns.intersection([*data.subgroups, *measured])
    if group.conditions:
        conditions = [
            str(condition) if condition.trait in public else condition.without_value()
            for condition in group.conditions
        ]
        return f"{_samples(group)} where {' and '.join(conditions)}"
    if phrases := _contrasts(group, traits[public], with_words=False):
        return f"similar {_samples(group)} that are {' and '.join(phrases)}"
    return f"one kind of similar {_samples(group)}"


def similar_rows(group: Group, points: Array | None) -> dict[int, int]:
    """For its most confident errors, the nearest sample outside it that is of their class and
    right."""
    task, found = group.population.task, dict[int, int]()
    others = group.population.rows[~group.inside & ~group.population.wrong]
    margins = np.concatenate(
        [
            logs.max(axis=1) - logs[np.arange(len(rows)), task.truth[rows]]
            for rows, logs in task.iter_log_probabilities(group.errors)
        ]
    )
    errors = group.errors[np.argsort(-margins, kind="stable")[:_PAIRED]]
    for code in np.unique(task.truth[errors]):
        own, pool = (side[task.truth[side] == code] for side in (errors, others))
        if points is not None and len(pool):
            found.update(
                zip(own, pool[nearest_neighbours(points[own], points[pool], 1)[:, 0]], strict=True)
            )
    return {row: found[row] for row in errors if row in found}
