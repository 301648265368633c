"""A dataset's labels and scores as yes-or-no questions, one for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.metrics import RocAuc, roc_auc
from faultline.stats.sampling import group_folds
from faultline.stats.stratified import out_of_fold_rates

_MIN_IDS = 10  # in the class, and outside it
_MAX_CLASSES = 20
_N_FOLDS = 5


@dataclass(frozen=True)
class ClassQuestion:
    """One class against the rest. The arrays have the shape (n_samples,)."""

    name: str
    class_index: int
    is_positive: Array
    y_score: Array  # a probability, or else 1 where the class is predicted
    groups: Array

    @property
    def is_measurable(self) -> bool:
        sides = self.groups[self.is_positive], self.groups[~self.is_positive]
        return min(len(np.unique(side)) for side in sides) >= _MIN_IDS

    @cached_property
    def model_auc(self) -> RocAuc:
        return self.auc(self.y_score)

    @cached_property
    def _folds(self) -> Array:
        return group_folds(self.groups, _N_FOLDS, np.random.default_rng(0), self.is_positive)

    def auc(self, y_score: Array) -> RocAuc:
        area = roc_auc([(self.is_positive, y_score)], self.groups)
        assert area, "only a measurable question is asked"
        return area

    def auc_of_strata(self, strata: Array) -> RocAuc:
        """Of a classifier that knows nothing but each sample's stratum."""
        return self.auc(out_of_fold_rates(self.is_positive, strata, self._folds))


def class_question(task: Predictions, class_index: int, rows: Array) -> ClassQuestion:
    if task.has_class_scores:
        scores = task.scores(class_index, rows)
        y_score = np.exp(-np.logaddexp(0, -scores) if task.is_binary else scores)
    else:
        y_score = (task.predicted[rows] == class_index).astype(float)
    is_positive = task.truth[rows] == class_index
    return ClassQuestion(
        task.classes[class_index], class_index, is_positive, y_score, task.ids[rows]
    )


def class_questions(task: Predictions, rows: Array) -> Iterator[ClassQuestion]:
    """For the commonest classes among these labelled rows. Of two, the positive one will do."""
    commonest = pd.Series(task.truth[rows]).value_counts().index[:_MAX_CLASSES]
    for class_index in [1] if task.is_binary else sorted(commonest):
        question = class_question(task, class_index, rows)
        if question.is_measurable:
            yield question
