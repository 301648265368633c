"""The work that the shortcuts stage has before it."""

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError, suggestion
from faultline.models.spec import ModelSpec
from faultline.stages.shortcuts.config import Shortcuts


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    settings, known = scope.settings(Shortcuts), plan.decision(scope.name).classes
    for name in (name for name in settings.expected if name not in known):
        raise FaultlineError(
            f"audits.{scope.name}.shortcuts.expected: {name!r} is not one of the model's classes. "
            f"{suggestion(name, known)}"
        )
    return Preview([], f"up to {settings.calls:,} model calls for shortcuts", settings.calls)
