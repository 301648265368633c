"""What the comparison of the training data's mix writes, and how its findings are graded."""

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.training_mix.report import findings, section


def grade_underrepresented(gap: float, sure_gap: float) -> Severity:
    """By how much less often the model is right on the group. Scarcity alone is no fault."""
    return graded(high=sure_gap >= 0.2, medium=gap >= 0.1 and sure_gap >= 0.05)


UNDERREPRESENTED = FindingKind(
    name="underrepresented",
    question="why",
    priority=55,
    grade=grade_underrepresented,
    explains=("weak_class", "weak_subgroup", "disparity"),
    within="subject",
)

STAGE = Stage(
    name="training_mix",
    topic="The training data's mix",
    question="why",
    first=True,
    needs=lambda scope: (
        "" if scope.training and scope.audit.reference in scope.scored else "`training`"
    ),
    outputs=[
        Table(
            "training_mix",
            "dataset:text class:text subgroup:text n share reference_share scarce accuracy "
            f"others_accuracy {with_interval('gap')}",
            shareable=True,
        )
    ],
    kinds=[UNDERREPRESENTED],
    findings=findings,
    section=section,
)
