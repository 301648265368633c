"""Audits of an invented log: the first findings, the growth with its rows, and one more window."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from studies.common.timing import FAULTLINE, Workspace, measure_command, time_command
from studies.config import Waiting
from studies.log_check import invent_log
from studies.waiting.costs import RUN, Cost

_IMPORTS = (sys.executable, "-c", "import pandas, sklearn, snakemake.api")
_N_WINDOWS = 100


def _start_project(old: pd.DataFrame, new: pd.DataFrame, folder: Path) -> None:
    """With the config that `init` writes."""
    folder.mkdir(exist_ok=True)
    old.to_csv(folder / "old.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    time_command([*FAULTLINE, "init", "--table", "old.csv", "--candidate", "new.csv"], folder)


def _start_with_halves(n_rows: int, folder: Path) -> None:
    log = invent_log(n_rows)
    _start_project(log[: n_rows // 2], log[n_rows // 2 :], folder)


def _time_first_run(folder: Path) -> tuple[float, float]:
    """The seconds until the first findings, and until the end."""
    for earlier in ("results", ".snakemake"):
        shutil.rmtree(folder / earlier, ignore_errors=True)
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, RUN)), cwd=folder, stderr=subprocess.PIPE) as run:
        (first,) = (time.perf_counter() for line in run.stderr or [] if line.startswith(b"So far"))
    assert run.returncode == 0
    return first - start, time.perf_counter() - start


def first_findings(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    folder = workspace.scratch
    _start_with_halves(5000, folder)
    rounds = [
        (*_time_first_run(folder), time_command(_IMPORTS, folder)) for _ in range(settings.rounds)
    ]
    first, whole, imports = np.median(rounds, axis=0)
    beside = "importing pandas, scikit-learn and Snakemake"
    yield Cost("The first findings of a log of 5,000 rows", beside, "s", first, imports, goal=2)
    yield Cost("Its report", beside, "s", whole, imports)


def growth(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    n_large = settings.log_rows // 2
    n_small = n_large // 10
    usages = []
    for n_rows in (n_large, n_small):
        folder = workspace.scratch / str(n_rows)
        _start_with_halves(n_rows, folder)
        usages.append(measure_command(RUN, folder))
    large, small = usages
    work = f"A log of {n_large:,} rows"
    beside = f"one of {n_small:,}"
    yield Cost(work, beside, "s", large.seconds, small.seconds, goal=10)
    yield Cost(work, beside, "MB", large.peak_mb, small.peak_mb, goal=10)


def new_window(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    """Up to the monitor's tables. The reference is as large as a window."""
    folder = workspace.scratch
    size = settings.log_rows // _N_WINDOWS
    log = invent_log(settings.log_rows + 2 * size)
    _start_project(log[:size], log[size:-size], folder)
    config = yaml.safe_load((folder / "faultline.yaml").read_bytes())
    (audit,) = config["audits"].values()
    audit["monitor"] = {"every": size}
    (folder / "faultline.yaml").write_text(yaml.safe_dump(config))

    command = [*RUN, "--until", "watch_windows"]
    first = time_command(command, folder)
    log[-size:].to_csv(folder / "new.csv", index=False, header=False, mode="a")
    second = time_command(command, folder)
    (job_log,) = folder.glob("results/_logs/watch_windows/*.log")
    assert f"Tested 1 of {_N_WINDOWS + 1} windows" in job_log.read_text()
    work = f"One more window on {settings.log_rows:,} rows"
    yield Cost(work, "the first run", "s", second, first, goal=0.2)
