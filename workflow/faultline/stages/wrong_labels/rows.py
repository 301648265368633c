"""A review of labels, as the tables that users read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from faultline.data.samples import Samples
from faultline.data.sheets import SHEET_VERSIONS, SampleFinder
from faultline.models.predictions import Predictions
from faultline.stages.wrong_labels.review import Review

_LISTED = 0.02  # the score from which a label is listed although the model agrees with it


@dataclass(frozen=True, kw_only=True)
class Line:
    """Of wrong_labels.csv."""

    dataset: str
    row: int
    label: str
    suggested: str = ""
    score: float = 0.0
    source: str
    copy_of: int | None = None
    corrected: str = ""
    format_version: int = SHEET_VERSIONS["corrected"]
    id: str
    identity: str
    applied: str = ""


class Sheet:
    """Makes a dataset's lines, each with what will find its sample again."""

    def __init__(self, dataset: str, samples: Samples) -> None:
        self._dataset = dataset
        self._samples = samples
        self._finder = SampleFinder(samples)

    def _line(self, index: int, label: str) -> Line:
        return Line(
            dataset=self._dataset,
            row=self._samples.rows[index],
            label=label,
            source=self._samples.name(index),
            id=self._finder.ids[index],
            identity=self._finder.identity(index),
        )

    def suspects(self, task: Predictions, found: Review) -> Iterator[Line]:
        """Without those that the owner has looked at already."""
        rows = self._samples.rows
        seen = {line.row for line in self._samples.corrections}
        doubted = (found.scores >= _LISTED) | (task.truth != task.predicted)[found.rows]
        for place in np.flatnonzero(doubted):
            index = found.rows[place]
            copy = found.copy_of[place]
            if rows[index] not in seen:
                yield replace(
                    self._line(index, task.classes[task.truth[index]]),
                    suggested=task.classes[found.suggested[place]],
                    score=found.scores[place],
                    copy_of=rows[copy] if copy >= 0 else None,
                )

    def corrections(self) -> Iterator[Line]:
        """Those in force, so that a copy of this sheet can take the place of the last."""
        positions = {row: index for index, row in enumerate(self._samples.rows)}
        for given in self._samples.corrections:
            if given.row in positions:
                line = self._line(positions[given.row], given.old)
                yield replace(line, corrected=given.new, applied=given.new)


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
