"""Start the workflow in a process of its own, and show its progress."""

import json
import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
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

from faultline.layout import workflow_folder
from faultline.runner.messages import ERROR, EVENT, LAUNCHED

_SLURM_PROFILE = "workflow/profiles/slurm"
_CORE_FLAGS = re.compile(r"--(cores|jobs|profile)(=.*)?|-[cj].*")


@dataclass(frozen=True)
class Summary:
    """What the terminal shows of an audit."""

    warnings: list[str]
    lines: list[tuple[str, str]]  # each after its severity, or after nothing


@dataclass(frozen=True)
class AuditSummary(Summary):
    """Of a finished one."""

    folder: str


# Shows an audit's first results, given its name, their summary and the time left.
ShowFirst = Callable[[Console, str, Summary, str], None]


@dataclass
class Outcome:
    exit_code: int = 0
    audits: dict[str, AuditSummary] = field(default_factory=dict)  # those that are current
    is_whole: bool = False  # whether those are all
    errors: list[str] = field(default_factory=list)
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=40))  # Snakemake's own


def _snakefile() -> Path:
    """A checkout's own also runs the studies."""
    of_checkout = workflow_folder() / "Snakefile"
    return of_checkout if of_checkout.is_file() else workflow_folder() / "workflow/Snakefile"


def _command(config: Path | None, flags: list[str]) -> list[str]:
    command = [sys.executable, "-P", "-m", "faultline.runner.quick_start"]
    if config and "--configfile" in flags:  # further files, which are laid over it
        after = flags.index("--configfile") + 1
        flags = [*flags[:after], str(config), *flags[after:]]
    elif config:
        command += ["--configfile", str(config)]
    if not any(map(_CORE_FLAGS.fullmatch, flags)):
        command += ["--cores", "all"]
    command += ["--scheduler", "greedy"]  # the default starts a solver after every job
    # Snakemake's lock outlives a killed run. The workflow holds one that does not.
    command += ["--rerun-incomplete", "--nolock"]
    command += ["--snakefile", str(_snakefile())]
    for flag in flags:
        is_packaged_profile = flag == _SLURM_PROFILE and not Path(flag).is_dir()
        command.append(str(workflow_folder() / flag) if is_packaged_profile else flag)
    return command


def launch(
    config: Path | None, flags: list[str], *, list_steps: bool, first: ShowFirst | None = None
) -> Outcome:
    """With no config, the demo. `list_steps` prints each step where no bars can be drawn."""
    with subprocess.Popen(
        _command(config, flags),
        env=os.environ | {LAUNCHED: "1"},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        outcome = follow_run(process.stderr or [], list_steps, first)
    was_killed = process.returncode < 0
    outcome.exit_code = 1 if was_killed else process.returncode
    return outcome


def follow_run(lines: Iterable[str], list_steps: bool, first: ShowFirst | None) -> Outcome:
    """Reads Snakemake's standard error, among which the workflow puts its events and errors."""
    outcome = Outcome()
    console = Console(stderr=True, markup=False, highlight=False)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    with bars:
        display = _Display(bars, list_steps=list_steps and not console.is_terminal)
        for line in lines:
            line = line.rstrip("\n")
            if line.startswith(EVENT):
                _handle(json.loads(line.removeprefix(EVENT)), display, outcome, first)
            elif line.startswith(ERROR):
                outcome.errors.append(line.removeprefix(ERROR))
            else:
                outcome.last_lines.append(line)
    outcome.errors = list(dict.fromkeys(outcome.errors))
    return outcome


def _handle(event: object, display: "_Display", outcome: Outcome, first: ShowFirst | None) -> None:
    match event:
        case {"work": {"calls": calls}}:
            display.time_left.expect(calls)
        case {"started": {"job": job}}:
            display.time_left.advance(job, 0)
        case {"progress": {"done": done, "total": total, "job": job}}:
            display.show_progress(job, done, total)
        case {"step": {"done": done, "total": total, "rule": rule, "job": job}}:
            display.show_step(job, rule, done, total)
        case {"first": {"audit": audit, "summary": summary}} if first:
            first(display.console, audit, Summary(**summary), str(display.time_left))
        case {"notice": {"text": text}}:
            display.console.print(text)
        case {"verdicts": {"audits": audits, "whole": is_whole}}:
            outcome.audits = {name: AuditSummary(**fields) for name, fields in audits.items()}
            outcome.is_whole = is_whole


class _Display:
    """A bar for the run's steps, and one for each job that reports its progress."""

    def __init__(self, bars: Progress, *, list_steps: bool) -> None:
        self.console = bars.console
        self.time_left = TimeLeft()
        self._bars = bars
        self._list_steps = list_steps
        self._steps_bar = bars.add_task("steps", total=None, note="")
        self._job_bars: dict[str, TaskID] = {}
        self._last_time_left = ""

    def show_progress(self, job: str, done: int, total: int) -> None:
        if job not in self._job_bars:
            self._job_bars[job] = self._bars.add_task(job, note="")
        self._bars.update(self._job_bars[job], completed=done, total=total, visible=done < total)
        self.time_left.advance(job, min(done / total, 0.99))
        self._bars.update(self._steps_bar, note=str(self.time_left))

    def show_step(self, job: str, rule: str, done: int, total: int) -> None:
        self.time_left.advance(job, 1)
        time_left = str(self.time_left)
        self._bars.update(self._steps_bar, completed=done, total=total, note=time_left)
        if job in self._job_bars:  # one that stopped early never reached its total
            self._bars.update(self._job_bars[job], visible=False)
        if self._list_steps:
            is_news = time_left and time_left != self._last_time_left
            note = f" ({time_left})" if is_news else ""
            self.console.print(f"{done}/{total} {rule}{note}")
            self._last_time_left = time_left


class TimeLeft:
    """How long a run's model calls will still take, at the pace that it has kept so far.

    Jobs go by their labels. Time counts only while one that calls a model is running.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._expected_calls: dict[str, int] = {}
        self._shares_done: dict[str, float] = {}
        self._running: set[str] = set()
        self._last_update = 0.0
        self._busy_seconds = 0.0
        self._busy_seconds_at_last_call = 0.0

    def expect(self, calls: dict[str, int]) -> None:
        self._expected_calls |= calls

    def advance(self, job: str, share: float) -> None:
        """A job has started at 0, and has ended at 1."""
        if not self._expected_calls.get(job) or self._shares_done.get(job) == 1:
            return
        now = self._clock()
        if self._running:
            self._busy_seconds += now - self._last_update
        self._last_update = now
        self._shares_done[job] = share
        if share > 0:
            self._busy_seconds_at_last_call = self._busy_seconds
        if share == 1:
            self._running.discard(job)
        else:
            self._running.add(job)

    def seconds(self) -> float | None:
        made = sum(self._expected_calls[job] * share for job, share in self._shares_done.items())
        remaining = sum(self._expected_calls.values()) - made
        if not (self._busy_seconds_at_last_call and remaining):
            return None
        return self._busy_seconds_at_last_call * remaining / made

    def __str__(self) -> str:
        seconds = self.seconds()
        if seconds is None:
            return ""
        if seconds < 45:
            return "under a minute of model calls left"
        span = f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
        return f"about {span} of model calls left"
