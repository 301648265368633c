from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.deferred import deferred_imports
from faultline.stages.wrong_labels.config import WrongLabels

with deferred_imports():
    from faultline.stages.wrong_labels.findings import findings
    from faultline.stages.wrong_labels.planning import preview
    from faultline.stages.wrong_labels.section import section
    from faultline.stages.wrong_labels.view import view


WRONG_LABELS = FindingKind(
    name="wrong_labels", question="why", priority=40, grade=grading.wrong_labels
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
    view=view,
)
