"""The performance stage: its kinds of finding and its outputs."""

from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.performance.findings import findings
    from faultline.stages.performance.report import section
    from faultline.stages.performance.views import select, view


def grade_weak_subgroup(gap: float, sure_gap: float, n_subgroups: int) -> Severity:
    """Of many subgroups one is always the worst, so there the gap's lower bound must be large."""
    credible_gap = sure_gap if n_subgroups > 2 else gap
    return grading.graded(gap >= 0.15 and sure_gap >= 0.05, credible_gap >= 0.05)


def grade_disparity(gap: float, sure_gap: float) -> Severity:
    """By the larger of the gaps in false positives and in false negatives."""
    return grading.graded(high=gap >= 0.15 and sure_gap >= 0.1, medium=sure_gap >= 0.05)


def grade_miscalibration(error_low: float, prior_adjusted_error_low: float) -> Severity:
    """A new mix of classes upsets even a sound model's calibration, so what remains counts.

    `prior_adjusted_error_low` is NaN where the mix is the reference's.
    """
    is_due_to_mix = prior_adjusted_error_low < grading.CALIBRATION_ERROR
    return "medium" if error_low >= grading.CALIBRATION_ERROR and not is_due_to_mix else "low"


PREPROCESSING = FindingKind(
    name="preprocessing",
    question="good",
    priority=10,
    grade=lambda: "high",
    explains=("weak_class", "preferred_class", "regression"),
    within="audit",
)
WEAK_CLASS = FindingKind(
    name="weak_class", question="where", priority=80, by_cost=True, grade=grading.weak_class
)
THRESHOLD = FindingKind(
    name="threshold",
    question="good",
    priority=90,
    grade=lambda: "medium",  # a class that it mostly misses is a finding of its own
    explains=("weak_class",),
)
DISPARITY = FindingKind(
    name="disparity", question="where", priority=105, by_cost=True, grade=grade_disparity
)
WEAK_SUBGROUP = FindingKind(
    name="weak_subgroup", question="where", priority=110, by_cost=True, grade=grade_weak_subgroup
)
MISCALIBRATED = FindingKind(
    name="miscalibrated", question="good", priority=130, grade=grade_miscalibration
)


def _has_predictions(scope: Scope) -> bool:
    return bool(scope.scored)


def _has_scores(scope: Scope) -> bool:
    return scope.has_scores


def _decides_by_id(scope: Scope) -> bool:
    return bool(scope.audit.per_id)


def _problems(scope: Scope) -> Iterator[str]:
    if not scope.audit.per_id:
        return
    if not scope.may_be_binary:
        yield "per_id: needs a model of two classes, or a multi-label one. Remove `per_id`."
    for name in scope.scored:
        if not scope.config.datasets[name].columns.id:
            yield f"per_id: needs ids. Set datasets.{name}.columns.id."


def _can_try_preprocessing(scope: Scope) -> bool:
    """The workflow's own models are fitted on their preprocessing, so only others' is tried."""
    return bool(
        not scope.lacks_to_call() and not scope.model.train and scope.reference.columns.label
    )


def _metrics_table(name: str, columns: str) -> Table:
    return Table(name, columns, when=_has_predictions, shareable=True)


_SUBGROUP = "dataset:text subgroup:text"
_GAP = f"{with_interval('gap')} p_value"
_OVERALL = f"{_SUBGROUP} n unlabelled {with_interval('accuracy', 'balanced_accuracy', 'auc')}"
_BY_CLASS = f"{_SUBGROUP} class:text n found predicted labelled " + with_interval(
    "recall", "specificity", "precision", "npv", "auc", "average_precision"
)
_OUTPUTS = [
    _metrics_table("performance", _OVERALL),
    _metrics_table("classes", _BY_CLASS),
    Table("per_id/performance", _OVERALL, when=_decides_by_id, shareable=True),
    Table("per_id/classes", _BY_CLASS, when=_decides_by_id, shareable=True),
    _metrics_table(
        "weak_classes",
        f"dataset:text class:text measure n found {with_interval('recall', 'auc')} "
        "threshold sensitivity specificity p_value clear",
    ),
    _metrics_table("operating_points", "class:text threshold"),
    _metrics_table("curves", "dataset:text class:text threshold recall specificity precision"),
    _metrics_table(
        "calibration", f"dataset:text bin_from bin_to n confidence {with_interval('observed')}"
    ),
    _metrics_table(
        "calibration_error",
        f"dataset:text n confidence accuracy {with_interval('error')} "
        "expected_error temperature error_at_own_mix_low p_value clear",
    ),
    _metrics_table(
        "risk_calibration",
        f"{_SUBGROUP} class:text n mean_risk {with_interval('observed', 'intercept', 'slope')} "
        "far_off far_off_at_own_mix",
    ),
    _metrics_table("risk_curve", f"dataset:text risk {with_interval('observed')}"),
    Table(
        "predictions",
        "dataset:text row source:text label:text predicted:text confidence id:text "
        "subgroup_*:text weight* p_* compare_predicted*:text compare_*",
        when=_has_predictions,
    ),
    Table(
        "gaps",
        f"{_SUBGROUP} n accuracy others_accuracy {_GAP} mix_class:text share others_share "
        "precision others_precision verdict most_harm",
    ),
    Table(
        "class_gaps",
        f"{_SUBGROUP} class:text measure n others_n value others_value {_GAP} clear sure_gap",
    ),
    Table(
        "disparities",
        f"{_SUBGROUP} other_subgroup:text class:text n other_n fpr other_fpr "
        f"{with_interval('fpr_gap')} fnr other_fnr {with_interval('fnr_gap')} base_rate "
        "other_base_rate precision other_precision affected p_value sure_gap clear",
        shareable=True,
    ),
    Table(
        "intersections",
        f"{_SUBGROUP} class:text error n others_n rate others_rate {_GAP} sure_gap clear alone",
        shareable=True,
    ),
    Table("subgroup_overlaps", f"{_SUBGROUP} other_subgroup:text overlap"),
    Figure("performance", when=_has_predictions, shareable=True),
    Figure("classes", when=_has_predictions, shareable=True),
    Figure("curves", when=_has_scores, shareable=True),
    Figure("calibration", when=_has_scores, shareable=True),
    Figure("risk_calibration", when=_has_scores, shareable=True),
    CacheFile("sanity.json", when=_has_predictions),
    CacheFile("preprocessing.json", when=_can_try_preprocessing),
]

STAGE = Stage(
    name="performance",
    topic="Accuracy",
    question="good",
    first=True,
    takes_weights=True,
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    problems=_problems,
    outputs=_OUTPUTS,
    kinds=[PREPROCESSING, WEAK_CLASS, THRESHOLD, DISPARITY, WEAK_SUBGROUP, MISCALIBRATED],
    findings=findings,
    section=section,
    view=view,
    select=select,
    scripts=["calibration.js", "error_rates.js"],
)
