from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import FindingKind
from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports

with deferred_imports():
    from faultline.stages.comparison.findings import findings
    from faultline.stages.comparison.section import section


def _problems(scope: Scope) -> Iterator[str]:
    audit, config = scope.audit, scope.config
    if not (rival := audit.compared_model):
        return
    key = "compare"
    other = config.models[rival]
    if not scope.scored:
        yield f"{key}: needs a model's predictions. Add `model`, or remove `{key}`."
    elif (other.classes, bool(other.multi_label)) != (
        scope.model.classes,
        bool(scope.model.multi_label),
    ):
        yield (
            f"{key}: both models must have the same `classes`, in one order, and the same "
            "`multi_label`."
        )
    elif not other.predictions and scope.kind not in ("", other.kind):
        yield f"{key}: both models must read the same kind of input."
    elif not other.predictions and any(config.datasets[name].embeddings for name in scope.scored):
        yield f"{key}: {rival!r} needs samples, and not stored embeddings."
    else:
        yield from (
            f"{key}: {one}" for name in scope.scored if (one := config.mismatch(rival, name))
        )


REGRESSION = FindingKind(name="regression", question="good", priority=100, grade=grading.regression)

STAGE = Stage(
    name="comparison",
    topic="Comparison with another model",
    question="good",
    first=True,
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
)
