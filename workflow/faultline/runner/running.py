"""Run one job from its order, with its output and errors in its log.

Outputs are written to a scratch folder and moved into place only when the job has succeeded.
"""

import glob
import inspect
import json
import os
import pkgutil
import resource
import shutil
import tempfile
import traceback
from pathlib import Path
from typing import Any

from faultline import progress
from faultline.digests import file_digest
from faultline.errors import NO_ROOM, FaultlineError, unwritable
from faultline.runner.messages import error_lines, job_label, tell
from faultline.runner.receipts import inputs_digest
from faultline.snapshot import check_stamps, write_whole


def run(order: dict[str, Any], log: Path, threads: int, forked: bool) -> None:
    from pydantic import validate_call

    job = pkgutil.resolve_name(f"faultline.{order['name']}")
    for stale in log.parent.glob(f"{glob.escape(log.name)}.*.tmp"):  # left by a killed run
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(".tmp", f"{log.name}.", log.parent) as scratch:
        moves: dict[Path, str] = {}

        def staged(file: Any) -> Any:
            if isinstance(file, list):
                return list(map(staged, file))
            if isinstance(file, dict):  # a declared table
                return file | {"path": staged(file["path"])}
            moves[temporary := Path(scratch, f"{len(moves)}-{Path(file).name}")] = file
            return temporary

        arguments = order.pop("arguments") | {k: staged(v) for k, v in order["outputs"].items()}
        if "threads" in inspect.signature(job).parameters:
            arguments["threads"] = threads
        try:
            validate_call(job)(**arguments)
        finally:
            check_stamps(order["stamps"])
        # A folder is not hashed, so its recipe stands for its content.
        made = [order["recipe"] if path.is_dir() else file_digest(path) for path in moves]
        for temporary, path in moves.items():
            shutil.move(temporary, path)
    used = resource.getrusage(resource.RUSAGE_SELF)
    usage = {
        "max_rss": round(used.ru_maxrss / 1024, 2),
        "cpu_time": round(used.ru_utime + used.ru_stime, 2),
    }
    receipt = {"recipe": order["recipe"], "inputs": inputs_digest(order["before"]), "outputs": made}
    write_whole(json.dumps(receipt | {"forked": forked and usage}).encode(), Path(order["receipt"]))


def use_one_thread() -> None:
    """Jobs bring their own threads. BLAS on several would make sums depend on the core count."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def run_logged(log: str, threads: str, *, forked: bool = False) -> int:
    """Takes the command's arguments, and returns its exit code."""
    use_one_thread()
    terminal, label = os.dup(2), job_label(log)
    tell("started", terminal, job=label)
    progress.LISTENERS.append(
        lambda done, total: tell("progress", terminal, done=done, total=total, job=label)
    )
    try:
        with Path(log).open("w", encoding="utf-8", buffering=1) as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
            name, _, order = Path(f"{log}.order").read_text("utf-8").partition("\n")
            print(f"Running {name} on {threads} thread(s).", file=file)
            try:
                run(json.loads(order), Path(log), int(threads), forked)
            except FaultlineError as error:
                message = str(error)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in NO_ROOM:
                    raise
                traceback.print_exc(file=file)
                message = f"{type(error).__name__}: {error}. The traceback is in {log}."
            else:
                Path(f"{log}.order").unlink()
                print("Done.", file=file)
                return 0
            print(error_lines(message), file=file)
    except OSError as error:  # the log may have no room either
        os.write(terminal, f"{error_lines(unwritable(error, Path(log).parents[2]))}\n".encode())
    return 1
