from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.deferred import deferred_imports
from faultline.stages.slices.config import Slices

with deferred_imports():
    from faultline.stages.slices.findings import findings
    from faultline.stages.slices.section import section
    from faultline.stages.slices.view import view


WEAK_SLICE = FindingKind(
    name="weak_slice", question="where", priority=120, grade=grading.weak_slice
)

STAGE = Stage(
    name="slices",
    topic="Weak groups of samples that no subgroup names",
    settings=Slices,
    needs=lambda scope: scope.lacks_labels(),
    outputs=[
        Table(
            "slices/slices",
            "slice dataset:text n accuracy description:text class:text others_accuracy "
            f"share_of_errors confidence held_out {with_interval('gap')} p_value severity "
            "cause:text cause_name:text anonymous_description:text",
            shareable=True,
        ),
        Table("slices/members", "slice dataset:text row right similar_row"),
        Table(
            "slices/growth",
            f"slice candidate:text reference_share share {with_interval('change')} grown",
            shareable=True,
        ),
        Table("slices/searched", "dataset:text labelled errors searched_errors", shareable=True),
        Figure("slices/slices"),  # it quotes the descriptions
    ],
    scripts=["view.js"],
    kinds=[WEAK_SLICE],
    findings=findings,
    section=section,
    view=view,
)
