"""Start the warm process that a local run's jobs are forked from."""

import os
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from faultline.jobs.messages import WARM

_LONGEST_ADDRESS = 100  # bytes in a socket's path


@cache  # keeps the process's input open, and so the process alive, for as long as Snakemake lives
def keep_warm() -> subprocess.Popen[bytes] | None:
    """Only on Linux, since macOS's libraries do not survive a fork."""
    if sys.platform != "linux" or os.environ.get(WARM) == "":
        return None
    address = Path(tempfile.mkdtemp(prefix="faultline-")) / "jobs"  # only its owner can enter
    if len(bytes(address)) > _LONGEST_ADDRESS:
        address.parent.rmdir()
        return None
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-P", "-m", "faultline.jobs.warm", str(listener.fileno())]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    os.environ[WARM] = str(address)
    return process
