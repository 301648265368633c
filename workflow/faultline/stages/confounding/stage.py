"""What the search for confounders writes, and how its findings are graded."""

from faultline.auditing.findings import FindingKind
from faultline.auditing.grading import graded
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.confounding.findings import findings
    from faultline.stages.confounding.report import section

ALL_DATASETS = "all datasets"  # in the column `dataset`. No dataset's name has a space


def _has_attributes(scope: Scope) -> bool:
    datasets = [scope.config.datasets[name] for name in scope.labelled]
    return len(datasets) > 1 or any(dataset.columns.subgroups for dataset in datasets)


CONFOUNDED = FindingKind(
    name="confounded",
    question="good",
    priority=25,
    grade=graded,
    explains=("weak_subgroup", "disparity"),
    within="subject",
)

STAGE = Stage(
    name="confounding",
    topic="Confounding",
    question="good",
    first=True,
    needs=lambda scope: scope.lacks_labels(),
    outputs=[
        Table(
            "confounders",
            "dataset:text column:text class:text "
            f"{with_interval('alone_auc', 'pooled_auc', 'within_auc', 'loss')} "
            "comparable nested verdict severity",
            when=_has_attributes,
            shareable=True,
        ),
        Table(
            "feature_reliance",
            f"dataset:text column:text class:text {with_interval('alone_auc')} explains_scores "
            f"model_auc permuted_auc {with_interval('changed')} pattern severity",
            when=lambda scope: scope.features,
            shareable=True,
        ),
    ],
    kinds=[CONFOUNDED],
    findings=findings,
    section=section,
    scripts=["strata.js"],
)
