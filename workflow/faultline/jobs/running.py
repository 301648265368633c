"""Run one job, with its output and errors in its log.

Outputs are written to a scratch folder and moved into place only when the job has succeeded.
"""

import glob
import importlib
import inspect
import json
import logging
import os
import shutil
import tempfile
import traceback
from pathlib import Path
from typing import Any

from faultline import progress
from faultline.errors import FaultlineError
from faultline.jobs.messages import ERROR, LAUNCHED, PROGRESS


def run(
    name: str, files: dict[str, Any], settings: dict[str, Any], log: Path, threads: int
) -> None:
    from pydantic import validate_call

    module, function = name.split(":")
    job = getattr(importlib.import_module(f"faultline.jobs.{module}"), function)
    for stale in log.parent.glob(f"{glob.escape(log.name)}.*.tmp"):  # left by a killed run
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(".tmp", f"{log.name}.", log.parent) as scratch:
        moves: dict[Path, str] = {}

        def staged(path: str | list[str]) -> Any:
            if isinstance(path, list):
                return [staged(one) for one in path]
            temporary = Path(scratch) / f"{len(moves)}-{Path(path).name}"
            moves[temporary] = path
            return temporary

        arguments = settings | files["input"] | {k: staged(v) for k, v in files["output"].items()}
        if "threads" in inspect.signature(job).parameters:
            arguments["threads"] = threads
        validate_call(job)(**arguments)
        for temporary, path in moves.items():
            shutil.move(temporary, path)


def use_one_thread() -> None:
    """Jobs bring their own threads. BLAS on several would make sums depend on the core count."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def run_logged(name: str, files: str, log: str, threads: str, settings: str) -> int:
    """Takes the command's arguments, and returns its exit code."""
    use_one_thread()
    if os.environ.get(LAUNCHED):
        label = "/".join(Path(log).with_suffix("").parts[-2:]).replace("%", "%%")
        handler = logging.StreamHandler(os.fdopen(os.dup(2), "w"))
        handler.setFormatter(logging.Formatter(f"{PROGRESS}%(message)s {label}"))
        progress.LOGGER.addHandler(handler)
        progress.LOGGER.setLevel(logging.INFO)
    with Path(log).open("w", encoding="utf-8", buffering=1) as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        print(f"Running {name} on {threads} thread(s).", file=file)
        try:
            run(name, json.loads(files), json.loads(settings), Path(log), int(threads))
        except FaultlineError as error:
            message = str(error)
        except Exception as error:
            traceback.print_exc(file=file)
            message = f"{type(error).__name__}: {error}. The traceback is in {log}."
        else:
            print("Done.", file=file)
            return 0
        file.writelines(f"{ERROR}{line}\n" for line in message.split("\n"))
        return 1
