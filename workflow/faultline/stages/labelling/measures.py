"""Measures from labels that are no simple random sample, so that each has a weight."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.subgroups import subgroup_rows
from faultline.models.predictions import Predictions
from faultline.stats.intervals import UNKNOWN
from faultline.stats.proportions import Proportion

_ALL_CLASSES = 50


def share(name: str, hits: Array, ids: Array, weights: Array) -> dict[str, float]:
    """As a table's three columns."""
    found = Proportion.of(hits, ids, weights).interval() if len(hits) else UNKNOWN
    return dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))


def measures(task: Predictions, weights: Array) -> Iterator[dict[str, Any]]:
    """For each subgroup with labels: a row for the whole, and one for each class."""
    for subgroup, members in subgroup_rows(task.samples.subgroups, len(weights)):
        if not len(rows := members[weights[members] > 0]):
            continue
        truth, said, ids, mass = (
            own[rows] for own in (task.truth, task.predicted, task.ids, weights)
        )
        about, even = {"subgroup": subgroup, "n": len(rows)}, mass / np.bincount(truth, mass)[truth]
        whole = share("accuracy", truth == said, ids, mass)
        yield about | {"class": ""} | whole | share("balanced_accuracy", truth == said, ids, even)
        few = len(task.classes) <= _ALL_CLASSES
        for code in range(len(task.classes)) if few else np.union1d(truth, said).tolist():
            agree, row = (truth == code) == (said == code), about | {"class": task.classes[code]}
            for name, among in (
                ("recall", truth == code), ("specificity", truth != code),
                ("precision", said == code), ("npv", said != code),
            ):  # fmt: skip
                row |= share(name, agree[among], ids[among], mass[among])
            yield row
