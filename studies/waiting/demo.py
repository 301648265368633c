"""A run with nothing to do."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from studies.common.timing import CHECKOUT, Workspace, time_in_turns
from studies.config import Waiting
from studies.waiting.costs import CORES, Cost


def _is_up_to_date(snakefile: Path, folder: Path) -> bool:
    """Run the workflow, and say whether it had nothing to do."""
    command = [sys.executable, "-m", "snakemake", f"--cores={CORES}", f"--snakefile={snakefile}"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return "Nothing to be done" in run.stderr


def second_run(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    empty_workflow = workspace.scratch / "Snakefile"
    empty_workflow.write_text("rule all:\n    input: 'Snakefile'\n")
    demo = workspace.scratch / "demo"
    demo.mkdir()
    assert not _is_up_to_date(CHECKOUT / "Snakefile", demo)
    assert _is_up_to_date(empty_workflow, workspace.scratch)
    seconds = time_in_turns(
        lambda: _is_up_to_date(CHECKOUT / "Snakefile", demo),
        lambda: _is_up_to_date(empty_workflow, workspace.scratch),
        settings.rounds,
    )
    work = "A second run of the demo"
    yield Cost(work, "Snakemake with no work", "s", seconds.ours, seconds.peer, goal=1.2)
