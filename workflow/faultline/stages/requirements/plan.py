"""Which classes each requirement is about. A run is refused here if it names an unknown one."""

import math
from typing import NamedTuple

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.config.verdicts import CASES_BY_METRIC, UNBOUNDED_METRICS, Requirement
from faultline.data.cells import fold
from faultline.errors import FaultlineError, counted, suggestion
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec
from faultline.stats.sample_size import POWER, size_for_power


class ResolvedRequirement(NamedTuple):
    requirement: Requirement
    class_names: list[str]  # a blank name stands for the model as a whole


class Basis(NamedTuple):
    """What the audit's requirements are judged on."""

    reference: str = ""
    per_id: bool = False
    has_prevalence: bool = False  # so predictive values are those at the stated one

    @staticmethod
    def of(scope: Scope) -> "Basis":
        audit = scope.audit
        return Basis(audit.reference, bool(audit.per_id), bool(audit.prevalence))


def required_classes(
    requirement: Requirement, decision: Decision, key: str = "require"
) -> list[str]:
    """`key` is the requirement's place in the config, for a message."""
    classes = decision.classes
    if requirement.metric in UNBOUNDED_METRICS:
        return _positive_classes(requirement, decision, key)
    if requirement.about:
        return [_match_class(requirement.about, classes, key)]
    if requirement.metric in ("accuracy", "balanced_accuracy", "auc"):
        return [""]
    is_binary = len(classes) == 2 and len(decision.tasks()) == 1
    return classes[1:] if is_binary else classes


def _positive_classes(requirement: Requirement, decision: Decision, key: str) -> list[str]:
    tasks = decision.tasks()
    is_of_one_task = requirement.metric.startswith("calibration")
    if len(tasks[0].classes) != 2 or (is_of_one_task and len(tasks) > 1):
        raise FaultlineError(
            f"{key}: `{requirement.metric}` needs two classes, or a `target`. Choose another "
            f"metric."
        )
    positives = [task.classes[1] for task in tasks]
    return [_match_class(requirement.about, positives, key)] if requirement.about else positives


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


def describe_sample_size(requirement: Requirement, prevalence: float | None) -> str:
    """How many cases to collect, for a requirement that states the share that is `expected`."""
    expected = requirement.expected
    assert expected is not None
    bounds = [bound for bound in (requirement.at_least, requirement.at_most) if bound is not None]
    size = max(size_for_power(expected, bound) for bound in bounds)
    opening = f"If the {requirement.metric} is {expected:g}, "
    if math.isinf(size):
        return f"{opening}no number of cases will show the requirement to be met."
    cases = CASES_BY_METRIC[requirement.metric]
    text = (
        f"{opening}it takes {size:,.0f} independent {cases} to show the requirement to be met, "
        f"with a power of {POWER:.0%}."
    )
    if prevalence and not requirement.about and cases in ("positives", "negatives"):
        share = prevalence if cases == "positives" else 1 - prevalence
        text += (
            f" At the stated prevalence, that is about {math.ceil(size / share):,} cases in all."
        )
    return text


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    lines = [
        describe_sample_size(requirement, scope.audit.prevalence)
        for requirement in scope.audit.require
        if requirement.expected
    ]
    return Preview(lines, work=counted(len(resolve_requirements(plan, scope)), "requirement"))
