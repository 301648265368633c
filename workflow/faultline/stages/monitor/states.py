"""A window's state, and whether the samples since a period of harm are as before.

A window is `steady`, `shifted`, or `harmed` where a measure is clearly down. It is `undecided`
where it has too few samples to show any of these.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.harm.evidence import Drop
from faultline.models.predictions import Predictions
from faultline.stages.monitor.signals import ShiftDetector
from faultline.stats.drops import MetricDrop, ReferenceMetrics, recall_name
from faultline.stats.estimation.constant_scores import ConstantScores
from faultline.stats.estimation.estimator import MAX_SAMPLES, AccuracyEstimator, ModelOutputs
from faultline.stats.estimation.score_shift import ScoreReference, ScoreShift
from faultline.stats.intervals import UNKNOWN, Estimate, effective_n_groups
from faultline.stats.metrics import assess_reliability
from faultline.stats.novelty import MIN_GROUPS, NoveltyDetector
from faultline.stats.proportions import Proportion, proportion_interval
from faultline.stats.sampling import subsample

State = Literal["steady", "shifted", "harmed", "undecided"]

# The tests of shift and of labels share the level, over 100 windows.
_LEVEL = grading.LEVEL / 100 / 2
_MIN_LABELS = 30
_MIN_ROWS = 30
_MIN_REFERENCE_LABELS = 20
_MAX_CLASSES = 10  # whose recalls are estimated without labels
_METHOD_ERROR = {"accuracy": 0.04, "recall": 0.03}
_SAME_ESTIMATE = 0.01


class Labels(NamedTuple):
    """A window's rows that have labels."""

    y_true: Array
    y_pred: Array
    groups: Array

    @staticmethod
    def of(task: Predictions, rows: Array) -> "Labels":
        labelled = rows[task.truth[rows] >= 0]
        return Labels(task.truth[labelled], task.predicted[labelled], task.ids[labelled])

    def are_better_than(self, drop: Drop, classes: list[str]) -> bool:
        """Whether they surely put the measure that dropped above its value then."""
        members = np.ones(len(self.y_true), bool)
        if drop.class_:
            members = self.y_true == classes.index(drop.class_)
        if not members.any():
            return False
        hits = Proportion.of((self.y_true == self.y_pred)[members], self.groups[members])
        return hits.low(grading.LEVEL) > drop.value


@dataclass(frozen=True)
class WindowDrop:
    basis: Literal["labels", "estimate"]
    drop: Drop


@dataclass(frozen=True)
class WindowSigns:
    """What a window shows without labels, besides its shift."""

    flagged: float | None = None  # the share, for a binary model
    flagged_change: Estimate | None = None  # where it is clear, and no credible prevalence fits
    outliers: Estimate | None = None  # the excess share of distant samples, where it is clear


@dataclass(frozen=True, kw_only=True)
class WindowVerdict:
    state: State
    shifted: bool
    shift_size: float
    estimate: float | None  # of the accuracy, without labels
    worst: WindowDrop | None
    is_well: bool  # the labels show the model to be as good as before
    signs: WindowSigns = field(default_factory=WindowSigns)


class _LabelEvidence(NamedTuple):
    worst: Drop | None = None
    shows_harm: bool = False
    rules_out_harm: bool = False


class _EstimateEvidence(NamedTuple):
    accuracy: float | None = None
    worst: Drop | None = None
    suggests_harm: bool = False


