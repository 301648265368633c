"""The settings of each shift test."""

import math
from typing import Any

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.models.decision import Decision
from faultline.models.spec import ModelSpec
from faultline.stages.shift.config import Shift
from faultline.stats.sampling import derive_seed


def settings_of_test(
    plan: Plan, scope: Scope, candidate: str, test: str, distance: str
) -> dict[str, Any]:
    shift, audit = scope.settings(Shift), scope.audit
    # One seed for all of a candidate's tests, so that they agree on its effect size.
    options = shift.options(test) | {
        "distance": distance,
        "seed": derive_seed(plan.config.seed, "shift", candidate),
    }
    # Enough that one shift can stand out among all the candidates and distances.
    needed = math.ceil(len(audit.candidates) * len(shift.distances) / shift.level) * 2 - 1
    options["permutations"] = max(shift.permutations, needed)
    naming = naming_of(plan, scope) if options.get("criterion") == "accuracy" else None
    return {"candidate": candidate, "test": test, "options": options, "naming": naming}


def naming_of(plan: Plan, scope: Scope) -> Decision | None:
    """How labels become classes, where a model of one task says so."""
    return plan.naming(scope.name) if scope.audit.model and scope.one_task else None


def result_files(plan: Plan, scope: Scope) -> list[str]:
    shift = scope.settings(Shift)
    return [
        f"{plan.layout.work(scope.name)}/shift/{candidate}/{test}-{distance}.json"
        for candidate in scope.audit.candidates
        for test in shift.tests
        for distance in shift.distances
    ]


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    return Preview(work=f"{len(result_files(plan, scope))} shift tests" * scope.has(Shift))
