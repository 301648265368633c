"""The model calls and the seconds of a newcomer's two commands, on a model of an X-ray's view."""

import os
import time
from pathlib import Path

import onnx
import pandas as pd

from faultline.models.training import export_head, fit_head
from faultline.parallel import batches
from studies.common.datasets import main_file
from studies.common.models import bare_session, image_input
from studies.common.results import Measurements
from studies.common.timing import CHECKOUT, FAULTLINE, Workspace, time_command
from studies.config import FirstAudit
from studies.sampling.recording import N_AUDITED, Recording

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
    session = bare_session(spec.path, 1)
    for part in batches(len(files), spec.batch):
        session.run(
            None, spec.input.feed([image_input(spec).load(str(file)) for file in files[part]])
        )
    return time.perf_counter() - start


def measure(settings: FirstAudit, workspace: Workspace) -> Measurements:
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
    seconds = time_command([*FAULTLINE, *init], folder, counting)
    seconds += time_command([*FAULTLINE, "run", "faultline.yaml", "--cores", 1], folder, counting)

    calls = pd.read_csv(calls_file, sep="\t", names=["log", "calls"])
    # The output of `init` goes to this benchmark's log, which lies outside the audit's folder.
    in_audit = calls["log"].str.startswith(str(folder.resolve()))
    calls["rule"] = calls["log"].str.extract(r"/_logs/(\w+)/")[0].where(in_audit).fillna("init")
    table = calls.groupby("rule")["calls"].sum().sort_values(ascending=False).reset_index()
    n_calls = table["calls"].sum()
    n_xrays = len(recording.table)
    bare = _bare_seconds(recording)
    verdicts = [
        f"{n_calls:,} calls are {n_calls / n_xrays:.1f} times a bare prediction of "
        f"{n_xrays} X-rays.",
        f"{seconds:,.0f} s are {seconds / bare:.1f} times its {bare:.0f} s, on one core each.",
    ]
    return Measurements(table, verdicts)
