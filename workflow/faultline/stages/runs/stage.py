"""The runs stage: what it refuses in a config, and its tables."""

from collections.abc import Iterator

from faultline.auditing.stage import Stage, Table
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.runs.report import section


def _problems(scope: Scope) -> Iterator[str]:
    runs = scope.audit.runs
    if not runs:
        return
    if not scope.labelled:
        yield f"runs: needs {scope.lacks_labels()}. Add that, or remove `runs`."
        return
    if runs.models == [scope.audit.model]:
        yield "runs: names only the audited model. List its other runs."
    for name in runs.models:
        for problem in scope.substitute_problems(name):
            yield f"runs: for {name!r}, {problem}"
    for dataset in scope.labelled:
        if runs.by and runs.by not in scope.config.datasets[dataset].columns.subgroups:
            yield f"runs.by: add {runs.by!r} to datasets.{dataset}.columns.subgroups."


_MEASURE = "dataset:text subgroup:text class:text metric unit"

STAGE = Stage(
    name="runs",
    topic="Several runs",
    question="good",
    first=True,
    takes_weights=True,
    needs=lambda scope: "" if scope.audit.runs else "`runs`",
    problems=_problems,
    outputs=[
        Table("runs", f"{_MEASURE} run:text value"),
        Table("spread", f"{_MEASURE} runs mean sd lowest highest audited", shareable=True),
        Table("run_agreement", "dataset:text n disputed", shareable=True),
    ],
    section=section,
)
