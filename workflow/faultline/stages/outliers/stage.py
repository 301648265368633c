"""The outliers stage: its kind of finding and its tables."""

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.outliers.findings import findings
    from faultline.stages.outliers.report import section, select, view

FALSE_DISCOVERIES = 0.1  # the share of the named outliers that may be ordinary samples


def _needs(scope: Scope) -> str:
    if not (scope.audit.reference and scope.audit.candidates):
        return "`candidates`"
    return "embeddings or features" if scope.embedding == "scores" else ""


OUTLIERS = FindingKind(
    name="outliers", question="new", priority=125, by_cost=True, grade=grading.outliers
)

STAGE = Stage(
    name="outliers",
    topic="Outliers",
    question="new",
    first=True,
    needs=_needs,
    outputs=[
        Table("outliers", "dataset:text row score p_value outlier"),
        Table(
            "outlier_shares",
            f"candidate:text searched reference_share candidate_share {with_interval('excess')} "
            "p_value clear named labelled accuracy reference_accuracy",
            shareable=True,
        ),
    ],
    scripts=["view.js"],
    kinds=[OUTLIERS],
    findings=findings,
    section=section,
    select=select,
    view=view,
)
