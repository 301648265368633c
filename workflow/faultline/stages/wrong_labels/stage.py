"""The settings and outputs of the search for wrong labels, and how its findings are graded."""

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.config.section import Section
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.wrong_labels.findings import findings
    from faultline.stages.wrong_labels.plan import preview
    from faultline.stages.wrong_labels.report import section, select, view

NOTABLE_NOISE = 0.02  # the share of wrong labels that must be certain before it is a finding


class WrongLabels(Section):
    """With `{}`, lists the labels that are probably wrong, and estimates their share."""


def grade_label_noise(min_share: float, conflict_share: float) -> Severity:
    """From the share that is surely wrong, and the share whose exact copy has another label."""
    return graded(
        high=max(min_share, conflict_share) >= 0.08,
        medium=min_share >= NOTABLE_NOISE or conflict_share >= NOTABLE_NOISE,
    )


WRONG_LABELS = FindingKind(
    name="wrong_labels", question="why", priority=40, grade=grade_label_noise
)

STAGE = Stage(
    name="wrong_labels",
    topic="Wrong labels",
    question="why",
    settings=WrongLabels,
    needs=lambda scope: scope.lacks_labels(),
    outputs=[
        Table(
            "wrong_labels",
            "dataset:text row label:text suggested:text score source:text copy_of corrected:text "
            "format_version id:text identity:text applied:text",
        ),
        Table(
            "label_noise",
            f"dataset:text target:text n {with_interval('share')} decided copies severity accuracy "
            "true_accuracy commonest_label:text commonest_class:text",
            shareable=True,
        ),
        Table(
            "label_disagreement",
            f"dataset:text target:text rank {with_interval('disagreement')}",
            shareable=True,
        ),
        Figure("label_disagreement", shareable=True),
    ],
    scripts=["view.js"],
    kinds=[WRONG_LABELS],
    preview=preview,
    findings=findings,
    section=section,
    select=select,
    view=view,
)
