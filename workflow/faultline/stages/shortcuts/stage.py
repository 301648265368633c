"""The settings and outputs of the experiments on shortcuts, and how their findings are graded."""

from collections.abc import Iterator

from pydantic import Field

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.interventions.flips import FLIP_COLUMNS
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.config.scope import Scope
from faultline.config.section import OneOrMore, Section, Text
from faultline.data.kinds import IMAGES, ROWS
from faultline.deferred import deferred_imports
from faultline.models.hub import DINO_REPOSITORY, WEIGHTS_FILE, source_problem

with deferred_imports():
    from faultline.stages.shortcuts.findings import findings
    from faultline.stages.shortcuts.plan import preview
    from faultline.stages.shortcuts.report import edited_cases, section, select, view

_FEATURE = "feature:text class:text"


class Shortcuts(Section):
    """Finds features of the reference that go with a class, and tests whether the model uses
    them."""

    path_keys = ("objects",)

    calls: int = Field(default=3000, ge=160, le=1_000_000)
    """The most model calls. A feature takes 160 to 400 for each class that it goes with."""
    expected: dict[Text, OneOrMore[Text]] = {}
    """Per class, the features that it may rest on, as in `{ripe: [red], sport: [goal]}`. Give a
    word, a colour, or a `kind` from features.csv. Those in `mechanisms.expected` count too."""
    objects: str | None = Field(default=None, min_length=1)
    """Where the reference has no `mask` or `box`, this model finds each image's object, so that its
    background can be swapped: `hf://facebook/dinov2-small`, or a folder with its files."""


def _needs(scope: Scope) -> str:
    if lacking := scope.lacks_to_call():
        return lacking
    return "a model of images, sounds or texts" if scope.input_kind is ROWS else ""


def _problems(scope: Scope) -> Iterator[str]:
    source = scope.settings(Shortcuts).objects
    if source and scope.input_kind is not IMAGES:
        yield "shortcuts.objects: needs a model of images. Remove it."
    elif source and (problem := source_problem(source, DINO_REPOSITORY, [WEIGHTS_FILE])):
        yield f"shortcuts.objects: {problem}"


def grade_shortcut(min_removed: float, min_added: float, *, is_used: bool) -> Severity:
    """From the lower bounds of the flips beyond a sham's, on removing and on adding the feature."""
    return graded(high=is_used and (min_removed >= 0.1 or min_added >= 0.3), medium=is_used)


SHORTCUT = FindingKind(name="shortcut", question="why", priority=50, grade=grade_shortcut)

STAGE = Stage(
    name="shortcuts",
    topic="Shortcuts, by experiment",
    question="why",
    settings=Shortcuts,
    needs=_needs,
    problems=_problems,
    outputs=[
        Table(
            "shortcuts/features",
            f"{_FEATURE} association flip_rate verdict kind expected in_class elsewhere "
            f"{FLIP_COLUMNS}",
            shareable=True,
        ),
        Table("shortcuts/samples", f"{_FEATURE} row present change:text flipped sham_flipped"),
        Table("shortcuts/classes", "class:text predicted searched", shareable=True),
        Figure("shortcuts/flips"),  # it quotes the phrases of texts
        Figure("shortcuts/examples"),
        CacheFile("shortcuts/examples.json"),
        CacheFile("shortcuts/changed.npz"),
        CacheFile("shortcuts/failures.json"),
    ],
    scripts=["view.js"],
    kinds=[SHORTCUT],
    preview=preview,
    findings=findings,
    section=section,
    select=select,
    edited_cases=edited_cases,
    view=view,
)
