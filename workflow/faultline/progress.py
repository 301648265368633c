"""Progress within a job. The job passes it on to the launcher, which draws the bars."""

from collections.abc import Callable

LISTENERS: list[Callable[[int, int], None]] = []  # each is called with `done` and `total`


def report_progress(done: int, total: int, step: int = 1) -> None:
    """Tell the listeners, at most once a percent. `step` is the work done since the last call."""
    if done * 100 // total != (done - step) * 100 // total:
        for listener in LISTENERS:
            listener(done, total)
