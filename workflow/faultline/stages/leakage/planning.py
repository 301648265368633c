"""Which records of repairs the search for leaks will read."""

from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.models.repair_records import Origin, find_record, read_origin


def repair_records(plan: Plan, scope: Scope) -> list[Path]:
    """So that it runs again once a missing record has been copied in."""
    if not scope.scored or scope.logged or not scope.model.path:
        return []
    model = Path(plan.model_file(str(scope.audit.model)))
    if not model.is_file():  # it has yet to be downloaded or fitted
        return []
    known = plan.once("repairs", lambda: plan.memo("repairs"))
    (digest,) = plan.snapshot.digests([model])
    if digest not in known:
        from faultline.models.graph import Graph  # onnx is slow to import

        origin = read_origin(Graph(model))
        known[digest] = origin.repairs if isinstance(origin, Origin) else []
    return [path for repair in known[digest] if (path := find_record(repair, model))]
