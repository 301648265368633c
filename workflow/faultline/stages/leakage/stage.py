from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import CacheFile, Stage, Table
from faultline.deferred import deferred_imports
from faultline.stages.leakage import UNKNOWN_REPAIRS

with deferred_imports():
    from faultline.stages.leakage.findings import findings
    from faultline.stages.leakage.section import section
    from faultline.stages.leakage.view import view


LEAKAGE = FindingKind(name="leakage", question="good", priority=20, grade=grading.leakage)

STAGE = Stage(
    name="leakage",
    topic="Leakage",
    question="good",
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        Table("leakage", "dataset:text row other:text other_row shared similarity"),
        CacheFile(UNKNOWN_REPAIRS, shareable=True),
    ],
    scripts=["view.js"],
    kinds=[LEAKAGE],
    findings=findings,
    section=section,
    view=view,
)
