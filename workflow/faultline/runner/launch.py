"""Start the packaged workflow in a process of its own, and show its progress."""

import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)

from faultline.runner.messages import ERROR, EVENT, LAUNCHED
from faultline.runner.time_left import TimeLeft

_PACKAGE = Path(__file__).parents[1]
_SLURM = "workflow/profiles/slurm"
_CORE_FLAGS = re.compile(r"--(cores|jobs|profile)(=.*)?|-[cj].*")
# Shows an audit's first results, given the fields of `FirstResults` and the time left.
ShowFirst = Callable[[Console, str, dict[str, Any], str], None]


def workflow_folder() -> Path:
    """In a checkout the workflow lies around the package, and in a wheel inside it."""
    return _PACKAGE / "packaged" if (_PACKAGE / "packaged").is_dir() else _PACKAGE.parents[1]


def _snakefile() -> Path:
    """A checkout's own also runs the studies."""
    of_checkout = workflow_folder() / "Snakefile"
    return of_checkout if of_checkout.is_file() else workflow_folder() / "workflow/Snakefile"


@dataclass
class Outcome:
    code: int = 0
    audits: dict[str, Any] = field(default_factory=dict)  # the verdicts that are current
    whole: bool = False  # whether those are all
    errors: list[str] = field(default_factory=list)
    other: deque[str] = field(default_factory=lambda: deque(maxlen=40))  # Snakemake's last lines


def launch(
    config: Path | None, flags: list[str], *, list_steps: bool, first: ShowFirst | None = None
) -> Outcome:
    """With no config, the demo. `list_steps` prints each step where no bars can be drawn."""
    command = [sys.executable, "-P", "-m", "snakemake"]
    command += ["--configfile", str(config)] if config else []
    if not any(map(_CORE_FLAGS.fullmatch, flags)):
        command += ["--cores", "all"]
    if not Path(_SLURM).is_dir():
        flags = [str(workflow_folder() / flag) if flag == _SLURM else flag for flag in flags]
    command += ["--scheduler", "greedy"]  # the default starts a solver after every job
    # Snakemake's lock outlives a killed run. The workflow holds one that does not.
    command += [
        "--rerun-incomplete",
        "--nolock",
        "--snakefile",
        str(_snakefile()),
    ]
    options: dict[str, Any] = {"stderr": subprocess.PIPE, "errors": "replace", "text": True}
    with subprocess.Popen(
        [*command, *flags], env=os.environ | {LAUNCHED: "1"}, **options
    ) as process:
        outcome = _follow(process.stderr or [], list_steps, first)
    outcome.code = process.returncode if process.returncode >= 0 else 1
    return outcome


def _follow(lines: Iterable[str], list_steps: bool, first: ShowFirst | None) -> Outcome:
    outcome, console = Outcome(), Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    drawn, left, told = console.is_terminal, TimeLeft(), ""
    ending = TimeElapsedColumn(), TextColumn("{task.fields[note]}")
    jobs: dict[str, TaskID] = {}
    with Progress(*columns, *ending, console=console, transient=True, disable=not drawn) as bars:
        steps = bars.add_task("steps", total=None, note="")
        for line in (line.rstrip("\n") for line in lines):
            match json.loads(line.removeprefix(EVENT)) if line.startswith(EVENT) else None:
                case {"progress": {"done": done, "total": total, "job": label}}:
                    if label not in jobs:
                        jobs[label] = bars.add_task(label, note="")
                    bars.update(jobs[label], completed=done, total=total, visible=done < total)
                    left.advance(label, min(done / total, 0.99))
                    bars.update(steps, note=str(left))
                case {"work": {"calls": calls}}:
                    left.expect(calls)
                case {"started": {"job": label}}:
                    left.advance(label, 0)
                case {"step": {"done": done, "total": total, "rule": rule, "job": label}}:
                    left.advance(label, 1)
                    bars.update(steps, completed=done, total=total, note=str(left))
                    if label in jobs:  # one that stopped early never reached its total
                        bars.update(jobs[label], visible=False)
                    if list_steps and not drawn:
                        news = str(left) not in ("", told)
                        console.print(f"{done}/{total} {rule}" + f" ({left})" * news)
                        told = str(left)
                case {"first": {"audit": audit, "results": results}}:
                    if first:
                        first(console, audit, results, str(left))
                case {"notice": {"text": text}}:
                    console.print(text)
                case {"verdicts": {"audits": audits, "whole": whole}}:
                    outcome.audits, outcome.whole = audits, whole
                case _ if line.startswith(ERROR):
                    outcome.errors.append(line.removeprefix(ERROR))
                case _:
                    outcome.other.append(line)
    outcome.errors = list(dict.fromkeys(outcome.errors))
    return outcome
