"""`faultline run`: start the packaged workflow, show its progress, and end with the verdicts."""

import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)

from faultline.config.loading import read_yaml
from faultline.errors import FaultlineError
from faultline.jobs.messages import ERROR, LAUNCHED, NOTICE, PROGRESS, REPORTS

_PACKAGE = Path(__file__).parents[1]
_SEVERITIES, _GATE_FAILED = ("high", "medium", "low"), 3
# With these, "nothing to be done" would not mean that the findings are current.
_PARTIAL_FLAGS = re.compile(
    r"--(until|omit-from|touch|allowed-rules|batch)(=.*)?|-[UOt]|[^-=][^=]*\.(csv|png|pdf|json|html|npy|onnx)"
)
_CORE_FLAGS = re.compile(r"--(cores|jobs|profile)(=.*)?|-[cj].*")


def snakefile() -> Path:
    """In a checkout the workflow lies around the package, and in a wheel inside it."""
    packaged = _PACKAGE / "packaged" / "Snakefile"
    return packaged if packaged.is_file() else _PACKAGE.parents[1] / "Snakefile"


@dataclass
class _Outcome:
    reports: dict[str, list[str]] = field(default_factory=dict)  # audit: verdicts' file, report
    complete: bool = False
    errors: list[str] = field(default_factory=list)
    other: deque[str] = field(default_factory=lambda: deque(maxlen=40))


def run(config: Path | None, flags: list[str], fail_on: str | None = None) -> int:
    """With no config, the demo."""
    command = [sys.executable, "-P", "-m", "snakemake"]
    if config:
        read_yaml(config)  # Snakemake would name neither the line nor the cause
        command += ["--configfile", str(config)]
    if not any(map(_CORE_FLAGS.fullmatch, flags)):
        command += ["--cores", "all"]
    command += ["--scheduler", "greedy"]  # the default starts a solver after every job
    # Snakemake's lock outlives a killed run. The workflow holds one that does not.
    command += ["--rerun-incomplete", "--nolock", "--snakefile", str(snakefile()), *flags]
    with subprocess.Popen(
        command,
        env=os.environ | {LAUNCHED: "1"},
        stderr=subprocess.PIPE,
        errors="replace",
        text=True,
    ) as process:
        outcome = _follow(process.stderr or [])
    if process.returncode:
        print("\n".join(dict.fromkeys(outcome.errors) or outcome.other), file=sys.stderr)
        return process.returncode if process.returncode > 0 else 1
    found: list[str] = []
    if outcome.complete:
        for audit, (verdicts, report) in outcome.reports.items():
            found += _conclude(audit, Path(verdicts), Path(report))
    elif outcome.other:  # a dry run, a single target, or a question to Snakemake
        print("\n".join(outcome.other), file=sys.stderr)
    if not fail_on:
        return 0
    whole = outcome.complete and all(Path(files[0]).is_file() for files in outcome.reports.values())
    if not whole or any(map(_PARTIAL_FLAGS.fullmatch, flags)):
        raise FaultlineError(
            "--fail-on needs a whole run. Remove the targets and flags that limit it."
        )
    failing = sum(_SEVERITIES.index(one) <= _SEVERITIES.index(fail_on) for one in found)
    print(f"\n{'Failed' if failing else 'Passed'}: {failing} finding(s) at {fail_on} or worse.")
    return _GATE_FAILED if failing else 0


def _follow(lines: Iterable[str]) -> _Outcome:
    outcome, console = _Outcome(), Console(stderr=True, markup=False, highlight=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    bars = Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    jobs: dict[str, TaskID] = {}
    with bars:
        steps, rule = bars.add_task("steps", total=None), ""
        for line in (line.rstrip("\n") for line in lines):
            if found := re.fullmatch(rf"{PROGRESS}(\d+)/(\d+) (.*)", line):
                done, total, label = int(found[1]), int(found[2]), found[3]
                if label not in jobs:
                    jobs[label] = bars.add_task(label)
                bars.update(jobs[label], completed=done, total=total, visible=done < total)
            elif line.startswith(ERROR):
                outcome.errors.append(line)
            elif line.startswith(NOTICE):
                console.print(line.removeprefix(NOTICE))
            elif line.startswith(REPORTS):
                outcome.reports = json.loads(line.removeprefix(REPORTS))
            else:
                outcome.other.append(line)
                if found := re.fullmatch(r"total +(\d+)", line):
                    bars.update(steps, total=int(found[1]))
                elif found := re.fullmatch(r"Finished jobid: \d+ \(Rule: (\w+)\)", line):
                    rule = found[1]
                elif found := re.match(r"(\d+) of (\d+) steps", line):
                    bars.update(steps, completed=int(found[1]), total=int(found[2]))
                    if not console.is_terminal:
                        console.print(f"{found[1]}/{found[2]} {rule}")
                outcome.complete |= rule == "all" or line.startswith("Nothing to be done")
    return outcome


def _conclude(audit: str, verdicts: Path, report: Path) -> list[str]:
    """Returns the severity of each finding."""
    if not verdicts.is_file():
        return []
    said = json.loads(verdicts.read_bytes())
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(f"\nAudit: {audit}", style="bold")
    for warning in said["warnings"]:
        console.print(f"  Warning: {warning}", style="bold red")
    for verdict in said["verdicts"]:
        console.print(f"  {verdict}")
    for severity, summary in (findings := said.get("findings", [])):
        console.print(
            f"  {severity.capitalize()}: {summary}", style="red" if severity == "high" else "yellow"
        )
    console.print(f"Report: {report}", style="bold")
    return [severity for severity, _ in findings]
