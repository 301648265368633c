"""The stage that holds a model to the failures of an earlier one."""

from collections.abc import Iterator
from pathlib import Path

from faultline.auditing.stage import Stage, Table
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.test_sets.plan import preview
    from faultline.stages.test_sets.report import findings, section


def _problems(scope: Scope) -> Iterator[str]:
    names = [Path(folder).name for folder in scope.audit.test_sets]
    if names and not scope.scored:
        yield "test_sets: needs a model's predictions. Add `model`, or remove `test_sets`."
    if len(set(names)) < len(names):
        yield "test_sets: two of the folders have one name. Rename one."


STAGE = Stage(
    name="test_sets",
    topic="Earlier failures",
    question="good",
    takes_weights=True,  # it counts cases, and estimates nothing
    needs=lambda scope: "" if scope.audit.test_sets else "`test_sets`",
    problems=_problems,
    outputs=[
        Table("test_sets", "test_set:text n passed at_least verdict", shareable=True),
        Table("test_cases", "test_set:text row expect class:text predicted:text passed"),
    ],
    preview=preview,
    findings=findings,
    section=section,
)
