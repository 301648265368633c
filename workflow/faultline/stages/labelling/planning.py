"""What the labelling stage depends on, and what must hold before its sheets are written again."""

from pathlib import Path

from faultline.core.config.scope import Scope
from faultline.core.data.identity import spelled_key
from faultline.core.data.sheets import Entry, refuse_filled
from faultline.core.data.spelling import fold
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
    labels = {spelled_key(key): label for key, label in labels_of(plan, scope).items()}
    remedy = "Take its labels in with `faultline import`, and then delete it."

    def kept(entry: Entry) -> bool:
        typed, stored = fold(entry.cells["label"]), labels.get(entry.cells.get("key", ""))
        return stored is not None and fold(stored or "cannot tell") == typed

    for name in scope.scored_candidates:
        sheet = Path(plan.layout.results, scope.name, "labelling", f"{name}.csv")
        refuse_filled(sheet, "label", remedy, kept)
    return Preview([f"labels: {len(labels):,} in {scope.settings(Labelling).store}"] * bool(labels))
