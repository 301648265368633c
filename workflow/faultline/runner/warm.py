"""The warm process: it imports each job's libraries once, and forks the jobs of a local run.

Importing takes longer than most jobs' work. If the run is killed, that closes its standard input,
and so ends it.
"""

import dis
import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from faultline.runner.execution import load_function, run_logged, use_one_thread
from faultline.runner.messages import WARM

_LONGEST_ADDRESS = 100  # bytes in a socket's path
# What the first findings of nearly every run need, in the order in which they do.
_PRELOADED = (
    "pandas",
    "faultline.data.jobs",
    "scipy.stats",
    "sklearn.neighbors",
)
# For each module, what jobs would otherwise each import on first use.
_IMPORTED_ON_USE = {
    "matplotlib": ["matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"],
    "pandas": ["pandas.io.formats.csvs", "scipy.stats", "scipy.ndimage"],
    "scipy": ["scipy.special"],
    "faultline.stats.components": ["scipy.linalg", "scipy.optimize", "sklearn.neighbors"],
}


@dataclass(frozen=True)
class _Request:
    """As submit.py sends it."""

    log: str
    threads: str
    folder: str
    environment: dict[str, str]


@contextmanager
def kept_warm() -> Iterator[subprocess.Popen[bytes] | None]:
    """Starts the process. Only on Linux, since macOS's libraries do not survive a fork.

    Until the first job comes, it imports the usual libraries.
    """
    with tempfile.TemporaryDirectory(prefix="faultline-") as folder:  # only its owner can enter
        address = Path(folder, "jobs")
        if sys.platform != "linux" or WARM in os.environ or len(bytes(address)) > _LONGEST_ADDRESS:
            yield None
            return
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen(socket.SOMAXCONN)
            command = [sys.executable, "-P", "-m", "faultline.runner.warm", str(listener.fileno())]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        os.environ[WARM] = str(address)
        try:
            yield process
        finally:
            del os.environ[WARM]
            with process:
                process.terminate()  # it may be in the middle of an import


def _import_for(request: _Request) -> None:
    importlib.import_module("pydantic.validate_call_decorator")
    with suppress(Exception):  # the job meets the same error, and logs it
        function = load_function(Path(request.folder, request.log))
        for instruction in dis.get_instructions(function):
            if instruction.opname == "IMPORT_NAME":  # a slow import within the job's function
                importlib.import_module(instruction.argval)
        for library in _IMPORTED_ON_USE.keys() & sys.modules:
            for module in _IMPORTED_ON_USE[library]:
                importlib.import_module(module)


def _run_forked(client: socket.socket, request: _Request) -> NoReturn:
    def end_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.chdir(request.folder)
        os.environ.update(request.environment)
        gc.enable()
        threading.Thread(target=end_with_client, daemon=True).start()
        exit_code = run_logged(request.log, request.threads, is_forked=True)
        sys.stdout.flush()
        client.sendall(bytes([exit_code]))
    finally:
        os._exit(0)


def _serve(listener: socket.socket) -> None:
    use_one_thread()
    gc.disable()  # what is imported lives on, so looking for garbage in it is wasted
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # clients report how their jobs end
    for module in _PRELOADED:
        if select.select([listener, sys.stdin], [], [], 0)[0]:
            break
        importlib.import_module(module)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client, client.makefile("rb") as lines:
            line = lines.readline()
            if not line.endswith(b"\n"):
                continue
            request = _Request(**json.loads(line))
            _import_for(request)
            gc.freeze()  # or each job's collector would touch, and so copy, all the libraries
            if os.fork() == 0:
                listener.close()
                _run_forked(client, request)


if __name__ == "__main__":
    inherited = socket.socket(fileno=int(sys.argv[1]))
    with suppress(KeyboardInterrupt):
        _serve(inherited)
    shutil.rmtree(Path(inherited.getsockname()).parent, ignore_errors=True)
    os._exit(0)  # unloading the libraries is slow
