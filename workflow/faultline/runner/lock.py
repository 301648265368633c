"""One run at a time in a folder. Unlike Snakemake's lock, this one ends with a killed run."""

import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faultline.errors import unwritable
from faultline.runner.messages import tell


@contextmanager
def locked(results: str, name: str = "lock") -> Iterator[None]:
    path = Path(results, "_cache", name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w")
    except OSError as error:
        raise unwritable(error, results) from error
    with file:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(notice := f"Waiting for another run in {results}.", file=sys.stderr)
                tell("notice", text=notice)
                fcntl.flock(file, fcntl.LOCK_EX)
        yield
