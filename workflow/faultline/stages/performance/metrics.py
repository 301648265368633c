"""The tables of metrics: overall, for each class against the rest, and at other thresholds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL, MOSTLY
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.models.thresholds import OperatingPoint, equal_error_point
from faultline.stages.performance.calibration import Calibration, assess_calibration, class_priors
from faultline.stages.performance.risk import (
    RiskCurveRow,
    RiskRow,
    predicts_risk,
    risk_curve_rows,
    risk_rows,
)
from faultline.stats.intervals import UNKNOWN, Estimate, weights_of
from faultline.stats.metrics import average_precision, balanced_accuracy, roc_auc_interval
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import Proportion, proportion_interval

_MAX_LISTED_CLASSES = 50  # with more, a subgroup has rows only for the classes that occur in it
_MAX_CURVES = 16
_MAX_CURVE_POINTS = 200


@dataclass(frozen=True)
class OverallMetrics:
    """A row of performance.csv."""

    dataset: str
    subgroup: str
    n: int  # labelled samples
    unlabelled: int
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate


def overall_metrics(dataset: str, tasks: list[Predictions]) -> Iterator[OverallMetrics]:
    outcomes = Outcomes.of(tasks)
    for subgroup, rows, n_unlabelled in outcomes.subgroups():
        groups = outcomes.ids[rows]
        weights = outcomes.sample_weight(rows)
        yield OverallMetrics(
            dataset=dataset,
            subgroup=subgroup,
            n=len(rows),
            unlabelled=n_unlabelled,
            accuracy=proportion_interval(outcomes.right[rows], groups, sample_weight=weights),
            balanced_accuracy=balanced_accuracy(
                *outcomes.answers(rows), outcomes.answer_weights(rows)
            ),
            auc=roc_auc_interval(one_vs_rest_scores(tasks, rows), groups, weights),
        )


@dataclass(frozen=True)
class ClassMetrics:
    """A row of classes.csv."""

    dataset: str
    subgroup: str
    class_: str
    n: int  # samples of the class
    found: int  # true positives
    predicted: int
    labelled: int  # samples of any class
    recall: Estimate
    specificity: Estimate
    precision: Estimate
    npv: Estimate
    auc: Estimate
    average_precision: Estimate


def class_metrics(dataset: str, tasks: list[Predictions]) -> Iterator[ClassMetrics]:
    is_multi_label = len(tasks) > 1
    for subgroup, rows, _ in Outcomes.of(tasks).subgroups():
        groups = tasks[0].ids[rows]
        weights = tasks[0].sample_weight(rows)
        rate = partial(_rate, groups=groups, weights=weights)
        for task in tasks:
            y_true = task.truth[rows]
            y_pred = task.predicted[rows]
            if is_multi_label:
                indices = [1]  # `not X` would only mirror `X`
            elif len(task.classes) <= _MAX_LISTED_CLASSES:
                indices = list(range(len(task.classes)))
            else:
                indices = np.union1d(y_true, y_pred).tolist()

            for index, y_score in zip(indices, task.iter_scores(indices, rows), strict=True):
                is_positive = y_true == index
                is_flagged = y_pred == index
                auc = mean_precision = UNKNOWN
                if task.has_class_scores:
                    auc = roc_auc_interval([(is_positive, y_score)], groups, weights)
                    mean_precision = average_precision(is_positive, y_score, groups, weights)
                yield ClassMetrics(
                    dataset=dataset,
                    subgroup=subgroup,
                    class_=task.classes[index],
                    n=is_positive.sum(),
                    found=(is_positive & is_flagged).sum(),
                    predicted=is_flagged.sum(),
                    labelled=len(rows),
                    recall=rate(is_flagged, among=is_positive),
                    specificity=rate(~is_flagged, among=~is_positive),
                    precision=rate(is_positive, among=is_flagged),
                    npv=rate(~is_positive, among=~is_flagged),
                    auc=auc,
                    average_precision=mean_precision,
                )


def _rate(hits: Array, *, among: Array, groups: Array, weights: Array | None) -> Estimate:
    return proportion_interval(hits[among], groups[among], sample_weight=weights_of(weights, among))


@dataclass(frozen=True, kw_only=True)
class RecallTest:
    """A row of weak_classes.csv: whether the model misses most of a class, and why."""

    dataset: str
    class_: str
    measure: str
    n: int
    found: int  # true positives
    recall: Estimate
    auc: Estimate  # known only where most of the class is missed
    threshold: float = np.nan  # the one that would balance the two errors, at these two rates
    sensitivity: float = np.nan
    specificity: float = np.nan
    p_value: float
    clear: bool = False


def recall_tests(dataset: str, tasks: list[Predictions]) -> Iterator[RecallTest]:
    """One for each class that occurs."""
    outcomes = Outcomes.of(tasks)
    rows = np.flatnonzero(outcomes.labelled)
    groups = outcomes.ids[rows]
    weights = outcomes.sample_weight(rows)
    for task_index, task in enumerate(tasks):
        y_true = task.truth[rows]
        y_pred = task.predicted[rows]
        recalls = {}
        for index in np.unique(y_true).tolist():
            members = y_true == index
            hits = y_pred[members] == index
            recalls[index] = Proportion.of(hits, groups[members], weights_of(weights, members))

        aucs = {}
        if task.has_class_scores and len(recalls) > 1:
            missed = [index for index, recall in recalls.items() if recall.share < MOSTLY]
            for index, y_score in zip(missed, task.iter_scores(missed, rows), strict=True):
                aucs[index] = roc_auc_interval([(y_true == index, y_score)], groups, weights)

        for index, recall in recalls.items():
            class_index = 2 * task_index + index
            test = RecallTest(
                dataset=dataset,
                class_=outcomes.classes[class_index],
                measure=outcomes.measure(class_index),
                n=np.sum(y_true == index),
                found=np.sum((y_true == index) & (y_pred == index)),
                recall=recall.interval(),
                auc=aucs.get(index, UNKNOWN),
                p_value=scipy.special.ndtr(-recall.complement.z_above(1 - MOSTLY)),
            )
            if index in aucs and outcomes.binary:
                point = equal_error_point(task.scores(1, rows), y_true == 1, weights)
                test = _with_remedy(test, point, task)
            yield test


def _with_remedy(test: RecallTest, point: OperatingPoint, task: Predictions) -> RecallTest:
    log_odds, sensitivity, specificity = point
    threshold = float(task.score_at(log_odds))
    return replace(test, threshold=threshold, sensitivity=sensitivity, specificity=specificity)


@dataclass(frozen=True)
class CurvePoint:
    """A row of curves.csv: a point of both the ROC curve and the precision-recall curve."""

    dataset: str
    class_: str
    threshold: float
    recall: float
    specificity: float
    precision: float


def curve_points(dataset: str, tasks: list[Predictions]) -> Iterator[CurvePoint]:
    from sklearn.metrics import roc_curve  # slow to import

    rows = np.flatnonzero(tasks[0].truth >= 0)
    for task in tasks:
        if not task.has_class_scores or not len(rows):
            continue
        y_true = task.truth[rows]
        n_classes = len(task.classes)
        weights = task.sample_weight(rows)
        to_probability = task.score_at if n_classes == 2 else np.exp
        indices = _classes_with_curves(y_true, task.predicted[rows], n_classes)
        for index, y_score in zip(indices, task.iter_scores(indices, rows), strict=True):
            is_positive = y_true == index
            curve = roc_curve(is_positive, y_score, sample_weight=weights, drop_intermediate=False)
            fpr, tpr, thresholds = (values[1:] for values in curve)  # the first flags nothing
            negatives_per_positive = 1 / np.average(is_positive, weights=weights) - 1
            precision = tpr / (tpr + fpr * negatives_per_positive)
            probabilities = to_probability(thresholds).astype(float)
            evenly_spaced = np.searchsorted(fpr + tpr, np.linspace(0, 2, _MAX_CURVE_POINTS))
            for point in np.unique(evenly_spaced):
                yield CurvePoint(
                    dataset=dataset,
                    class_=task.classes[index],
                    threshold=probabilities[point],
                    recall=tpr[point],
                    specificity=1 - fpr[point],
                    precision=precision[point],
                )


def _classes_with_curves(y_true: Array, y_pred: Array, n_classes: int) -> list[int]:
    """The positive class of two, or else those with the lowest recall."""
    counts = np.bincount(y_true, minlength=n_classes)
    indices = [1]
    if n_classes != 2:
        recalls = np.bincount(y_true, y_true == y_pred, n_classes) / np.maximum(counts, 1)
        recalls[counts == 0] = 2  # absent classes sort last
        indices = sorted(np.argsort(recalls)[:_MAX_CURVES].tolist())
    return [index for index in indices if 0 < counts[index] < len(y_true)]


@dataclass(frozen=True)
class Threshold:
    """A row of operating_points.csv."""

    class_: str
    threshold: float | None  # None for hard labels


def thresholds_in_use(tasks: list[Predictions]) -> list[Threshold]:
    return [
        Threshold(task.classes[1], float(task.score_at(task.cut)) if task.scored else None)
        for task in tasks
        if len(task.classes) == 2
    ]


@dataclass(frozen=True)
class CalibrationBin:
    """A row of calibration.csv."""

    dataset: str
    bin_from: float
    bin_to: float
    n: int
    confidence: float
    observed: Estimate


@dataclass(frozen=True)
class CalibrationTest:
    """A row of calibration_error.csv."""

    dataset: str
    n: int
    confidence: float
    accuracy: float
    error: Estimate
    expected_error: float  # by chance
    temperature: float
    error_at_own_mix_low: float
    p_value: float
    clear: bool = False


def _calibration_bins(dataset: str, calibration: Calibration) -> list[CalibrationBin]:
    return [
        CalibrationBin(
            dataset, bin_.start, bin_.end, bin_.n_samples, bin_.confidence, bin_.observed
        )
        for bin_ in calibration.curve
    ]


def _calibration_test(dataset: str, calibration: Calibration) -> CalibrationTest:
    return CalibrationTest(
        dataset=dataset,
        n=calibration.n_samples,
        confidence=calibration.mean_confidence,
        accuracy=calibration.accuracy,
        error=calibration.error,
        expected_error=calibration.chance_error,
        temperature=calibration.temperature,
        error_at_own_mix_low=calibration.prior_adjusted_error_low,
        p_value=calibration.p_value,
    )


@dataclass
class ClassTables:
    """The rows of the tables with these names."""

    classes: list[ClassMetrics] = field(default_factory=list)
    weak_classes: list[RecallTest] = field(default_factory=list)
    operating_points: list[Threshold] = field(default_factory=list)
    curves: list[CurvePoint] = field(default_factory=list)
    calibration: list[CalibrationBin] = field(default_factory=list)
    calibration_error: list[CalibrationTest] = field(default_factory=list)
    risk_calibration: list[RiskRow] = field(default_factory=list)
    risk_curve: list[RiskCurveRow] = field(default_factory=list)


def class_tables(datasets: Iterable[tuple[str, list[Predictions]]]) -> ClassTables:
    """From one pass over the datasets, of which the reference comes first."""
    tables = ClassTables()
    reference_priors = None
    for position, (dataset, tasks) in enumerate(datasets):
        tables.classes += class_metrics(dataset, tasks)
        tables.weak_classes += recall_tests(dataset, tasks)
        tables.operating_points = thresholds_in_use(tasks)
        tables.curves += curve_points(dataset, tasks)
        if calibration := assess_calibration(tasks, reference_priors):
            tables.calibration += _calibration_bins(dataset, calibration)
            tables.calibration_error.append(_calibration_test(dataset, calibration))
        if predicts_risk(tasks):
            tables.risk_calibration += risk_rows(dataset, tasks[0], reference_priors)
            tables.risk_curve += risk_curve_rows(dataset, tasks[0])
        if position == 0 and (tasks[0].truth >= 0).any():
            reference_priors = class_priors(tasks)
    tables.weak_classes = _mark_discoveries(tables.weak_classes)
    tables.calibration_error = _mark_discoveries(tables.calibration_error)
    return tables


Test = TypeVar("Test", RecallTest, CalibrationTest)


def _mark_discoveries(tests: list[Test]) -> list[Test]:
    is_discovery = discoveries([test.p_value for test in tests], FAMILY_LEVEL)
    return [replace(test, clear=clear) for test, clear in zip(tests, is_discovery, strict=True)]
