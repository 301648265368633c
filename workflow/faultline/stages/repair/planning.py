"""What must hold before the repair stage runs."""

import json
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.models.spec import ModelSpec
from faultline.stages.repair.stage import WRITTEN, model_file


def shipped(plan: Plan, scope: Scope) -> dict[str, Path]:
    """What comes with the audited model. It is found here, since a job may have no network."""
    if not (path := scope.model.path):
        return {}
    from faultline.models.shipped import shipped_files  # onnx is slow to import

    return plan.once(("shipped files", path), lambda: shipped_files(path))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    """Snakemake does not know of the model's file, so it is told here if that has been taken."""
    note = Path(plan.layout.work(scope.name), WRITTEN)
    if (
        note.is_file()
        and not model_file(scope).is_file()
        and json.loads(note.read_bytes())["model"]
    ):
        note.unlink()
    return Preview()
