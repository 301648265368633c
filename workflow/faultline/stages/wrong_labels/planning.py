"""What must hold before the sheet of suspects is written again."""

from pathlib import Path

from faultline.core.config.scope import Scope
from faultline.core.data.sheets import refuse_filled
from faultline.core.models.spec import ModelSpec
from faultline.core.plan import Plan
from faultline.core.stage import Preview


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    remedy = "Move it out of `results`, and name it as the dataset's `corrections`."
    refuse_filled(Path(plan.layout.results, scope.name, "wrong_labels.csv"), "corrected", remedy)
    return Preview()
