"""What the peers' scripts share. Each runs in its own environment, without Faultline."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

# Or they would look for updates, and report their use to their makers.
os.environ |= dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE"), "1")
os.environ["DISABLE_LATEST_VERSION_CHECK"] = "True"

# A table and its embeddings. Those of the training data are missing if the model came as a file.
Side = tuple[pd.DataFrame, np.ndarray | None]
Alarm = tuple[str, list]  # the check that fired, and the rows or the names that it points at


def _side(folder: Path, role: str) -> Side:
    embeddings = folder / f"{role}.npy"
    return pd.read_csv(folder / f"{role}.csv"), np.load(embeddings) if embeddings.exists() else None


def serve(tool: str, check: Callable[[Side, Side, Side], Iterator[Alarm]]) -> None:
    """Checks each case whose folder is an argument. The time leaves out loading the library."""
    for folder in map(Path, sys.argv[1:]):
        start = time.perf_counter()
        alarms = list(check(*(_side(folder, role) for role in ("train", "reference", "candidate"))))
        found = {"alarms": alarms, "seconds": time.perf_counter() - start}
        (folder / f"{tool}.json").write_text(json.dumps(found))
