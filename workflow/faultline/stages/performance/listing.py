"""predictions.csv: every sample with what each model said of it."""

import numpy as np
import pandas as pd

from faultline.core.models.outcomes import Outcomes
from faultline.core.models.predictions import Predictions

_MOST_CLASSES = 100  # that get a column of probabilities each


def _said(tasks: list[Predictions], start: str) -> dict[str, object]:
    found = Outcomes.of(tasks)
    least = np.min([task.confidence() for task in tasks], axis=0)
    columns = {f"{start}predicted": found.spelled(found.predicted), f"{start}confidence": least}
    for task in (task for task in tasks if task.scored and len(task.classes) <= _MOST_CLASSES):
        chances = zip(task.classes, np.exp(task.log_probabilities()).T, strict=True)
        columns |= {f"{start}p_{name}": own for name, own in list(chances)[len(tasks) > 1 :]}
    return dict(columns)


def listing(tasks: list[Predictions], rival: list[Predictions] | None) -> pd.DataFrame:
    found, data = Outcomes.of(tasks), tasks[0].samples
    own = _said(tasks, "")
    columns = {
        "row": data.rows,
        "source": list(map(data.name, range(len(data)))),
        "label": found.spelled(found.truth),
    }
    columns |= {key: own.pop(key) for key in ("predicted", "confidence")} | {"id": data.ids or ""}
    subgroups = {f"subgroup_{name}": values for name, values in data.subgroups.items()}
    return pd.DataFrame(columns | subgroups | own | (_said(rival, "compare_") if rival else {}))
