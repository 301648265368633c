"""Whether the model knows more than an attribute that goes with the label.

After Zech et al. (2018) and DeGrave, Janizek and Lee (2021).
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import Severity
from faultline.data.attribute_names import is_demographic, names_a_source
from faultline.models.predictions import Predictions
from faultline.stages.confounding.questions import ClassQuestion, class_question, class_questions
from faultline.stages.confounding.stage import ALL_DATASETS, CONFOUNDED
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.stratified import stratified_auc

_MAX_STRATA = 200
_MIN_AUC = 0.55  # that an attribute and the model must surely have, before either matters
_GIVES_AWAY = 0.9  # an attribute's own AUC
_MIN_LOSS = 0.05
_NESTED_PURITY = 0.75
_MIN_STRATUM = 10

# unrelated: the attribute, or the model, says little about the label.
# holds: the model keeps most of its skill within the strata, or has not clearly lost it.
# lost: most of its skill is gone there.
# inseparable: too few strata have both classes to show any skill.
Verdict = Literal["unrelated", "holds", "lost", "inseparable"]


@dataclass(frozen=True, kw_only=True)
class Confounder:
    """A row of confounders.csv."""

    dataset: str
    column: str
    class_: str
    alone_auc: Estimate
    pooled_auc: Estimate
    within_auc: Estimate
    loss: Estimate  # the pooled AUC less that within the strata
    comparable: int  # the samples of each stratum's rarer side, summed
    nested: bool  # each stratum lies mostly inside the class or outside it, as a finer label's do
    verdict: Verdict = "unrelated"
    severity: Severity | None = None


def _skill(auc: float) -> float:
    return auc - 0.5


def _verdict(row: Confounder) -> Verdict:
    if min(row.alone_auc.low, row.pooled_auc.low) < _MIN_AUC:
        return "unrelated"
    pooled_skill = _skill(row.pooled_auc.value)
    is_mostly_lost = _skill(row.within_auc.value) <= pooled_skill / 2
    if is_mostly_lost and row.loss.low >= max(_MIN_LOSS, pooled_skill / 4):
        return "lost"
    is_skill_shown = row.within_auc.low > 0.5
    return "inseparable" if row.alone_auc.value >= _GIVES_AWAY and not is_skill_shown else "holds"


def _severity(row: Confounder, features: Collection[str]) -> Severity | None:
    """The numbers cannot tell a hospital from a finer label or a risk factor, so its name does."""
    if row.verdict not in ("lost", "inseparable"):
        return None
    if names_a_source(row.column):
        return CONFOUNDED.grade(high=True, medium=True)
    if row.column in features:  # the model was given it, and feature_reliance.csv judges it
        return None
    is_demographic_split = row.nested and is_demographic(row.column)
    return CONFOUNDED.grade(high=is_demographic_split, medium=not row.nested)


def assess_attribute(
    dataset: str, column: str, strata: Array, question: ClassQuestion, features: Collection[str]
) -> Confounder:
    """`strata` are codes from 0, and `features` are the columns that the model reads."""
    within = stratified_auc(question.is_positive, question.y_score, strata, question.groups)
    sizes = np.bincount(strata)
    positives = np.bincount(strata, question.is_positive)
    rarer = np.minimum(positives, sizes - positives)
    is_pure = rarer <= (1 - _NESTED_PURITY) * sizes
    row = Confounder(
        dataset=dataset,
        column=column,
        class_=question.name,
        alone_auc=question.auc_of_strata(strata).interval(),
        pooled_auc=question.model_auc.interval(),
        within_auc=within.interval() if within else UNKNOWN,
        loss=question.model_auc.compare(within).difference if within else UNKNOWN,
        comparable=int(rarer.sum()),
        nested=bool(is_pure[sizes >= _MIN_STRATUM].all() and (positives > sizes / 2).any()),
    )
    row = replace(row, verdict=_verdict(row))
    return replace(row, severity=_severity(row, features))


def assess_subgroups(
    dataset: str, task: Predictions, features: Collection[str] = (), label: str = ""
) -> Iterator[Confounder]:
    """For each subgroup attribute but the column `label`, and each class."""
    rows = np.flatnonzero(task.truth >= 0)
    questions = list(class_questions(task, rows))
    for column, cells in task.samples.subgroups.items():
        strata, values = pd.factorize(np.array(cells, dtype=object)[rows])
        if column != label and 1 < len(values) <= _MAX_STRATA:
            for question in questions:
                yield assess_attribute(dataset, column, strata, question, features)


def unmixed_question(task: Predictions) -> ClassQuestion | None:
    """Of a binary task whose labels are all alike."""
    rows = np.flatnonzero(task.truth >= 0)
    is_unmixed = task.is_binary and len(np.unique(task.truth[rows])) == 1
    return class_question(task, 1, rows) if is_unmixed else None


def assess_datasets(parts: Mapping[str, ClassQuestion]) -> Iterator[Confounder]:
    """Where each dataset holds one class, the dataset is itself the source."""
    questions = list(parts.values())
    strata = np.repeat(np.arange(len(questions)), [len(part.groups) for part in questions])
    pooled = replace(
        questions[0],
        is_positive=np.concatenate([part.is_positive for part in questions]),
        y_score=np.concatenate([part.y_score for part in questions]),
        groups=np.concatenate([part.groups for part in questions]) * len(questions) + strata,
    )
    if pooled.is_measurable:
        yield assess_attribute(ALL_DATASETS, "dataset", strata, pooled, features=())
