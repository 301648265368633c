"""On PYTHONPATH, this makes every process append its model calls to the file `CALLS_FILE`."""

import os
from collections.abc import Mapping, Sized
from pathlib import Path

import onnxruntime

_run = onnxruntime.InferenceSession.run


def _run_and_count(
    session: object, outputs: list[str], feed: Mapping[str, Sized], *options: object
) -> object:
    # A job's output goes to its log, whose folder is named after its rule.
    log = Path("/proc/self/fd/1").resolve()
    batch_size = len(next(iter(feed.values())))
    with Path(os.environ["CALLS_FILE"]).open("a") as file:
        print(log, batch_size, sep="\t", file=file)
    return _run(session, outputs, feed, *options)


onnxruntime.InferenceSession.run = _run_and_count
