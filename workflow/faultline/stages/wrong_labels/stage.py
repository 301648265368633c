from faultline.auditing.stage import Figure, Stage, Table, with_interval
from faultline.stages.wrong_labels.config import WrongLabels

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
    preview="planning:preview",
    findings="findings:findings",
    section="section:section",
    view="view:view",
)
