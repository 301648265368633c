from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.errors import suggestion

with deferred_imports():
    from faultline.stages.requirements.findings import findings
    from faultline.stages.requirements.planning import preview
    from faultline.stages.requirements.section import section


def _problems(scope: Scope) -> Iterator[str]:
    if scope.audit.require and not scope.scored:
        yield "require: needs a model's predictions. Add `model`, or remove `require`."
        return
    for place, one in enumerate(scope.audit.require):
        if one.metric in ("auc", "average_precision") and not scope.has_scores:
            yield f"require.{place}: `{one.metric}` needs scores. Set `predictions.scores`."
        for name in one.datasets or scope.scored:
            if name not in scope.scored:
                yield (
                    f"require.{place}.datasets: the model is not audited on {name!r}. "
                    f"{suggestion(name, scope.scored)}"
                )
                continue
            for lacking in (
                own for own in one.by if own not in scope.config.datasets[name].columns.subgroups
            ):
                yield (
                    f"require.{place}.by: add {lacking!r} to datasets.{name}.columns.subgroups, "
                    "or set `datasets` to others."
                )


REQUIREMENT = FindingKind(
    name="requirement", question="good", priority=30, grade=grading.requirement
)

STAGE = Stage(
    name="requirements",
    topic="Requirements",
    question="good",
    first=True,
    needs=lambda scope: "" if scope.audit.require else "`require`",
    problems=_problems,
    outputs=[
        Table(
            "requirements",
            "requirement metric class:text dataset:text subgroup:text at_least at_most n "
            f"{with_interval('value')} verdict more_labels",
            shareable=True,
        )
    ],
    kinds=[REQUIREMENT],
    preview=preview,
    findings=findings,
    section=section,
)
