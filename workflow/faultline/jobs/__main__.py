"""Start one job: `python -m faultline.jobs MODULE:FUNCTION FILES LOG THREADS`, settings on stdin.

Where the run keeps a warm process, the job is forked from that, and this one only waits.
"""

import json
import os
import socket
import sys
from pathlib import Path

from faultline.jobs.messages import ERROR, WARM


def main() -> int:
    job = [*sys.argv[1:], sys.stdin.read()]
    with socket.socket(socket.AF_UNIX) as warm:
        if not os.environ.get(WARM) or warm.connect_ex(os.environ[WARM]):
            from faultline.jobs.running import run_logged

            return run_logged(*job)
        warm.sendall(json.dumps([job, dict(os.environ)]).encode() + b"\n")
        if code := warm.recv(1):
            return code[0]
    with Path(job[2]).open("a", encoding="utf-8") as log:
        print(f"{ERROR}{job[2]}: the job was killed. Check that it has enough memory.", file=log)
    return 1


if __name__ == "__main__":
    sys.exit(main())
