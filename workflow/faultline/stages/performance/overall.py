"""The table of accuracy, balanced accuracy and AUC."""

from collections.abc import Iterator
from typing import Any

from faultline.models.outcomes import Outcomes, sides
from faultline.models.predictions import Predictions
from faultline.stats.intervals import mean_share
from faultline.stats.measures import auc, balanced_accuracy


def performance(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """The rows of performance.csv, less the dataset. `n` counts labelled samples."""
    found = Outcomes.of(tasks)
    for subgroup, rows, unlabelled in found.subgroups():
        ids = found.ids[rows]
        yield [
            subgroup, len(rows), unlabelled, *mean_share(found.right[rows], ids),
            *balanced_accuracy(*found.answers(rows)), *auc(sides(tasks, rows), ids),
        ]  # fmt: skip
