"""What the leakage stage writes, and how its findings are graded."""

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import CacheFile, Stage, Table
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.leakage.findings import findings
    from faultline.stages.leakage.report import section, select, view

REPAIR_DATA = "the data of its repair"  # in the column `other`. No dataset's name has a space
UNKNOWN_REPAIRS = "unknown_repairs.json"  # the model's repairs whose records were not found
NOTABLE_LEAK = 0.01  # as a share of the dataset


def grade_leakage(share: float, *, is_certain: bool, in_training: bool) -> Severity:
    """`is_certain` is false where only id numbers match, which two sites may both use."""
    return graded(
        high=is_certain and in_training and share >= 0.05,
        medium=share >= (NOTABLE_LEAK if is_certain else 0.05),
    )


LEAKAGE = FindingKind(name="leakage", question="good", priority=20, grade=grade_leakage)

STAGE = Stage(
    name="leakage",
    topic="Leakage",
    question="good",
    takes_weights=True,  # it counts the rows that are shared, and estimates nothing
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        Table("leakage", "dataset:text row other:text other_row shared similarity"),
        CacheFile(UNKNOWN_REPAIRS, shareable=True),
    ],
    scripts=["view.js"],
    kinds=[LEAKAGE],
    findings=findings,
    section=section,
    select=select,
    view=view,
)