class HarmDetector:
    """Compares windows with the reference. `features` says that the embeddings are a table's."""

    def __init__(
        self, reference: Predictions, embeddings: Array, tolerance: float, *, features: bool
    ) -> None:
        self._classes = reference.classes
        self._tolerance = tolerance
        # A table's rows keep their meaning when the population changes, so the scores stay true.
        # They do not where a new scanner or speaker moves a network's embeddings.
        is_tabular = features or embeddings.shape[1] <= len(self._classes)
        self._estimates_recalls = is_tabular and len(self._classes) <= _MAX_CLASSES
        self._shift = ShiftDetector(reference.logits, embeddings, reference.ids, features=features)
        self._baseline = ReferenceMetrics(
            reference.truth, reference.predicted, reference.ids, self._classes
        )
        self._scores = None
        if reference.is_binary:
            self._scores = ScoreReference(reference.margins, reference.truth, reference.ids)
        self._features = features
        self._novelty = None
        has_embeddings = features or not is_tabular
        if has_embeddings and len(np.unique(reference.ids)) >= MIN_GROUPS:
            self._novelty = NoveltyDetector(embeddings, reference.ids, is_tabular=features)
        self._estimator = None
        labelled = np.flatnonzero(reference.truth >= 0)
        if len(labelled) >= _MIN_REFERENCE_LABELS:
            outputs = ModelOutputs.subsample(
                reference.logits, embeddings, reference.ids, reference.truth, labelled
            )
            self._estimator = AccuracyEstimator(outputs)
            self._reference_recalls, _ = _expected_recalls(self._estimator, outputs)

    def judge(self, window: ModelOutputs, labels: Labels | None = None) -> WindowVerdict:
        """`labels` are needed where `window` holds only some of its rows."""
        if labels is None:
            labelled = window.truth >= 0
            labels = Labels(
                window.truth[labelled], window.predicted[labelled], window.ids[labelled]
            )
        shift = self._shift.test(window, _LEVEL)
        outliers = self._outliers(window)
        estimated = self._estimate(window, shift.shifted, outliers)
        scores = self._unexplained_scores(window)
        # New features can explain new scores, and then the estimate from the scores stands.
        if scores and scores.moved_scores and not (estimated.suggests_harm or self._features):
            drop = Drop.if_moved(scores.moved_scores, self._classes)
            if drop.gap.low > self._tolerance:
                estimated = _EstimateEvidence(estimated.accuracy, drop, suggests_harm=True)
        measured = self._measure(labels)

        is_refuted = measured.rules_out_harm
        if is_refuted and estimated.suggests_harm and estimated.worst and estimated.worst.class_:
            # A rare class can be lost at little cost in accuracy.
            is_refuted = labels.are_better_than(estimated.worst, self._classes)
        warning_stands = estimated.suggests_harm and not is_refuted

        worst = None
        if measured.worst and (measured.shows_harm or not warning_stands):
            worst = WindowDrop("labels", measured.worst)
        elif estimated.worst:
            worst = WindowDrop("estimate", estimated.worst)

        state: State
        if measured.shows_harm or warning_stands:
            state = "harmed"
        elif shift.shifted:
            state = "shifted"
        else:
            state = "steady" if len(window.ids) >= _MIN_ROWS else "undecided"
        is_tolerable = measured.worst is not None and measured.worst.gap.value <= self._tolerance
        return WindowVerdict(
            state=state,
            shifted=shift.shifted,
            shift_size=shift.size,
            estimate=estimated.accuracy,
            worst=worst,
            is_well=bool(state != "harmed" and len(labels.y_true) >= _MIN_LABELS and is_tolerable),
            signs=WindowSigns(
                flagged=window.predicted.mean() if self._scores else None,
                flagged_change=scores.change if scores else None,
                outliers=outliers,
            ),
        )

    def _unexplained_scores(self, window: ModelOutputs) -> ScoreShift | None:
        if not self._scores:
            return None
        shift = self._scores.compare(np.diff(window.logits).ravel(), window.ids, _LEVEL)
        return shift if shift.p_value <= _LEVEL and not shift.is_explained else None

    def _outliers(self, window: ModelOutputs) -> Estimate | None:
        return self._novelty.clear_excess(window.embeddings, window.ids) if self._novelty else None

    def is_as_before(self, outputs: ModelOutputs, labels: Labels) -> bool:
        """Whether labels rule out harm or, where they are too few, the samples have not moved."""
        drops = self._drops(labels)
        if any(drop.lower_bound(grading.LEVEL / len(drops)) > 0 for drop in drops):
            return False
        if drops and drops[0].size.high < grading.HARM:
            return True
        return not self._shift.test(outputs, grading.LEVEL).shifted

    def _drops(self, labels: Labels) -> list[MetricDrop]:
        """That in accuracy comes first."""
        return self._baseline.drops(*labels, np.ones(len(labels.y_true)))

    def _measure(self, labels: Labels) -> _LabelEvidence:
        drops = self._drops(labels)
        if not drops:
            return _LabelEvidence()
        intolerable = [drop for drop in drops if drop.size.low > self._tolerance]
        clear = [drop for drop in intolerable if drop.lower_bound(_LEVEL / len(drops)) > 0]
        worst = max(clear or drops, key=lambda drop: drop.size.low)
        rules_out_harm = drops[0].size.high < self._tolerance + grading.HARM and not intolerable
        return _LabelEvidence(Drop.of(worst), bool(clear), rules_out_harm)

    def _estimate(
        self, window: ModelOutputs, shifted: bool, outliers: Estimate | None
    ) -> _EstimateEvidence:
        estimator = self._estimator
        if not estimator:
            return _EstimateEvidence()
        rows = subsample(np.arange(len(window.ids)), MAX_SAMPLES, np.random.default_rng(0))
        window = ModelOutputs(
            window.logits[rows], window.embeddings[rows], window.ids[rows], window.truth[rows]
        )
        if_class_mix = estimator.p_correct_under_label_shift(window).mean()
        if not shifted:
            return _EstimateEvidence(if_class_mix)
        n_groups = effective_n_groups(window.ids)
        if constant := estimator.constant_scores(window):
            lost_recall = self._lost_recall(estimator, constant, n_groups)
            accuracy = estimator.accuracy_if_constant(constant)
            return _EstimateEvidence(accuracy, lost_recall, suggests_harm=True)

        by_scores = None
        if self._features and self._novelty:
            by_scores = estimator.accuracy_under_covariate_shift(window, outliers)
        if by_scores is not None and abs(by_scores - if_class_mix) <= _SAME_ESTIMATE:
            # Where both readings agree, the slow test of which one holds would change nothing.
            evidence = self._evidence_of(by_scores, estimator, window, n_groups)
            if not evidence.suggests_harm:
                return evidence
        fit = estimator.estimate(window)
        if fit.method != "shift":
            return _EstimateEvidence(fit.accuracy)
        accuracy = fit.accuracy if by_scores is None else by_scores
        return self._evidence_of(accuracy, estimator, window, n_groups)

    def _evidence_of(
        self, accuracy: float, estimator: AccuracyEstimator, window: ModelOutputs, n_groups: float
    ) -> _EstimateEvidence:
        drops = [_estimated_drop("", "accuracy", estimator.accuracy, accuracy, n_groups)]
        if self._estimates_recalls:
            drops += self._recall_drops(estimator, window, n_groups)
        worst = max(drops, key=lambda drop: drop.gap.low)
        return _EstimateEvidence(accuracy, worst, worst.gap.low > self._tolerance)

    def _recall_drops(
        self, estimator: AccuracyEstimator, window: ModelOutputs, n_groups: float
    ) -> list[Drop]:
        before = self._reference_recalls
        after, class_sizes = _expected_recalls(estimator, window)
        drops = []
        for code, name in enumerate(self._classes):
            size = max(class_sizes[code], 1e-9) * n_groups / len(window.ids)
            measure = recall_name(self._classes, code)
            drops.append(_estimated_drop(name, measure, before[code], after[code], size))
        return drops

    def _lost_recall(
        self, estimator: AccuracyEstimator, constant: ConstantScores, n_groups: float
    ) -> Drop:
        """A constant answer misses every sample of the other classes. This is the commonest."""
        priors = estimator.priors.copy()
        priors[constant.predicted] = -1
        code = int(priors.argmax())
        members = estimator.reference.truth == code
        before = np.sum(estimator.reference.predicted[members] == code) / max(members.sum(), 1)
        after = before * (1 - constant.share)
        measure = recall_name(self._classes, code)
        return _estimated_drop(self._classes[code], measure, before, after, n_groups)


