"""A second run of the demo, beside Snakemake on a workflow with no work."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from faultline.runner.launch import workflow_folder
from rows.timing import in_turns


def idle(file: Path, folder: Path) -> bool:
    command = [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", file]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return "Nothing to be done" in done.stderr


def nothing_to_do(_: Path, scratch: Path):
    (empty := scratch / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    (demo := scratch / "demo").mkdir()
    ours = workflow_folder() / "Snakefile"
    assert not idle(ours, demo) and idle(empty, scratch)
    return in_turns(partial(idle, ours, demo), partial(idle, empty, scratch), 11)
