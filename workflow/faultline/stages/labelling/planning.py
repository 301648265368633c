"""What the labelling stage depends on, and what must hold before its sheets are written again."""

from pathlib import Path

from faultline.core.config.scope import Scope
from faultline.core.data.identity import spelled_key
from faultline.core.data.sheets import refuse_filled
from faultline.core.models.spec import ModelSpec
from faultline.core.plan import Plan
from faultline.core.stage import Preview
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.store import stored_labels


def labels_of(plan: Plan, scope: Scope) -> dict[int, str]:
    """As the run starts. People may add more while it goes on, and the next run takes those."""
    about = scope.settings(Labelling).store, scope.audit.target or ""
    return plan.once(("labels", *about), lambda: stored_labels(*about))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    labels, remedy = labels_of(plan, scope), "Take its labels in with `faultline import` first."
    for name in scope.scored_candidates:
        sheet = Path(plan.layout.results, scope.name, "labelling", f"{name}.csv")
        refuse_filled(sheet, "label", remedy, set(map(spelled_key, labels)))
    return Preview([f"labels: {len(labels):,} in {scope.settings(Labelling).store}"] * bool(labels))
