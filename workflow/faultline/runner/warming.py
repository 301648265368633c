"""Start the warm process that a local run's jobs are forked from."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultline.runner.messages import WARM

_LONGEST_ADDRESS = 100  # bytes in a socket's path


@contextmanager
def kept_warm() -> Iterator[subprocess.Popen[bytes] | None]:
    """Only on Linux, since macOS's libraries do not survive a fork."""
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
            with process:  # it ends when its input is closed
                yield process
        finally:
            del os.environ[WARM]
