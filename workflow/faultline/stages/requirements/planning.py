"""Each requirement with the classes that it is about."""

from faultline.auditing.blocks import counted
from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.config.verdicts import Requirement
from faultline.data.cells import fold
from faultline.errors import FaultlineError, suggestion
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec


def classes_of(one: Requirement, decision: Decision, key: str = "require") -> list[str]:
    """A blank name stands for the model as a whole."""
    known = decision.classes
    if one.about:
        named = [name for name in known if name == one.about] or [
            name for name in known if fold(name) == fold(one.about)
        ]
        if len(named) != 1:
            raise FaultlineError(
                f"{key}.class: {one.about!r} is not audited. {suggestion(one.about, known)}"
            )
        return named
    if one.metric in ("accuracy", "balanced_accuracy", "auc"):
        return [""]
    return known[1:] if len(known) == 2 and len(decision.tasks()) == 1 else known


def with_classes(plan: Plan, scope: Scope) -> list[tuple[Requirement, list[str]]]:
    decision, key = plan.decision(scope.name), f"audits.{scope.name}.require"
    return [
        (one, classes_of(one, decision, f"{key}.{place}"))
        for place, one in enumerate(scope.audit.require)
    ]


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    return Preview(work=counted(len(with_classes(plan, scope)), "requirement"))
