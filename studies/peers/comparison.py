"""The pieces of work that are compared. One stops the run if the two sides disagree."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from studies.common.results import Measurements
from studies.common.timing import CHECKOUT, Comparison, Workspace, time_in_turns
from studies.config import PeerRow, Peers
from studies.peers import distances, inference


def _is_up_to_date(snakefile: Path, folder: Path) -> bool:
    """Run the workflow, and say whether it had nothing to do."""
    command = [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", str(snakefile)]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return "Nothing to be done" in run.stderr


def second_run(workspace: Workspace) -> Comparison:
    """A second run of the demo, beside Snakemake on a workflow with no work."""
    empty_workflow = workspace.scratch / "Snakefile"
    empty_workflow.write_text("rule all:\n    input: 'Snakefile'\n")
    demo = workspace.scratch / "demo"
    demo.mkdir()
    assert not _is_up_to_date(CHECKOUT / "Snakefile", demo)
    assert _is_up_to_date(empty_workflow, workspace.scratch)
    return time_in_turns(
        lambda: _is_up_to_date(CHECKOUT / "Snakefile", demo),
        lambda: _is_up_to_date(empty_workflow, workspace.scratch),
        n_rounds=11,
    )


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
    "rerun": _Work(second_run, 0.5),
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
