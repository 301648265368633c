"""Which classes each requirement is about. A run is refused here if it names an unknown one."""

from typing import NamedTuple

from faultline.auditing.blocks import counted
from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.config.verdicts import Requirement
from faultline.data.cells import fold
from faultline.errors import FaultlineError, suggestion
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec


class ResolvedRequirement(NamedTuple):
    requirement: Requirement
    class_names: list[str]  # a blank name stands for the model as a whole


def required_classes(
    requirement: Requirement, decision: Decision, key: str = "require"
) -> list[str]:
    """`key` is the requirement's place in the config, for a message."""
    classes = decision.classes
    if requirement.about:
        return [_match_class(requirement.about, classes, key)]
    if requirement.metric in ("accuracy", "balanced_accuracy", "auc"):
        return [""]
    is_binary = len(classes) == 2 and len(decision.tasks()) == 1
    return classes[1:] if is_binary else classes


def _match_class(name: str, classes: list[str], key: str) -> str:
    matches = [class_name for class_name in classes if class_name == name]
    if not matches:
        matches = [class_name for class_name in classes if fold(class_name) == fold(name)]
    if len(matches) != 1:
        raise FaultlineError(f"{key}.class: {name!r} is not audited. {suggestion(name, classes)}")
    return matches[0]


def resolve_requirements(plan: Plan, scope: Scope) -> list[ResolvedRequirement]:
    decision = plan.decision(scope.name)
    resolved = []
    for index, requirement in enumerate(scope.audit.require):
        class_names = required_classes(
            requirement, decision, f"audits.{scope.name}.require.{index}"
        )
        resolved.append(ResolvedRequirement(requirement, class_names))
    return resolved


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    return Preview(work=counted(len(resolve_requirements(plan, scope)), "requirement"))
