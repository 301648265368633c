from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.interventions.flips import FLIP_COLUMNS
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.shortcuts.config import Shortcuts

with deferred_imports():
    from faultline.stages.shortcuts.findings import findings
    from faultline.stages.shortcuts.planning import preview
    from faultline.stages.shortcuts.section import section
    from faultline.stages.shortcuts.view import view


_FEATURE = "feature:text class:text"


def _needs(scope: Scope) -> str:
    return scope.lacks_to_call() or "a model of images, sounds or texts" * (scope.kind == "row")


SHORTCUT = FindingKind(name="shortcut", question="why", priority=50, grade=grading.used_feature)

STAGE = Stage(
    name="shortcuts",
    topic="Shortcuts, by experiment",
    question="why",
    settings=Shortcuts,
    needs=_needs,
    outputs=[
        Table(
            "shortcuts/features",
            f"{_FEATURE} association flip_rate verdict kind expected in_class elsewhere {FLIP_COLUMNS}",
            shareable=True,
        ),
        Table("shortcuts/samples", f"{_FEATURE} row present change:text flipped sham_flipped"),
        Table("shortcuts/classes", "class:text predicted searched", shareable=True),
        Figure("shortcuts/flips"),  # it quotes the phrases of texts
        Figure("shortcuts/examples"),
        CacheFile("shortcuts/examples.json"),
        CacheFile("shortcuts/changed.npz"),
    ],
    scripts=["view.js"],
    kinds=[SHORTCUT],
    preview=preview,
    findings=findings,
    section=section,
    view=view,
)
