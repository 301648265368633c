"""The check of the stage's settings before a run, and the work that it announces."""

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError, suggestion
from faultline.models.spec import ModelSpec
from faultline.stages.shortcuts.stage import Shortcuts


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    settings = scope.settings(Shortcuts)
    classes = plan.decision(scope.name).classes
    for name in settings.expected:
        if name not in classes:
            raise FaultlineError(
                f"audits.{scope.name}.shortcuts.expected: {name!r} is not one of the model's "
                f"classes. {suggestion(name, classes)}"
            )
    work = f"up to {settings.calls:,} model calls for shortcuts"
    return Preview(work=work, model_calls=settings.calls)
