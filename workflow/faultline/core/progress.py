"""Progress within a job. The job passes it on to the launcher, which draws the bars."""

from collections.abc import Callable

LISTENERS: list[Callable[[int, int], None]] = []


def announce(done: int, total: int) -> None:
    """At most once a percent."""
    if done * 100 // total != (done - 1) * 100 // total:
        for listener in LISTENERS:
            listener(done, total)
