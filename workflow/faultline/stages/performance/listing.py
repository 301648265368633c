"""predictions.csv: every sample with what each model said of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.parallel import batches

_MOST_CLASSES = 100  # that get a column of probabilities each
_ROWS = 20_000  # at a time


def _said(tasks: list[Predictions], start: str) -> dict[str, Array]:
    found = Outcomes.of(tasks)
    least = np.min([task.confidence() for task in tasks], axis=0)
    return {f"{start}predicted": found.spelled(found.predicted), f"{start}confidence": least}


def _chances(tasks: list[Predictions], start: str, rows: Array) -> pd.DataFrame:
    columns: dict[str, Array] = {}
    for task in (task for task in tasks if task.scored and len(task.classes) <= _MOST_CLASSES):
        chances = zip(task.classes, np.exp(task.log_probabilities(rows)).T, strict=True)
        columns |= {f"{start}p_{name}": own for name, own in list(chances)[len(tasks) > 1 :]}
    return pd.DataFrame(columns, rows)


def listing(tasks: list[Predictions], rival: list[Predictions] | None) -> Iterator[pd.DataFrame]:
    found, data = Outcomes.of(tasks), tasks[0].samples
    columns = {
        "row": data.rows,
        "source": list(map(data.name, range(len(data)))),
        "label": found.spelled(found.truth),
    }
    subgroups = {f"subgroup_{name}": values for name, values in data.subgroups.items()}
    ours = pd.DataFrame(columns | _said(tasks, "") | {"id": data.ids or ""} | subgroups)
    theirs = pd.DataFrame(_said(rival, "compare_") if rival else {}, ours.index)
    for part in batches(len(data), _ROWS):
        rows = np.arange(part.start, part.stop)
        sides = _chances(tasks, "", rows), theirs[part], _chances(rival or [], "compare_", rows)
        yield pd.concat([ours[part], *sides], axis=1)
