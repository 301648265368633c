"""What must hold before the repair stage runs."""

from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.models.spec import ModelSpec
from faultline.stages.repair.stage import DELIVERY_FILE, Delivery, repaired_model_file


def find_companions(plan: Plan, scope: Scope) -> dict[str, Path]:
    """The files that come with the audited model. A job may have no network to find them by."""
    path = scope.model.path
    if not path:
        return {}
    from faultline.models.shipped import shipped_files  # onnx is slow to import

    return plan.once(("shipped files", path), lambda: shipped_files(path))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    """Snakemake does not know of the model's file. If that is gone, remove an output it knows."""
    delivery_file = Path(plan.layout.work(scope.name), DELIVERY_FILE)
    is_model_absent = not repaired_model_file(scope).is_file()
    if is_model_absent and delivery_file.is_file() and Delivery.load(delivery_file).model:
        delivery_file.unlink()
    return Preview()
