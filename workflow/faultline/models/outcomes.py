"""What a model got right and wrong on a dataset, in one form for all kinds of model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faultline.arrays import Array
from faultline.data.label_formats import NONE_LABEL
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.models.predictions import Predictions
from faultline.stats.metrics import OneVsRest


@dataclass(frozen=True)
class Outcomes:
    """The true and the predicted classes of all tasks, side by side.

    A multi-label model has a task for each class X, which adds `not X` and `X` to `classes`. So a
    negative class has an even index, and a positive class an odd one.
    """

    samples: Samples
    ids: Array
    truth: Array  # (n_samples, n_tasks) indices into `classes`, or −1 if unlabelled
    predicted: Array  # (n_samples, n_tasks) indices into `classes`
    classes: list[str]
    weights: Array | None = None  # (n_samples,), where the rows have sampling weights

    @staticmethod
    def of(tasks: list[Predictions]) -> "Outcomes":
        offsets = 2 * np.arange(len(tasks))
        y_true = np.column_stack([task.truth for task in tasks])
        y_pred = np.column_stack([task.predicted for task in tasks])
        return Outcomes(
            samples=tasks[0].samples,
            ids=tasks[0].ids,
            truth=np.where(y_true < 0, -1, y_true + offsets),
            predicted=y_pred + offsets,
            classes=[name for task in tasks for name in task.classes],
            weights=tasks[0].sample_weight(np.arange(len(y_true))),
        )

    @property
    def tasks(self) -> int:
        """The number of tasks."""
        return self.truth.shape[1]

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2 * self.tasks

    @cached_property
    def labelled(self) -> Array:
        return self.truth[:, 0] >= 0

    @cached_property
    def right(self) -> Array:
        """Whether each sample is predicted correctly on every task."""
        return (self.truth == self.predicted).all(axis=1)

    def measure(self, class_index: int) -> str:
        """The usual name for this class's recall."""
        if not self.binary:
            return "recall"
        return "sensitivity" if class_index % 2 else "specificity"

    def subgroups(self) -> Iterator[tuple[str, Array, int]]:
        """Yield `all` and each subgroup: its name, labelled rows and number of unlabelled rows."""
        for name, rows in subgroup_rows(self.samples.subgroups, len(self.ids)):
            labelled_rows = rows[self.labelled[rows]]
            yield name, labelled_rows, len(rows) - len(labelled_rows)

    def answers(self, rows: Array) -> tuple[Array, Array, Array]:
        """Return `y_true`, `y_pred` and `groups`, each of shape (n_rows * n_tasks,)."""
        y_true = self.truth[rows].ravel()
        y_pred = self.predicted[rows].ravel()
        groups = np.repeat(self.ids[rows], self.tasks)
        return y_true, y_pred, groups

    def sample_weight(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def answer_weights(self, rows: Array) -> Array | None:
        """The sampling weights that go with `answers`."""
        return None if self.weights is None else np.repeat(self.weights[rows], self.tasks)

    def spelled(self, class_indices: Array) -> Array:
        """Turn `truth` or `predicted` into a table's cells. An unlabelled row's cell is blank."""
        if self.tasks == 1:
            return np.array([*self.classes, ""], dtype=object)[class_indices[:, 0]]
        combinations, inverse = np.unique(class_indices, axis=0, return_inverse=True)
        cells = [self._join_positive_classes(combination) for combination in combinations]
        return np.array(cells, dtype=object)[inverse.ravel()]

    def _join_positive_classes(self, class_indices: Array) -> str:
        if class_indices[0] < 0:
            return ""
        return "|".join(self.classes[index] for index in class_indices if index % 2) or NONE_LABEL


def one_vs_rest_scores(tasks: list[Predictions], rows: Array) -> Iterator[OneVsRest]:
    """Yield each class's members and scores, for the AUC. Of two, the positive class will do."""
    for task in tasks:
        if not task.has_class_scores:
            continue
        y_true = task.truth[rows]
        indices = [1] if len(task.classes) == 2 else np.unique(y_true).tolist()
        for index, y_score in zip(indices, task.iter_scores(indices, rows), strict=True):
            yield y_true == index, y_score
