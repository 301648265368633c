"""The settings and outputs of the search for weak slices, and how its findings are graded."""

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.config.section import Section
from faultline.deferred import deferred_imports
from faultline.stats.intervals import Estimate

with deferred_imports():
    from faultline.stages.slices.findings import findings
    from faultline.stages.slices.report import section, select, view

NO_TRAIT = "no leading trait"  # ends the lasting name of such a slice
MIN_GAP = 0.1  # in accuracy, between a slice and the rest of its classes


class Slices(Section):
    """With `{}`, searches each labelled dataset for groups of samples on which the model does
    worse."""


def grade_slice(gap: Estimate, share_of_errors: float) -> Severity:
    """Every large dataset has a tiny corner where all goes wrong, so its weight counts too."""
    return graded(
        high=gap.value >= 0.3 and gap.low >= 0.2 and share_of_errors >= 0.2,
        medium=gap.value >= 0.15 and gap.low >= 0.05 and share_of_errors >= 0.05,
    )


WEAK_SLICE = FindingKind(
    name="weak_slice", question="where", priority=120, by_cost=True, grade=grade_slice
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
            "cause:text cause_name:text anonymous_description:text lasting_name:text",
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
    select=select,
    view=view,
)
