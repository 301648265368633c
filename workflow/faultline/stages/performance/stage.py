from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.performance.findings import findings
    from faultline.stages.performance.section import section


def _scored(scope: Scope) -> list[str]:
    return scope.scored


def _has_own_preprocessing(scope: Scope) -> bool:
    """The workflow's own models are fitted on their preprocessing, so only others' is tried."""
    return bool(
        not scope.lacks_to_call() and not scope.model.train and scope.reference.columns.label
    )


_WHERE = "dataset:text subgroup:text"
_OVERALL = with_interval("accuracy", "balanced_accuracy", "auc")
_BY_CLASS = with_interval("recall", "specificity", "precision", "npv", "auc", "average_precision")
_GAP = f"{with_interval('gap')} p_value"
_MEASURED = {
    "performance": f"{_WHERE} n unlabelled {_OVERALL}",
    "classes": f"{_WHERE} class:text n found predicted labelled {_BY_CLASS}",
    "weak_classes": f"dataset:text class:text measure n found {with_interval('recall', 'auc')} "
    "threshold sensitivity specificity p_value clear",
    "thresholds": "class:text threshold",
    "curves": "dataset:text class:text threshold recall specificity precision",
    "calibration": f"dataset:text bin_from bin_to n confidence {with_interval('observed')}",
    "calibration_error": f"dataset:text n confidence accuracy {with_interval('error')} "
    "expected_error temperature error_at_own_mix_low p_value clear",
}

PREPROCESSING = FindingKind(
    name="preprocessing",
    question="good",
    priority=10,
    grade=lambda: grading.WRONG_WIRING,
    explains=("weak_class", "requirement", "preferred_class", "regression"),
)
WEAK_CLASS = FindingKind(name="weak_class", question="where", priority=80, grade=grading.weak_class)
THRESHOLD = FindingKind(
    name="threshold",
    question="good",
    priority=90,
    grade=lambda: grading.POOR_THRESHOLD,
    explains=("weak_class",),
)
WEAK_SUBGROUP = FindingKind(
    name="weak_subgroup", question="where", priority=110, grade=grading.weak_subgroup
)
MISCALIBRATED = FindingKind(
    name="miscalibrated", question="good", priority=130, grade=grading.miscalibrated
)

STAGE = Stage(
    name="performance",
    topic="Accuracy",
    question="good",
    first=True,
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        *(Table(name, own, when=_scored, shareable=True) for name, own in _MEASURED.items()),
        Table(
            "predictions",
            "dataset:text row source:text label:text predicted:text confidence id:text "
            "subgroup_*:text p_* compare_predicted*:text compare_*",
            when=_scored,
        ),
        Table(
            "gaps",
            f"{_WHERE} n accuracy others_accuracy {_GAP} mix_class:text share others_share "
            "precision others_precision verdict most_harm",
        ),
        Table(
            "class_gaps",
            f"{_WHERE} class:text measure n others_n value others_value {_GAP} clear sure_gap",
        ),
        *(Figure(name, when=_scored, shareable=True) for name in ("performance", "classes")),
        *(
            Figure(name, when=lambda scope: scope.has_scores, shareable=True)
            for name in ("curves", "calibration")
        ),
        CacheFile("sanity.json", when=_scored),
        CacheFile("preprocessing.json", when=_has_own_preprocessing),
    ],
    kinds=[PREPROCESSING, WEAK_CLASS, THRESHOLD, WEAK_SUBGROUP, MISCALIBRATED],
    findings=findings,
    section=section,
)
