"""Which records of repairs the search for leaks will read."""

from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.models.repair_records import Origin, find_record, read_origin


def repair_records(plan: Plan, scope: Scope) -> list[Path]:
    """The job declares these files, so that it reruns once a missing one has been copied in."""
    if not scope.scored or scope.logged or not scope.model.path:
        return []
    model = Path(plan.model_file(str(scope.audit.model)))
    if not model.is_file():  # it has yet to be downloaded or fitted
        return []
    repairs_by_digest = plan.once("repairs", lambda: plan.memo("repairs"))
    (digest,) = plan.snapshot.digests([model])
    if digest not in repairs_by_digest:
        from faultline.models.graph import Graph  # onnx is slow to import

        origin = read_origin(Graph(model))
        repairs_by_digest[digest] = origin.repairs if isinstance(origin, Origin) else []
    paths = [find_record(repair, model) for repair in repairs_by_digest[digest]]
    return [path for path in paths if path]
