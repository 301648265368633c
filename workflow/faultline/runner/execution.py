"""Run one job from its order, with its output and errors in its log.

Outputs are written to a scratch folder, and moved into place only when the job has succeeded. It
then leaves a receipt, by which the results prove that they are current wherever they are moved.
"""

import glob
import inspect
import json
import os
import resource
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

from faultline.deferred import Function
from faultline.digests import check_stamps, file_digest, text_digest, write_whole
from faultline.errors import NO_ROOM, FaultlineError, unwritable
from faultline.parallel import PROGRESS_LISTENERS
from faultline.runner.messages import error_lines, job_label, tell


@dataclass(frozen=True)
class Receipt:
    recipe: str  # the digest of its code, its arguments and the user's files
    inputs: str  # the digest of what the jobs before it made
    outputs: list[str]  # the digest of each file
    usage: dict[str, float] | None  # of a forked job, which Snakemake cannot measure


def read_receipt(path: str) -> Receipt | None:
    try:
        return Receipt(**json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def inputs_digest(receipt_files: Iterable[str]) -> str:
    receipts = map(read_receipt, receipt_files)
    return text_digest(receipt and receipt.outputs for receipt in receipts)


@dataclass(frozen=True)
class _IssuedOrder:
    """As `Order.issue` writes it."""

    arguments: dict[str, object]
    outputs: dict[str, object]
    stamps: dict[str, str]
    recipe: str
    receipt_file: str
    upstream_receipts: list[str]


def order_file(log: str | Path) -> Path:
    return Path(f"{log}.order")


def load_function(log: str | Path) -> Callable[..., object]:
    """Imports the function that a job's order names."""
    with order_file(log).open(encoding="utf-8") as file:
        module, name, import_root = json.loads(file.readline())
    if module.partition(".")[0] not in sys.modules:  # a job of the including workflow's own
        sys.path.append(import_root)
    return Function(module, name).load()


class _Staging:
    """Gives a job scratch files in place of its outputs."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.destinations: dict[Path, str] = {}

    def redirect(self, output: object) -> object:
        if isinstance(output, list):
            return [self.redirect(item) for item in output]
        if isinstance(output, dict):  # a declared table
            return output | {"path": self.redirect(output["path"])}
        scratch = Path(self._folder, f"{len(self.destinations)}-{Path(str(output)).name}")
        self.destinations[scratch] = str(output)
        return scratch


def _usage() -> dict[str, float]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "max_rss": round(usage.ru_maxrss / 1024, 2),
        "cpu_time": round(usage.ru_utime + usage.ru_stime, 2),
    }


def _run(log: Path, threads: int, is_forked: bool) -> None:
    from pydantic import validate_call  # the command that only waits for a fork does without it

    function = load_function(log)
    print(f"Running {function.__module__}.{function.__name__} on {threads} thread(s).", flush=True)
    order = _IssuedOrder(**json.loads(order_file(log).read_bytes().partition(b"\n")[2]))
    for stale in log.parent.glob(f"{glob.escape(log.name)}.*.tmp"):  # left by a killed run
        shutil.rmtree(stale, ignore_errors=True)

    with tempfile.TemporaryDirectory(".tmp", f"{log.name}.", log.parent) as folder:
        staging = _Staging(folder)
        outputs = {name: staging.redirect(output) for name, output in order.outputs.items()}
        arguments = order.arguments | outputs
        if "threads" in inspect.signature(function).parameters:
            arguments["threads"] = threads
        try:
            validate_call(function)(**arguments)
        finally:
            check_stamps(order.stamps)
        # A folder is not hashed, so its recipe stands for its content.
        digests = [
            order.recipe if scratch.is_dir() else file_digest(scratch)
            for scratch in staging.destinations
        ]
        for scratch, destination in staging.destinations.items():
            shutil.move(scratch, destination)

    receipt = Receipt(
        recipe=order.recipe,
        inputs=inputs_digest(order.upstream_receipts),
        outputs=digests,
        usage=_usage() if is_forked else None,
    )
    write_whole(json.dumps(asdict(receipt)).encode(), Path(order.receipt_file))


def use_one_thread() -> None:
    """Jobs bring their own threads. BLAS on several would make sums depend on the core count."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def _run_into(file: TextIO, log: Path, threads: int, is_forked: bool) -> int:
    try:
        _run(log, threads, is_forked)
    except FaultlineError as error:
        message = str(error)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise
        traceback.print_exc(file=file)
        message = f"{type(error).__name__}: {error}. The traceback is in {log}."
    else:
        order_file(log).unlink()
        print("Done.", file=file)
        return 0
    print(error_lines(message), file=file)
    return 1


def run_logged(log: str, threads: str, *, is_forked: bool = False) -> int:
    """Takes the command's arguments, and returns its exit code."""
    use_one_thread()
    terminal = os.dup(2)
    label = job_label(log)
    tell("started", terminal, job=label)
    PROGRESS_LISTENERS.append(
        lambda done, total: tell("progress", terminal, done=done, total=total, job=label)
    )
    try:
        with Path(log).open("w", encoding="utf-8", buffering=1) as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
            return _run_into(file, Path(log), int(threads), is_forked)
    except OSError as error:  # the log may have no room either
        results = Path(log).parents[2]
        os.write(terminal, f"{error_lines(unwritable(error, results))}\n".encode())
        return 1
