"""The table of accuracy, balanced accuracy and AUC."""

from collections.abc import Iterator
from typing import Any

from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.stats.metrics import balanced_accuracy, roc_auc_interval
from faultline.stats.proportions import proportion_interval


def performance(tasks: list[Predictions]) -> Iterator[list[Any]]:
    """The rows of performance.csv, less the dataset. `n` counts labelled samples."""
    found = Outcomes.of(tasks)
    for subgroup, rows, unlabelled in found.subgroups():
        ids = found.ids[rows]
        yield [
            subgroup, len(rows), unlabelled, *proportion_interval(found.right[rows], ids),
            *balanced_accuracy(*found.answers(rows)), *roc_auc_interval(one_vs_rest_scores(tasks, rows), ids),
        ]  # fmt: skip
