"""The stage's tables of measures, from each dataset's predictions in turn."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import scipy

from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.predictions import Predictions
from faultline.stages.performance.calibration import calibration, class_shares
from faultline.stages.performance.classes import class_measures, curves, weak_classes
from faultline.stats.multiple_testing import discoveries


def class_tables(datasets: Iterable[tuple[str, list[Predictions]]]) -> dict[str, list[list[Any]]]:
    """The rows of each, by its name. The reference comes first."""
    tables: dict[str, list[list[Any]]] = defaultdict(list)
    reference_shares = None
    for position, (dataset, tasks) in enumerate(datasets):
        bins, error = calibration(tasks, reference_shares)
        if position == 0 and (tasks[0].truth >= 0).any():
            reference_shares = class_shares(tasks)
        found = {
            "classes": class_measures(tasks),
            "weak_classes": weak_classes(tasks),
            "curves": curves(tasks),
        }
        for name, rows in (*found.items(), ("calibration", bins), ("calibration_error", error)):
            tables[name] += [[dataset, *row] for row in rows]
        tables["thresholds"] = [
            [task.classes[1], scipy.special.expit(task.cut) if task.scored else None]
            for task in tasks
            if len(task.classes) == 2
        ]
    for tested in (
        tables["weak_classes"],
        tables["calibration_error"],
    ):  # each row ends with its p-value
        for row, clear in zip(
            tested, discoveries([row[-1] for row in tested], FAMILY_LEVEL), strict=True
        ):
            row.append(clear)
    return tables
