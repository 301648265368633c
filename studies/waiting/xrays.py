"""The model calls and the seconds of a newcomer's two commands, on a model of an X-ray's view."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import onnx
import pandas as pd

from faultline.models.training import export_head, fit_head
from faultline.parallel import batches
from studies.common.datasets import main_file
from studies.common.models import bare_session, image_input
from studies.common.timing import CHECKOUT, FAULTLINE, Workspace, time_command
from studies.config import Waiting
from studies.sampling.recording import N_AUDITED, Recording
from studies.waiting.costs import CORES, RUN, Cost

_CALL_COUNTER = CHECKOUT / "studies/common/counting"


def _save_view_model(recording: Recording, path: Path) -> None:
    embeddings = recording.embed(recording.samples[N_AUDITED:])
    labels = recording.table["view"].iloc[N_AUDITED:] == "PA"
    onnx.save(export_head(recording.spec, *fit_head(embeddings, labels, l2=100)), path)


def _bare_seconds(recording: Recording) -> float:
    """To read the files and run the network on them, with onnxruntime alone."""
    spec = recording.spec
    files = recording.table["source"]
    start = time.perf_counter()
    session = bare_session(spec.path, CORES)
    for part in batches(len(files), spec.batch):
        session.run(
            None, spec.input.feed([image_input(spec).load(str(file)) for file in files[part]])
        )
    return time.perf_counter() - start


def default_audit(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    folder = workspace.scratch
    recording = Recording("xrays", workspace.folders, folder, settings.pixels)
    _save_view_model(recording, folder / "view.onnx")

    calls_file = folder / "calls.tsv"
    python_path = filter(None, [str(_CALL_COUNTER), os.environ.get("PYTHONPATH")])
    counting = {"PYTHONPATH": os.pathsep.join(python_path), "CALLS_FILE": str(calls_file)}
    init = [
        *("init", "--model", "view.onnx", "--label", "view"),
        *("--table", main_file(workspace.folders, "cxr_nih")),
        *("--candidate", main_file(workspace.folders, "cxr_hannover")),
        *("--set", f"preprocess.size=[{settings.pixels}, {settings.pixels}]"),
    ]
    time_command([*FAULTLINE, *init], folder)
    print((folder / "faultline.yaml").read_text())
    bare = _bare_seconds(recording)
    seconds = time_command(RUN, folder, counting)
    bare = (bare + _bare_seconds(recording)) / 2

    calls = pd.read_csv(calls_file, sep="\t", names=["log", "calls"])
    rules = calls["log"].str.extract(r"/_logs/(\w+)/")[0]
    print(calls.groupby(rules)["calls"].sum().sort_values(ascending=False).to_string())
    n_xrays = len(recording.table)
    work = f"The default audit of {n_xrays} X-rays"
    yield Cost(work, "predicting them once", "s", seconds, bare, goal=15)
    yield Cost(work, "predicting them once", "model calls", calls["calls"].sum(), n_xrays)
