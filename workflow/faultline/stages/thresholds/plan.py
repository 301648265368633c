"""What must hold before a run, and needs the model's classes, which may be in a file."""

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError
from faultline.models.spec import ModelSpec


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    keys = [key for key in ("per_id", "prevalence") if getattr(scope.audit, key)]
    if keys and len(plan.decision(scope.name).tasks()[0].classes) != 2:
        raise FaultlineError(
            f"audits.{scope.name}.{keys[0]}: needs a model of two classes. Remove `{keys[0]}`."
        )
    return Preview()
