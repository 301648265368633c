"""A review of labels, as the tables that users read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from faultline.core.data.sheets import VERSION
from faultline.core.models.predictions import Predictions
from faultline.stages.wrong_labels.review import Review

_LISTED = 0.02  # the score from which a label is listed although the model agrees with it


def suspects(task: Predictions, found: Review) -> Iterator[tuple[Any, ...]]:
    """Without those that the owner has looked at already."""
    data, seen = task.samples, {one.row for one in task.samples.corrections}
    doubted = (found.scores >= _LISTED) | (task.truth != task.predicted)[found.rows]
    for place in np.flatnonzero(doubted):
        index, copy = found.rows[place], found.copy_of[place]
        if data.rows[index] not in seen:
            names = task.classes[task.truth[index]], task.classes[found.suggested[place]]
            other = data.rows[copy] if copy >= 0 else None
            yield (
                data.rows[index],
                *names,
                found.scores[place],
                data.name(index),
                other,
                "",
                VERSION,
            )


def summary(task: Predictions, found: Review) -> tuple[Any, ...]:
    labels, noise, others = task.truth[found.rows], found.noise, len(task.classes) - 1
    accuracy, share = np.mean(labels == task.predicted[found.rows]), noise.share.value
    # If wrong labels fall as often on the model's errors as elsewhere.
    true = (
        np.clip((accuracy - share / others) / (1 - share - share / others), 0, 1)
        if noise.decided
        else np.nan
    )
    pair = pd.Series(found.scores).groupby([labels, found.suggested]).sum().idxmax()
    copies = np.sum(found.copy_of >= 0)
    return (
        len(labels),
        *noise.share,
        noise.decided,
        copies,
        found.severity,
        accuracy,
        true,
        *(task.classes[code] for code in pair),
    )


def disagreement(found: Review) -> Iterator[tuple[float, ...]]:
    steps = found.noise.steps
    return (((place + 0.5) / len(steps), *one) for place, one in enumerate(steps))
