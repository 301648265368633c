"""The comparison stage: what it refuses in a config, its kind of finding and its tables."""

from collections.abc import Iterator

from faultline.auditing.findings import Effect, FindingKind, Severity
from faultline.auditing.grading import graded
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.comparison.findings import findings
    from faultline.stages.comparison.report import section, view


def _problems(scope: Scope) -> Iterator[str]:
    name = scope.audit.compared_model
    if not name:
        return
    if not scope.scored:
        yield "compare: needs a model's predictions. Add `model`, or remove `compare`."
        return
    for problem in scope.substitute_problems(name):
        yield f"compare: {problem}"


def grade_regression(loss: Effect, margin: float) -> Severity:
    return graded(loss.value >= max(0.1, margin) and loss.low >= 0.05, loss.value >= margin)


REGRESSION = FindingKind(name="regression", question="good", priority=65, grade=grade_regression)

STAGE = Stage(
    name="comparison",
    topic="Comparison with another model",
    question="good",
    first=True,
    takes_weights=True,
    needs=lambda scope: "" if scope.audit.compared_model else "`compare`",
    problems=_problems,
    outputs=[
        Table(
            "comparison",
            "dataset:text subgroup:text class:text metric measure n value compare_value "
            f"{with_interval('difference')} p_value verdict",
            shareable=True,
        ),
        Table(
            "comparison_samples",
            "dataset:text row source:text label:text predicted:text compare_predicted:text change",
        ),
    ],
    kinds=[REGRESSION],
    findings=findings,
    section=section,
    view=view,
)
