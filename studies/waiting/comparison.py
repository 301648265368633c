"""Times each piece of work beside its peer."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace

import pandas as pd

from studies.common.results import Measurements
from studies.common.timing import Workspace
from studies.config import Wait, Waiting
from studies.waiting import census, demo, logs, scoreboard, xrays
from studies.waiting.costs import Cost

_WORK: dict[Wait, Callable[[Waiting, Workspace], Iterator[Cost]]] = {
    "first_findings": logs.first_findings,
    "second_run": demo.second_run,
    "growth": logs.growth,
    "new_window": logs.new_window,
    "census": census.monitor,
    "scoreboard": scoreboard.audits,
    "xrays": xrays.default_audit,
}


def measure(settings: Waiting, workspace: Workspace) -> Measurements:
    costs: list[Cost] = []
    for name in settings.work:
        scratch = workspace.scratch / name
        scratch.mkdir()
        costs += _WORK[name](settings, replace(workspace, scratch=scratch))
    table = pd.DataFrame(asdict(cost) | {"ratio": cost.ratio} for cost in costs)
    return Measurements(table, list(map(str, costs)))
