"""What the peers' scripts share. Each runs in an environment of its own, without Faultline."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from studies.scoreboard import WRITES_REPORTS

# Or they would look for updates, and report their use to their makers.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["DISABLE_LATEST_VERSION_CHECK"] = "True"


class Split(NamedTuple):
    table: pd.DataFrame
    # Those of the training data are missing if the model came as a file.
    embeddings: NDArray[np.float32] | None

    @property
    def y_proba(self) -> NDArray[np.float64]:
        return np.column_stack([1 - self.table["probability"], self.table["probability"]])


class Alarm(NamedTuple):
    check: str
    subjects: Sequence[int | str] = ()  # the rows or the names that it points at


def wants_report() -> bool:
    return WRITES_REPORTS in os.environ


def read_split(folder: Path, role: str) -> Split:
    path = folder / f"{role}.npy"
    return Split(pd.read_csv(folder / f"{role}.csv"), np.load(path) if path.exists() else None)


def check_cases(tool: str, check: Callable[[Split, Split, Split], Iterator[Alarm]]) -> None:
    """Check each case whose folder is an argument. The time leaves out loading the library."""
    for folder in map(Path, sys.argv[1:]):
        start = time.perf_counter()
        splits = [read_split(folder, role) for role in ("train", "reference", "candidate")]
        alarms = list(check(*splits))
        report = {"alarms": alarms, "seconds": time.perf_counter() - start}
        (folder / f"{tool}.json").write_text(json.dumps(report))
