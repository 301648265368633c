"""A slice in words, and its errors beside similar samples that the model gets right."""

import numpy as np
import pandas as pd

from faultline.core.arrays import Array
from faultline.core.data.contrasts import contrasts
from faultline.core.statistics.components import nearest
from faultline.stages.slices.search import Group

_PAIRED = 24


def class_of(group: Group) -> str:
    population = group.population
    return "" if population.code is None else population.task.classes[population.code]


def describe(group: Group, traits: pd.DataFrame) -> str:
    """It can follow "The model fails on"."""
    samples = f"“{name}” samples" if (name := class_of(group)) else "samples"
    if group.conditions:
        return f"{samples} where {' and '.join(map(str, group.conditions))}"
    data, sides = group.population.task.samples, (group.rows, group.population.rows[~group.inside])
    own, others = ([data.sources[i] for i in side] for side in sides)
    if phrases := contrasts(
        traits.iloc[sides[0]], traits.iloc[sides[1]], (own, others) if data.text else None
    ):
        return f"similar {samples} that are {' and '.join(phrases[:2])}"
    return f"one kind of similar {samples}, which no measured trait sets apart"


def similar_rows(group: Group, points: Array | None) -> dict[int, int]:
    """For its most confident errors, the nearest sample outside it that is of their class and
    right."""
    task, found = group.population.task, dict[int, int]()
    others = group.population.rows[~group.inside & ~group.population.wrong]
    margins = np.concatenate(
        [
            logs.max(axis=1) - logs[np.arange(len(rows)), task.truth[rows]]
            for rows, logs in task.in_blocks(group.errors)
        ]
    )
    errors = group.errors[np.argsort(-margins, kind="stable")[:_PAIRED]]
    for code in np.unique(task.truth[errors]):
        own, pool = (side[task.truth[side] == code] for side in (errors, others))
        if points is not None and len(pool):
            found.update(zip(own, pool[nearest(points[own], points[pool], 1)[:, 0]], strict=True))
    return {row: found[row] for row in errors if row in found}
