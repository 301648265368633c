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
    with socket.socket(socket.AF_UNIX) as warm:
        if not os.environ.get(WARM) or warm.connect_ex(os.environ[WARM]):
            from faultline.runner.running import run_logged

            return run_logged(log, threads)
        with Path(f"{log}.order").open(encoding="utf-8") as order:
            module = "faultline." + order.readline().partition(":")[0]
        request = [module, [log, threads], str(Path.cwd()), dict(os.environ)]
        warm.sendall(json.dumps(request).encode() + b"\n")
        if code := warm.recv(1):
            return code[0]
    with Path(log).open("a", encoding="utf-8") as file:
        print(f"{ERROR}{log}: the job was killed. Check that it has enough memory.", file=file)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
