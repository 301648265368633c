"""The files that an audit's stages declare."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Figure, Handover, Output, Question, Sheet, Stage, Table
from faultline.config.scope import Scope
from faultline.layout import Layout
from faultline.stages import all_stages

STAGES = all_stages()
_SKIPPED = Table("skipped", "dataset:text row source:text reason:text")
TABLES = {
    one.name: one
    for one in (_SKIPPED, *(one for stage in STAGES for one in stage.outputs))
    if isinstance(one, Table)
}


def declared(plan: Plan, path: str) -> dict[str, str] | None:
    """As a TableFile, if the path is that of a declared table."""
    audit, _, file = path.removeprefix(f"{plan.layout.results}/").partition("/")
    table = TABLES.get(file.removesuffix(".csv")) if file.endswith(".csv") else None
    if table and audit in plan.config.audits:
        return {"path": path, "name": table.name, "columns": table.columns}
    return None


def _paths(scope: Scope, outputs: Iterable[Output]) -> Iterator[str]:
    layout = Layout(scope.config.results)
    for one in outputs:
        if isinstance(one, Handover):
            yield f"{layout.work(scope.name)}/{one.name}"
        elif isinstance(one, Sheet):
            folder = f"{layout.results}/{scope.name}/{one.name}"
            yield from (f"{folder}/{name}.csv" for name in scope.scored_candidates)
        else:
            suffixes = ("png", "pdf") if isinstance(one, Figure) else ("csv",)
            yield from (f"{layout.results}/{scope.name}/{one.name}.{end}" for end in suffixes)


def _made_by(stages: Iterable[Stage], scope: Scope, *kinds: type[Output]) -> list[str]:
    outputs = [_SKIPPED, *(one for stage in stages for one in stage.made(scope))]
    return list(_paths(scope, (one for one in outputs if isinstance(one, kinds))))


def made(scope: Scope, *kinds: type[Output], fixes: bool = True) -> list[str]:
    """Without `fixes`, only what the findings are made from."""
    return _made_by((stage for stage in STAGES if fixes or stage.question != "fix"), scope, *kinds)


def first_results(plan: Plan, audit: str) -> tuple[set[str], dict[str, Any]]:
    """The files of the stages that come first, and the same as the fields of `FirstResults`."""
    scope = Scope(plan.config, audit)
    # A stage that revises others' findings must be heard, or they would change later.
    stages = [one for one in STAGES if (one.first or one.revise) and one.runs(scope)]
    tables, files = (_made_by(stages, scope, kind) for kind in (Table, Handover))
    provenance = f"{plan.layout.results}/{audit}/provenance.json"
    return {provenance, *tables, *files}, {
        "running": [one.name for one in stages],
        "provenance": provenance,
        "cache": plan.layout.work(audit),
        "tables": [declared(plan, path) for path in tables],
        "files": files,
    }


def remove_leftovers(scope: Scope) -> None:
    """What a stage that is on no longer makes. One that is turned off keeps its files."""
    for stage in (stage for stage in STAGES if stage.is_chosen(scope)):
        for path in _paths(scope, (one for one in stage.outputs if one not in stage.made(scope))):
            Path(path).unlink(missing_ok=True)


def omitted(scope: Scope) -> Iterator[tuple[Question, str]]:
    """A line of "Not checked" for each stage whose key the audit lacks."""
    for stage in (stage for stage in STAGES if not stage.is_chosen(scope)):
        if lacking := stage.needs(scope):
            yield stage.question, f"{stage.topic}: this needs {lacking}."
        else:
            yield (
                stage.question,
                f"{stage.topic}: add `{stage.name}: {{}}` to the audit{stage.also_add(scope)}.",
            )
