"""The settings and outputs of the probes, and how their findings are graded."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from faultline.auditing.findings import FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import CacheFile, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.config.section import Distinct, Section, Text
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.probes.findings import findings
    from faultline.stages.probes.plan import preview
    from faultline.stages.probes.report import edited_cases, section, view

MIN_WRITING_SIDE = 64  # pixels, below which nothing legible fits on an image
Builtin = Literal["writing", "names", "countries", "groups", "negation", "protected"]


class Probes(Section):
    """Edits samples in ways whose right effect is known, each beside a sham edit. See
    docs/reference/edits.md."""

    path_keys = ("files",)
    dataset_keys = ("pairs",)

    builtin: Distinct[Builtin] | None = None
    """Of `writing` for images; `names`, `countries`, `groups` and `negation` for texts; and
    `protected` for tables. Inferred: those that suit the model."""
    files: Distinct[str] = []
    """YAML files with your own probes."""
    pairs: Text | None = None
    """A dataset in which each id has a sample, and then an edited version of it."""
    calls: int = Field(default=3000, ge=100, le=1_000_000)
    """The most model calls, which the probes share."""


def _needs(scope: Scope) -> str:
    """Pairs need only predictions."""
    if scope.logged and scope.one_task and scope.settings(Probes).pairs:
        return ""
    return scope.lacks_to_call()


def _problems(scope: Scope) -> Iterator[str]:
    settings = scope.settings(Probes)
    if scope.logged and (settings.builtin or settings.files):
        yield "probes: only `pairs` works without a model file. Remove `builtin` and `files`."
    if settings.pairs not in scope.config.datasets:
        return
    if not scope.config.datasets[settings.pairs].columns.id:
        yield f"probes.pairs: set datasets.{settings.pairs}.columns.id to what names each pair."
    if mismatch := scope.mismatch_message(settings.pairs):
        yield f"probes.pairs: {mismatch}"


def grade_behaviour(sure_excess: float, *, is_users: bool) -> Severity:
    """Of a probe that failed. Only the owner knows that a built-in one matters for their use."""
    return graded(high=is_users and sure_excess >= 0.2, medium=True)


BEHAVIOUR = FindingKind(name="behaviour", question="where", priority=135, grade=grade_behaviour)

STAGE = Stage(
    name="probes",
    topic="Behaviour under edits whose right effect is known",
    settings=Probes,
    needs=_needs,
    problems=_problems,
    outputs=[
        Table(
            "probes/results",
            f"probe:text n failure_rate sham_rate verdict {with_interval('excess')} expect "
            "class:text change:text family:text builtin towards:text towards_share pulled "
            "sham_pulled rank_before rank_after strongest:text weakest:text",
            shareable=True,
        ),
        Table(
            "probes/cases",
            "probe:text row original:text edited:text predicted:text edited_predicted:text "
            "failed sham_failed",
        ),
        CacheFile("probes/examples.json"),
        CacheFile("probes/failures.json"),
    ],
    kinds=[BEHAVIOUR],
    preview=preview,
    findings=findings,
    section=section,
    view=view,
    edited_cases=edited_cases,
    scripts=["view.js"],
)
