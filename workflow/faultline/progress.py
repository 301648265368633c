"""Progress within a job. The job passes it on to the launcher, which draws the bars."""

from collections.abc import Callable

LISTENERS: list[Callable[[int, int], None]] = []


def announce(done: int, total: int, step: int = 1) -> None:
    """At most once a percent. `step` is how much was done since the last call."""
    if done * 100 // total != (done - step) * 100 // total:
        for listener in LISTENERS:
            listener(done, total)
