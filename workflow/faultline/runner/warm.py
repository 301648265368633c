"""The warm process: it imports each job's libraries once, and forks the jobs of a local run.

Importing takes longer than most jobs' work. It lives until its standard input is closed.
"""

import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from faultline.runner.running import run_logged, use_one_thread

# What jobs would otherwise each import on first use.
_LAZY = {
    "matplotlib": ["matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"],
    "pandas": ["pandas.io.formats.csvs", "scipy.stats", "scipy.ndimage"],
    "scipy": ["scipy.special"],
}


def _forked(
    client: socket.socket, job: tuple[str, str], folder: str, environment: dict[str, Any]
) -> NoReturn:
    def end_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.chdir(folder)
        os.environ.update(environment)
        gc.enable()
        threading.Thread(target=end_with_client, daemon=True).start()
        code = run_logged(*job, forked=True)
        sys.stdout.flush()
        client.sendall(bytes([code]))
    finally:
        os._exit(0)


def serve(listener: socket.socket) -> None:
    use_one_thread()
    gc.disable()  # what is imported lives on, so looking for garbage in it is wasted
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # clients report how their jobs end
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client, client.makefile("rb") as lines:
            if not (request := lines.readline()).endswith(b"\n"):
                continue
            module, job, folder, environment = json.loads(request)
            importlib.import_module("pydantic.validate_call_decorator")
            with suppress(Exception):  # the job meets the same error, and logs it
                importlib.import_module(module)
                for name in (name for key in _LAZY.keys() & sys.modules for name in _LAZY[key]):
                    importlib.import_module(name)
            gc.freeze()  # or each job's collector would touch, and so copy, all the libraries
            if not os.fork():
                listener.close()
                _forked(client, job, folder, environment)


if __name__ == "__main__":
    inherited = socket.socket(fileno=int(sys.argv[1]))
    with suppress(KeyboardInterrupt):
        serve(inherited)
    shutil.rmtree(Path(inherited.getsockname()).parent, ignore_errors=True)  # if the run was killed
    os._exit(0)  # the launcher waits for this process, and unloading the libraries is slow
