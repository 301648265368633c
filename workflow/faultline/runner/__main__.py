"""Start one job: `python -m faultline.runner LOG THREADS`. Its order lies beside the log.

Where the run keeps a warm process, the job is forked from that, and this one only waits.
"""

import json
import os
import socket
import sys
from pathlib import Path

from faultline.runner.messages import ERROR, WARM


def main(log: str, threads: str) -> int:
    address = os.environ.get(WARM)
    with socket.socket(socket.AF_UNIX) as warm:
        is_connected = address and warm.connect_ex(address) == 0
        if not is_connected:
            from faultline.runner.execution import run_logged

            return run_logged(log, threads)
        request = {
            "log": log,
            "threads": threads,
            "folder": str(Path.cwd()),
            "environment": dict(os.environ),
        }
        warm.sendall(json.dumps(request).encode() + b"\n")
        if exit_code := warm.recv(1):
            return exit_code[0]
    with Path(log).open("a", encoding="utf-8") as file:
        print(f"{ERROR}{log}: the job was killed. Check that it has enough memory.", file=file)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
