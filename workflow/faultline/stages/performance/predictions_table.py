"""predictions.csv: every sample, with each model's prediction and probabilities."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.parallel import batches

_MAX_CLASSES = 100  # that get a column of probabilities each
_ROWS_PER_PART = 20_000


def tabulate_predictions(
    tasks: list[Predictions], compared_tasks: list[Predictions] | None
) -> Iterator[pd.DataFrame]:
    """Yield the table a part at a time, since its probabilities may not fit in memory."""
    outcomes = Outcomes.of(tasks)
    samples = outcomes.samples
    audited = pd.DataFrame(
        {
            "row": samples.rows,
            "source": [samples.name(index) for index in range(len(samples))],
            "label": outcomes.spelled(outcomes.truth),
            **_prediction_columns(tasks),
            "id": samples.ids or "",
            **{f"subgroup_{name}": values for name, values in samples.subgroups.items()},
        }
    )
    if samples.weights:
        audited["weight"] = samples.weights
    compared = pd.DataFrame(_prediction_columns(compared_tasks)) if compared_tasks else None
    for part in batches(len(samples), _ROWS_PER_PART):
        rows = np.arange(part.start, part.stop)
        frames = [audited[part], _probabilities(tasks, rows)]
        if compared_tasks and compared is not None:
            frames.append(compared[part].add_prefix("compare_"))
            frames.append(_probabilities(compared_tasks, rows).add_prefix("compare_"))
        yield pd.concat(frames, axis=1)


def _prediction_columns(tasks: list[Predictions]) -> dict[str, Array]:
    outcomes = Outcomes.of(tasks)
    return {
        "predicted": outcomes.spelled(outcomes.predicted),
        "confidence": np.min([task.confidence() for task in tasks], axis=0),
    }


def _probabilities(tasks: list[Predictions], rows: Array) -> pd.DataFrame:
    first_class = 1 if len(tasks) > 1 else 0  # a multi-label model's `not X` is left out
    columns = {}
    for task in tasks:
        if task.has_probabilities and task.has_class_scores and len(task.classes) <= _MAX_CLASSES:
            y_proba = np.exp(task.log_probabilities(rows))
            for index in range(first_class, len(task.classes)):
                columns[f"p_{task.classes[index]}"] = y_proba[:, index]
    return pd.DataFrame(columns, index=rows)
