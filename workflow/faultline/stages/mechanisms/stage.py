"""The mechanisms stage: what it needs, what it writes, and how its findings are graded."""

from collections.abc import Iterator

from faultline.auditing.findings import Effect, Severity
from faultline.auditing.interventions.flips import FLIP_COLUMNS
from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.mechanisms.config import Mechanisms

with deferred_imports():
    from faultline.stages.mechanisms.findings import findings
    from faultline.stages.mechanisms.plan import preview
    from faultline.stages.mechanisms.report import section, select, view


def grade_model_labelled_mechanism(*, is_shown_used: bool) -> Severity:
    """The vision-language model may misname a thing, or not know it for a part of the object."""
    return "medium" if is_shown_used else "low"


def grade_unexpected_mechanism(typicality: Effect, *, is_untested_attribute: bool) -> Severity:
    is_strong = typicality.value >= 0.3 and typicality.low >= 0.2
    return "high" if is_strong and not is_untested_attribute else "medium"


def grade_saliency_outside(excess: Effect) -> Severity:
    return "medium" if excess.low >= 0.05 else "low"


def _needs(scope: Scope) -> str:
    """With no reference, the stage works on imported annotations, and needs nothing."""
    if scope.has(Mechanisms) and not scope.audit.reference:
        return ""
    return scope.lacks_to_call(images_only=True)


def _problems(scope: Scope) -> Iterator[str]:
    settings = scope.settings(Mechanisms)
    reference = scope.audit.reference
    if scope.config.is_in_results(settings.answers):
        yield (
            "mechanisms.answers: lies inside `results`, where a clean-up would delete people's "
            "work. Move one of them."
        )
    if settings.simulated and not settings.budget:
        yield "mechanisms.simulated: needs a `budget` to spend."
    if not reference:
        for key in ("simulated", "attribute"):
            if getattr(settings, key):
                yield f"mechanisms.{key}: needs a `reference`. Add one."
    elif settings.goal in ("errors", "confusion") and (
        unlabelled := scope.missing_labels_message()
    ):
        yield f"mechanisms.goal: `{settings.goal}` {unlabelled}"
    elif settings.attribute and settings.attribute not in scope.reference.columns.subgroups:
        yield f"mechanisms.attribute: add it to datasets.{reference}.columns.subgroups."


def _has_model(scope: Scope) -> bool:
    return bool(scope.audit.model)


_SCORES = (
    f"images both prevalence support confidence {with_interval('coverage')} lift "
    f"{with_interval('typicality')} p_value"
)
_IMAGE = "image:text row"
_TASK = "operation item:text"
_CLASSES = "true_class:text predicted_class:text"
_SHAREABLE = ("comparison", "contrasts", "tree", "rules")
# The tables that rest on people's answers.
STUDY_TABLES = {
    "comparison": "class:text mechanism:text verdict expected:text waiting_for:text note:text "
    f"{_SCORES} examples:text experiment:text {FLIP_COLUMNS}",
    "typicality": f"class:text concept:text {_SCORES} q_value learned",
    "rules": f"class:text mechanism:text {_SCORES}",
    "contrasts": f"among:text group:text concept:text {_SCORES} q_value learned ruled_out",
    "tree": f"rule:text class:text images confidence {with_interval('agreement')} baseline",
    "implicit_errors": f"{_IMAGE} class:text mechanism:text also_expected",
    "concepts": f"{_IMAGE} {_CLASSES} concept:text",
    "terms": "raw:text term:text mentions within:text",
    "waiting": f"{_TASK} answers",
    "ledger": f"time source:text worker:text {_TASK} answer:text confidence gold used price spent",
    "status": "goal decided annotated model_labelled budget spent",
}


STAGE = Stage(
    name="mechanisms",
    topic="Shortcuts that people can name",
    question="why",
    settings=Mechanisms,
    needs=_needs,
    problems=_problems,
    outputs=[
        *(
            Table(f"mechanisms/{name}", f"{columns} simulated", shareable=name in _SHAREABLE)
            for name, columns in STUDY_TABLES.items()
        ),
        Table("mechanisms/plan", f"{_TASK} wave answers price cost", shareable=True),
        Table(
            "mechanisms/saliency",
            f"{_IMAGE} {_CLASSES} method flat deletion random_deletion",
            when=_has_model,
        ),
        Table(
            "mechanisms/outside",
            f"{_IMAGE} predicted_class:text saliency_outside area_outside",
            when=_has_model,
        ),
        Table(
            "mechanisms/proposals",
            f"class:text concept:text {_SCORES} q_value",
            when=_has_model,
            shareable=True,
        ),
        Table("mechanisms/patches", f"concept:text {_IMAGE} x y", when=_has_model),
        Figure("mechanisms/comparison", shareable=True),
        Figure("mechanisms/saliency", when=_has_model),
        Figure("mechanisms/proposals", when=_has_model),
        Figure("mechanisms/implicit_errors", when=_has_model),
        CacheFile("mechanisms/pictures.npy", when=_has_model),
        CacheFile("mechanisms/maps.npy", when=_has_model),
    ],
    scripts=["views/scores.js", "views/concepts.js", "views/query.js", "views/knowledge.js"],
    preview=preview,
    findings=findings,
    section=section,
    select=select,
    view=view,
)
