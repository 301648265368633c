"""Which of a table's columns the model relies on, and whether one leaks the outcome.

Leakage is after Kaufman et al. (2012), and permutation importance after Breiman (2001).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import Severity
from faultline.data.kinds import Row
from faultline.models.predictions import row_logsumexp
from faultline.stages.confounding.questions import ClassQuestion
from faultline.stages.confounding.stage import CONFOUNDED
from faultline.stats.intervals import Estimate
from faultline.stats.metrics import roc_auc
from faultline.stats.proportions import proportion_interval
from faultline.stats.stratified import explained_variance

if TYPE_CHECKING:  # a log does without onnxruntime, which is slow to import
    from faultline.models.inference import Predict

_MAX_BINS = 100
_ROWS_PER_BIN = 20
_MAX_SPLIT_VALUES = 5  # the commonest, each of which is set against all others
_MIN_MARKED = 20  # rows, before their purity counts
_COPY_ACCURACY = 0.93  # balanced
_MARK_PRECISION = 0.98
_MARK_RECALL = 0.6
_MAX_MARKED_CLASS = 0.6  # any fair column can rule out a rare outcome for most rows
_SEPARATING_AUC = 0.98
_EASY_TASK_AUC = 0.9  # of another column
_FOLLOWED_VARIANCE = 0.4
_FOLLOWED = 0.05  # the AUC that shuffling costs, or the share of predictions that it changes

# copies: one value against the rest is nearly the label.
# marks: the rows with one value, or without it, are nearly all of one class, and most of it.
# separates: its values rank the classes almost perfectly, and no other column comes close.
Pattern = Literal["copies", "marks", "separates"]


@dataclass(frozen=True, kw_only=True)
class Reliance:
    """A row of feature_reliance.csv."""

    dataset: str
    column: str
    class_: str  # the one that it says most about
    alone_auc: Estimate
    explains_scores: float
    model_auc: float
    permuted_auc: float | None
    changed: Estimate | None
    pattern: Pattern | None
    severity: Severity | None


class _Evidence(NamedTuple):
    """What one column says about one class."""

    question: ClassQuestion
    auc: Estimate
    pattern: Pattern | None


@dataclass(frozen=True)
class Permutation:
    """The model's outputs on some rows, after one column was shuffled among them."""

    y_true: Array
    log_proba: Array  # (n_rows, n_classes)
    changed: Estimate  # the share of its predictions

    def auc(self, class_index: int) -> float | None:
        one_vs_rest = self.y_true == class_index, self.log_proba[:, class_index]
        area = roc_auc([one_vs_rest], np.arange(len(self.y_true)))
        return area.value if area else None


def permute_columns(
    rows: list[Row], y_true: Array, groups: Array, predict: "Predict", rng: np.random.Generator
) -> Iterator[tuple[str, Permutation]]:
    y_pred = predict(rows)[0].argmax(axis=1)
    for column in rows[0]:
        donors = rng.permutation(len(rows))
        shuffled = [row | {column: rows[i][column]} for row, i in zip(rows, donors, strict=True)]
        logits, _ = predict(shuffled)
        changed = proportion_interval(logits.argmax(axis=1) != y_pred, groups)
        yield column, Permutation(y_true, logits - row_logsumexp(logits)[:, None], changed)


def _bin_codes(column: pd.Series) -> Array:
    """Amounts are cut at quantiles. A blank and the commonest value each stand alone."""
    n_bins = int(np.clip(len(column) // _ROWS_PER_BIN, 2, _MAX_BINS))
    if column.dtype.kind == "f" and column.nunique() > n_bins:
        bins = np.ceil(column.rank(pct=True) * n_bins)
        column = bins.mask(column == column.mode()[0], 0)
    return pd.factorize(column, use_na_sentinel=False)[0]


def _split_pattern(is_marked: Array, in_class: Array) -> Pattern | None:
    n_both = np.sum(is_marked & in_class)
    if n_both < _MIN_MARKED:
        return None
    recall = n_both / in_class.sum()
    precision = n_both / is_marked.sum()
    specificity = np.mean(~is_marked[~in_class])
    if (recall + specificity) / 2 >= _COPY_ACCURACY:
        return "copies"
    is_pure = precision >= _MARK_PRECISION and in_class.mean() <= _MAX_MARKED_CLASS
    return "marks" if is_pure and recall >= _MARK_RECALL else None


def _weigh(codes: Array, question: ClassQuestion, *, is_binary: bool) -> _Evidence:
    auc = question.auc_of_strata(codes).interval()
    classes = [question.is_positive, ~question.is_positive] if is_binary else [question.is_positive]
    patterns = {
        _split_pattern(is_marked, in_class)
        for value in np.argsort(-np.bincount(codes), kind="stable")[:_MAX_SPLIT_VALUES]
        for is_marked in (codes == value, codes != value)
        for in_class in classes
    }
    if auc.value >= _SEPARATING_AUC:
        patterns.add("separates")
    strongest = next((name for name in ("copies", "marks", "separates") if name in patterns), None)
    return _Evidence(question, auc, strongest)


def _without_easy_tasks(by_column: dict[str, _Evidence]) -> dict[str, _Evidence]:
    """Where a fair column nearly separates a class too, the task is simply easy."""
    fair_aucs = [evidence.auc.value for evidence in by_column.values() if not evidence.pattern]
    n_separating = sum(evidence.pattern == "separates" for evidence in by_column.values())
    if fair_aucs and max(fair_aucs) < _EASY_TASK_AUC and n_separating <= 1:
        return by_column
    return {
        column: evidence._replace(pattern=None) if evidence.pattern == "separates" else evidence
        for column, evidence in by_column.items()
    }


def assess_features(
    dataset: str,
    features: pd.DataFrame,
    questions: list[ClassQuestion],
    permutations: Mapping[str, Permutation],
) -> list[Reliance]:
    """The column that matters most comes first. A log has no `permutations`."""
    if not questions:
        return []
    codes = {name: _bin_codes(column) for name, column in features.items()}
    is_binary = len(questions) == 1
    by_class = [
        _without_easy_tasks(
            {name: _weigh(codes[name], question, is_binary=is_binary) for name in codes}
        )
        for question in questions
    ]
    rows = []
    for name in codes:
        candidates = [by_column[name] for by_column in by_class]
        evidence = max(candidates, key=lambda each: (bool(each.pattern), each.auc.value))
        rows.append(_reliance(dataset, name, codes[name], evidence, permutations.get(name)))
    return sorted(
        rows, key=lambda row: -(row.changed.value if row.changed else row.explains_scores)
    )


def _reliance(
    dataset: str, column: str, codes: Array, evidence: _Evidence, permutation: Permutation | None
) -> Reliance:
    question = evidence.question
    explains_scores = explained_variance(question.y_score, codes)
    permuted_auc = permutation.auc(question.class_index) if permutation else None
    if permutation is None or permuted_auc is None:
        is_followed = explains_scores >= _FOLLOWED_VARIANCE
    else:
        is_followed = (
            max(question.model_auc.value - permuted_auc, permutation.changed.value) >= _FOLLOWED
        )
    # A smooth measure can be that good by right, and a flag hardly ever is.
    severity = CONFOUNDED.grade(
        high=is_followed and evidence.pattern != "separates", medium=is_followed
    )
    return Reliance(
        dataset=dataset,
        column=column,
        class_=question.name,
        alone_auc=evidence.auc,
        explains_scores=explains_scores,
        model_auc=question.model_auc.value,
        permuted_auc=permuted_auc,
        changed=permutation.changed if permutation else None,
        pattern=evidence.pattern,
        severity=severity if evidence.pattern else None,
    )
