"""The check before a run that the stage's library is there, and the work that it announces."""

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import import_extra
from faultline.models.spec import ModelSpec
from faultline.stages.describe.stage import Describe


def preview(_: Plan, scope: Scope, __: ModelSpec | None) -> Preview:
    import_extra("tokenizers", "text")
    calls = scope.settings(Describe).calls
    return Preview(work=f"up to {calls:,} calls of a vision-language model")
