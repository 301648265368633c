from faultline.auditing.interventions.flips import COLUMNS
from faultline.auditing.stage import Figure, Handover, Stage, Table
from faultline.config.scope import Scope
from faultline.stages.shortcuts.config import Shortcuts

_FEATURE = "feature:text class:text"


def _needs(scope: Scope) -> str:
    return scope.lacks_to_call() or "a model of images, sounds or texts" * (scope.kind == "row")


STAGE = Stage(
    name="shortcuts",
    topic="Shortcuts, by experiment",
    question="why",
    settings=Shortcuts,
    needs=_needs,
    outputs=[
        Table(
            "shortcuts/features",
            f"{_FEATURE} association flip_rate verdict kind expected in_class elsewhere {COLUMNS}",
            shareable=True,
        ),
        Table("shortcuts/samples", f"{_FEATURE} row present change:text flipped sham_flipped"),
        Table("shortcuts/classes", "class:text predicted searched", shareable=True),
        Figure("shortcuts/flips"),  # it quotes the phrases of texts
        Figure("shortcuts/examples"),
        Handover("shortcuts/examples.json"),
        Handover("shortcuts/changed.npz"),
    ],
    scripts=["view.js"],
    preview="planning:preview",
    findings="findings:findings",
    section="section:section",
    view="view:view",
)