def _expected_recalls(estimator: AccuracyEstimator, outputs: ModelOutputs) -> tuple[Array, Array]:
    """As the calibrated scores have them, and each class's expected number of samples."""
    y_proba = estimator.probabilities(outputs)
    class_sizes = y_proba.sum(axis=0)
    hits = np.bincount(outputs.predicted, outputs.p_correct(y_proba), len(class_sizes))
    return hits / (class_sizes + 1e-9), class_sizes


def _estimated_drop(name: str, measure: str, before: float, after: float, size: float) -> Drop:
    margin = _METHOD_ERROR["recall" if name else "accuracy"] + 1 / np.sqrt(size)
    gap = before - after
    interval = Estimate(gap, max(gap - margin, -1), min(gap + margin, 1))
    return Drop(name, measure, after, before, interval)


@dataclass(frozen=True)
class Recovery:
    """A candidate, measured again on the samples since its harm ended.

    Other findings judge the whole candidate. They may be put down to harm that is over only where
    these samples no longer show them.
    """

    n: int
    labelled: int
    as_before: bool
    finds_missed_classes: bool
    calibration_error: float
    calibration_error_low: float


def measure_recovery(
    detector: HarmDetector, task: Predictions, rows: Array, outputs: ModelOutputs
) -> Recovery:
    """`rows` are the candidate's since the end of its harm. `outputs` may be of only some."""
    labelled = rows[task.truth[rows] >= 0]
    calibration_error = _calibration_error(task, labelled)
    return Recovery(
        n=len(rows),
        labelled=len(labelled),
        as_before=detector.is_as_before(outputs, Labels.of(task, rows)),
        finds_missed_classes=_finds_missed_classes(task, labelled),
        calibration_error=calibration_error.value,
        calibration_error_low=calibration_error.low,
    )


def _finds_missed_classes(task: Predictions, labelled: Array) -> bool:
    """Whether each class that is mostly missed over the whole time is now mostly found."""
    is_correct = task.truth == task.predicted
    has_label = task.truth >= 0
    class_sizes = np.bincount(task.truth[has_label])
    hits = np.bincount(task.truth[has_label], is_correct[has_label])
    missed = np.flatnonzero(hits < grading.MOSTLY * class_sizes)
    for code in missed:
        rows = labelled[task.truth[labelled] == code]
        if not len(rows):
            return False
        if proportion_interval(is_correct[rows], task.ids[rows]).low < grading.MOSTLY:
            return False
    return bool(len(missed))


def _calibration_error(task: Predictions, labelled: Array) -> Estimate:
    if len(labelled) < _MIN_LABELS or not task.scored:
        return UNKNOWN
    log_confidence = []
    likeliest = []
    for _, log_proba in task.iter_log_probabilities(labelled):
        log_confidence.append(log_proba.max(axis=1))
        likeliest.append(log_proba.argmax(axis=1))
    confidence = np.exp(np.concatenate(log_confidence))
    is_correct = np.concatenate(likeliest) == task.truth[labelled]
    return assess_reliability(confidence, is_correct, task.ids[labelled]).error
