"""Which shift tests an audit runs, and with which settings."""

import math

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec
from faultline.stages.shift.config import Shift
from faultline.stages.shift.distances import find_distance


def settings_of_test(scope: Scope, test: str) -> Shift:
    """What this test does not read is at its default, so that changing it reruns nothing."""
    unused = {"tests", "distances", "permutations"}
    unused |= {"criterion", "threshold"} if test == "subsample" else {"pairs"}
    defaults = {name: getattr(Shift(), name) for name in unused}
    return scope.settings(Shift).model_copy(update=defaults)


def count_permutations(scope: Scope) -> int:
    """Enough that one shift can stand out among all the candidates and distances."""
    shift = scope.settings(Shift)
    n_tests = len(scope.audit.candidates) * len(shift.distances)
    return max(shift.permutations, math.ceil(n_tests / shift.level) * 2 - 1)


def naming_of(plan: Plan, scope: Scope) -> Decision | None:
    """How labels become classes, where a model of one task says so."""
    return plan.label_decision(scope.name) if scope.audit.model and scope.one_task else None


def naming_for_test(plan: Plan, scope: Scope, test: str) -> Decision | None:
    """The same, if the test reads labels at all."""
    return naming_of(plan, scope) if settings_of_test(scope, test).criterion == "accuracy" else None


def result_files(plan: Plan, scope: Scope) -> list[str]:
    shift = scope.settings(Shift)
    return [
        f"{plan.layout.work(scope.name)}/shift/{candidate}/{test}-{distance}.json"
        for candidate in scope.audit.candidates
        for test in shift.tests
        for distance in shift.distances_by_name()
    ]


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    if not scope.has(Shift):
        return Preview()
    shift = scope.settings(Shift)
    shift.user_files()  # raises if any is missing
    if plan.inspecting:
        for distance in shift.distances:
            find_distance(distance)
    return Preview(work=f"{len(result_files(plan, scope))} shift tests")
