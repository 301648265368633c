"""The pieces of work that are compared. One stops the run if the two sides disagree."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from studies.common.results import Measurements
from studies.common.timing import Comparison, Workspace
from studies.config import PeerRow, Peers
from studies.peers import distances, inference


class _Work(NamedTuple):
    compare: Callable[[Workspace], Comparison]
    target: float  # the least ratio wanted, of the peer's cost to ours


_WORK: dict[PeerRow, _Work] = {
    "composition": _Work(inference.composition_calls, 10),
    "region_scoring": _Work(inference.region_scoring, 0.9),
    "extraction": _Work(inference.extraction, 0.9),
    "energy": _Work(distances.energy, 10),
    "local_energy": _Work(distances.local_energy, 1.5),
    "persistence": _Work(distances.persistence, 25),
    "permutation": _Work(distances.permutation, 100),
    "fixed_batch": _Work(inference.fixed_batch, 2),
}


def measure(settings: Peers, workspace: Workspace) -> Measurements:
    rows = []
    verdicts = []
    with threadpool_limits(settings.threads):
        for name in settings.rows:
            compare, target = _WORK[name]
            costs = compare(workspace)
            missed = bool(costs.ratio < target)
            rows.append({"row": name, **costs._asdict(), "target": target, "missed": missed})
            verdicts.append(
                f"{name}: {costs.ours:.4g} beside {costs.peer:.4g}. The ratio of {costs.ratio:.2f} "
                f"{'misses' if missed else 'meets'} its target of {target:g}."
            )
    return Measurements(pd.DataFrame(rows), verdicts)
