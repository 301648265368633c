"""The files that an audit's stages declare."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from faultline.auditing.findings import Question
from faultline.auditing.plan import Plan
from faultline.auditing.stage import CacheFile, Figure, Output, Sheet, Stage, Table
from faultline.config.scope import Scope
from faultline.layout import Layout
from faultline.stages import all_stages

STAGES = all_stages()
_SKIPPED = Table("skipped", "dataset:text row source:text reason:text")
_OUTPUTS = [_SKIPPED, *(output for stage in STAGES for output in stage.outputs)]
TABLES = {output.name: output for output in _OUTPUTS if isinstance(output, Table)}


@dataclass(frozen=True)
class TableDeclaration:
    """The fields of a `TableFile`, without its import of pandas."""

    path: str
    name: str
    columns: str


def table_declaration(plan: Plan, path: str) -> TableDeclaration | None:
    """None unless the path is that of a declared table."""
    audit, _, file = path.removeprefix(f"{plan.layout.results}/").partition("/")
    table = TABLES.get(file.removesuffix(".csv")) if file.endswith(".csv") else None
    if table and audit in plan.config.audits:
        return TableDeclaration(path, table.name, table.columns)
    return None


def _paths(scope: Scope, output: Output) -> list[str]:
    layout = Layout(scope.config.results)
    stem = f"{layout.results}/{scope.name}/{output.name}"
    if isinstance(output, CacheFile):
        return [f"{layout.work(scope.name)}/{output.name}"]
    if isinstance(output, Sheet):
        return [f"{stem}/{candidate}.csv" for candidate in scope.scored_candidates]
    if isinstance(output, Figure):
        return [f"{stem}.png", f"{stem}.pdf"]
    return [f"{stem}.csv"]


def output_paths(
    scope: Scope, *kinds: type[Output], stages: Iterable[Stage] = tuple(STAGES)
) -> list[str]:
    """Of the outputs of these kinds that the stages make for an audit."""
    outputs = [_SKIPPED, *(output for stage in stages for output in stage.outputs_for(scope))]
    chosen = [output for output in outputs if isinstance(output, kinds)]
    return [path for output in chosen for path in _paths(scope, output)]


def first_stages(scope: Scope) -> list[Stage]:
    """The cheap stages, whose findings the terminal shows while the others run."""
    # A stage that revises others' findings must be among them, or those would change later.
    return [stage for stage in STAGES if (stage.first or stage.revise) and stage.runs(scope)]


def remove_leftovers(scope: Scope) -> None:
    """What a stage that is on no longer makes. One that is turned off keeps its files."""
    for stage in STAGES:
        if not stage.is_chosen(scope):
            continue
        wanted = stage.outputs_for(scope)
        leftovers = [output for output in stage.outputs if output not in wanted]
        for output in leftovers:
            for path in _paths(scope, output):
                Path(path).unlink(missing_ok=True)


def omitted_stages(scope: Scope) -> Iterator[tuple[Question, str]]:
    """A line of "Not checked" for each stage whose key the audit lacks."""
    for stage in STAGES:
        if stage.is_chosen(scope):
            continue
        if stage.is_off_for_weights(scope):
            advice = "this is not run, since it cannot allow for `columns.weight`"
        elif lacking := stage.needs(scope):
            advice = f"this needs {lacking}"
        else:
            advice = f"add `{stage.name}: {{}}` to the audit{stage.also_add(scope)}"
        yield stage.question, f"{stage.topic}: {advice}."
