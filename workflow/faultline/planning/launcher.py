"""What the workflow does for `faultline run`: lock the results, and say where the reports go."""

import fcntl
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from faultline.errors import FaultlineError
from faultline.jobs.messages import LAUNCHED, NOTICE, REPORTS
from faultline.planning.layout import Layout


@cache  # keeps the file open, and so locked, for as long as Snakemake lives
def _lock(path: Path, wait: bool) -> TextIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w")
    except OSError as error:
        raise FaultlineError(
            f"{path.parents[1]}: {error.strerror}. Set `results` to a folder that you can write to."
        ) from error
    with suppress(OSError):  # some network file systems have no locks
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if wait:
                print(f"{NOTICE}Waiting for another run in {path.parents[1]}.", file=sys.stderr)
                fcntl.flock(file, fcntl.LOCK_EX)
    return file


def begin(layout: Layout, audits: list[str], experiments: list[str]) -> None:
    """Plain Snakemake never waits here, because it keeps its own lock."""
    launched = bool(os.environ.get(LAUNCHED))
    _lock(Path(layout.cache).absolute() / "lock", launched)
    if launched:
        files = {name: [layout.verdicts(name), layout.report(name)] for name in audits}
        files |= {name: [layout.verdicts(name), f"{layout.results}/{name}"] for name in experiments}
        absolute = {name: [str(Path(f).absolute()) for f in both] for name, both in files.items()}
        print(REPORTS + json.dumps(absolute), file=sys.stderr)
