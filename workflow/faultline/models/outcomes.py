"""What a model got right and wrong on a dataset, in one form for all kinds of model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faultline.arrays import Array
from faultline.data.flags import NONE
from faultline.data.samples import Samples
from faultline.models.predictions import Predictions
from faultline.stats.measures import Side
from faultline.stats.subgroups import subgroup_rows


@dataclass(frozen=True)
class Outcomes:
    """`truth` and `predicted` are (samples, tasks), and hold positions in `classes`.

    A multi-label model has a task for each of its classes, which brings `not X` and `X`.
    """

    samples: Samples
    ids: Array
    truth: Array
    predicted: Array
    classes: list[str]

    @staticmethod
    def of(tasks: list[Predictions]) -> "Outcomes":
        first, starts = tasks[0], 2 * np.arange(len(tasks))
        truth = np.column_stack([task.truth for task in tasks])
        predicted = np.column_stack([task.predicted for task in tasks]) + starts
        classes = [name for task in tasks for name in task.classes]
        return Outcomes(
            first.samples, first.ids, np.where(truth < 0, -1, truth + starts), predicted, classes
        )

    @property
    def tasks(self) -> int:
        return self.truth.shape[1]

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2 * self.tasks

    @cached_property
    def labelled(self) -> Array:
        return self.truth[:, 0] >= 0

    @cached_property
    def right(self) -> Array:
        """On every task."""
        return (self.truth == self.predicted).all(axis=1)

    def measure(self, code: int) -> str:
        """What a class's recall is called."""
        return ("specificity", "sensitivity")[code % 2] if self.binary else "recall"

    def subgroups(self) -> Iterator[tuple[str, Array, int]]:
        """`all` and each subgroup, with its labelled rows and the number of its others."""
        for name, members in subgroup_rows(self.samples.subgroups, len(self.ids)):
            rows = members[self.labelled[members]]
            yield name, rows, len(members) - len(rows)

    def answers(self, rows: Array) -> tuple[Array, Array, Array]:
        """The truth, the prediction and the id, for each of these rows and each task."""
        return (
            self.truth[rows].ravel(),
            self.predicted[rows].ravel(),
            np.repeat(self.ids[rows], self.tasks),
        )

    def spelled(self, codes: Array) -> Array:
        """`truth` or `predicted` as a table's cells. An unlabelled row's is blank."""
        if self.tasks == 1:
            return np.array([*self.classes, ""], dtype=object)[codes[:, 0]]
        kinds, which = np.unique(codes, axis=0, return_inverse=True)
        names = [
            "" if kind[0] < 0 else "|".join(self.classes[code] for code in kind if code % 2) or NONE
            for kind in kinds
        ]
        return np.array(names, dtype=object)[which.ravel()]


def sides(tasks: list[Predictions], rows: Array) -> Iterator[Side]:
    """Each class against the rest, for the AUC. Of two classes, the positive one will do."""
    for task in (task for task in tasks if task.scored):
        truth = task.truth[rows]
        indices = [1] if len(task.classes) == 2 else np.unique(truth).tolist()
        yield from zip((truth == i for i in indices), task.each_score(indices, rows), strict=True)
