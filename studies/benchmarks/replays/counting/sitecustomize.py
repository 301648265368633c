"""On PYTHONPATH, this makes every process append its model calls to the file `CALLS_FILE`."""

import os
from pathlib import Path
from typing import Any

import onnxruntime

_run = onnxruntime.InferenceSession.run


def _counted(session: Any, outputs: list[str], feed: dict[str, Any], *rest: Any) -> Any:
    # A job's output goes to its log, whose folder is named after its rule.
    log = Path("/proc/self/fd/1").resolve()
    with Path(os.environ["CALLS_FILE"]).open("a") as file:
        print(log, len(next(iter(feed.values()))), sep="\t", file=file)
    return _run(session, outputs, feed, *rest)


onnxruntime.InferenceSession.run = _counted
