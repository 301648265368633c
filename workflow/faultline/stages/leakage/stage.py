from faultline.auditing.stage import Handover, Stage, Table
from faultline.stages.leakage import UNKNOWN_REPAIRS

STAGE = Stage(
    name="leakage",
    topic="Leakage",
    question="good",
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        Table("leakage", "dataset:text row other:text other_row shared similarity"),
        Handover(UNKNOWN_REPAIRS, shareable=True),
    ],
    scripts=["view.js"],
    findings="findings:findings",
    section="section:section",
    view="view:view",
)
