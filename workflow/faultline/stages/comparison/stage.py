from collections.abc import Iterator

from faultline.auditing.stage import Stage, Table, with_interval
from faultline.config.scope import Scope


def _problems(scope: Scope) -> Iterator[str]:
    audit, config = scope.audit, scope.config
    if not (rival := audit.rival):
        return
    key, other = "compare" if audit.compare else "report.compare", config.models[rival]
    if audit.report.compare not in (None, rival):
        yield "compare: `report.compare` names another model. Remove that."
    elif not scope.scored:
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


STAGE = Stage(
    name="comparison",
    topic="Comparison with another model",
    question="good",
    first=True,
    needs=lambda scope: "" if scope.audit.rival else "`compare`",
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
    findings="findings:findings",
    section="section:section",
)
