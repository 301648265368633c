"""Start one job: `python -I -S submit.py LOG THREADS`. Its order lies beside the log.

Where the run keeps a warm process, the job is forked from that, and this one only waits. Every job
pays for this start, so it loads neither Faultline nor anything else that is installed.
"""

import json
import os
import socket
import sys

_WARM = "FAULTLINE_WARM"  # these two are as in messages.py
_ERROR = "Faultline error: "


def submit(log: str, threads: str) -> int:
    address = os.environ.get(_WARM)
    with socket.socket(socket.AF_UNIX) as warm:
        is_connected = address and warm.connect_ex(address) == 0
        if not is_connected:
            os.execl(sys.executable, sys.executable, "-P", "-m", "faultline.runner", log, threads)
        request = {
            "log": log,
            "threads": threads,
            "folder": os.getcwd(),
            "environment": dict(os.environ),
        }
        warm.sendall(json.dumps(request).encode() + b"\n")
        if exit_code := warm.recv(1):
            return exit_code[0]
    with open(log, "a", encoding="utf-8") as file:
        print(f"{_ERROR}{log}: the job was killed. Check that it has enough memory.", file=file)
    return 1


if __name__ == "__main__":
    sys.exit(submit(*sys.argv[1:]))
