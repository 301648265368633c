"""What the benchmarks share: where they work, and how they measure time and memory."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil  # type: ignore[import-untyped]
import yaml

from studies.common.datasets import Folders
from studies.common.design import Keys

CHECKOUT = Path(__file__).resolve().parents[2]
FAULTLINE = (sys.executable, "-m", "faultline")


@dataclass(frozen=True)
class Workspace:
    """All paths are absolute."""

    folders: Folders  # of the sets that the benchmark's settings ask for
    kept: Path  # for work that a later run takes up again
    scratch: Path  # removed when the benchmark ends


class Comparison(NamedTuple):
    """The costs of one piece of work, in seconds or in model calls."""

    ours: float
    peer: float
    ratio: float  # of the peer's to ours


def time_in_turns(
    ours: Callable[[], Any],
    peer: Callable[[], Any],
    n_rounds: int,
    *,
    rtol: float = 1e-7,
    atol: float = 0,
) -> Comparison:
    """Medians over rounds in which both take a turn, so that a busy machine slows both.

    A first round warms up, and checks that both give the same answer.
    """
    np.testing.assert_allclose(ours(), peer(), rtol=rtol, atol=atol)
    seconds = np.array([[time_call(ours), time_call(peer)] for _ in range(n_rounds)])
    our_median, peer_median = np.median(seconds, axis=0)
    return Comparison(our_median, peer_median, float(np.median(seconds[:, 1] / seconds[:, 0])))


def time_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_command(
    command: Sequence[object], folder: Path, environment: Mapping[str, str] | None = None
) -> float:
    """The seconds that the command takes in this folder. `environment` adds variables."""
    words = [str(word) for word in command]
    variables = {**os.environ, **(environment or {})}
    return time_call(lambda: subprocess.run(words, cwd=folder, env=variables, check=True))


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


def measure_command(command: Sequence[object], folder: Path) -> Usage:
    """The memory is that of all its processes together, with shared pages counted once."""
    start = time.perf_counter()
    peak = 0
    process = psutil.Popen([str(word) for word in command], cwd=folder)
    while process.poll() is None:
        with suppress(psutil.Error):  # a job has ended meanwhile
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(time.perf_counter() - start, peak / 1e6)


class RunProfile(NamedTuple):
    seconds: float
    # By rule, the most of any of its jobs: private_mb, with_mapped_mb and cpu_seconds.
    costs: pd.DataFrame
    jobs: list[str]  # the rule of each job that ran


def _sample_process(process: psutil.Process) -> dict[str, object]:
    words = process.cmdline()
    memory = process.memory_info()
    times = process.cpu_times()
    # A job's last arguments are its log, in a folder named after its rule, and its threads.
    is_job = "faultline.runner" in words
    return {
        "rule": Path(words[-2]).parent.name if is_job else "snakemake",
        "private_mb": (memory.rss - memory.shared) / 1e6,
        "with_mapped_mb": memory.rss / 1e6,
        "cpu_seconds": times.user + times.system,
    }


def profile_run(folder: Path, config: Keys, *flags: str) -> RunProfile:
    """Run a config, with each job started cold so that none shares its memory. Linux only.

    Snakemake's own record will not do: after 15 s, it looks at a job only twice a minute.
    """
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [*FAULTLINE, "run", "config.yaml", *flags]
    environment = os.environ | {"FAULTLINE_WARM": ""}
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        run = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    samples = []
    while run.poll() is None:
        with suppress(psutil.Error):  # a job has ended meanwhile
            for child in run.children(recursive=True):
                samples.append(_sample_process(child))
        time.sleep(0.05)
    seconds = time.perf_counter() - start

    output = (folder / "log").read_text()
    if run.returncode:
        raise RuntimeError(f"The run in {folder} failed:\n{output}")
    costs = pd.DataFrame(samples).groupby("rule").max().round().astype(int)
    return RunProfile(seconds, costs, re.findall(r"^\d+/\d+ (\w+)", output, re.MULTILINE))
