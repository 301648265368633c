"""How long a run's model calls will still take, at the pace that it has kept so far."""

import time
from collections.abc import Callable


class TimeLeft:
    """Jobs go by their labels. Time counts only while one that calls a model is running."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._since = clock, 0.0
        self._calls: dict[str, int] = {}
        self._shares: dict[str, float] = {}
        self._running: set[str] = set()
        self._busy = self._busy_at_last_call = 0.0

    def expect(self, calls: dict[str, int]) -> None:
        self._calls |= calls

    def advance(self, job: str, share: float) -> None:
        """A job has started at 0, and has ended at 1."""
        if not self._calls.get(job) or self._shares.get(job) == 1:
            return
        now = self._clock()
        self._busy += (now - self._since) * bool(self._running)
        self._since, self._shares[job] = now, share
        if share:
            self._busy_at_last_call = self._busy
        (self._running.discard if share == 1 else self._running.add)(job)

    def seconds(self) -> float | None:
        made = sum(self._calls[job] * share for job, share in self._shares.items())
        left = sum(self._calls.values()) - made
        return self._busy_at_last_call * left / made if self._busy_at_last_call and left else None

    def __str__(self) -> str:
        if (seconds := self.seconds()) is None:
            return ""
        if seconds < 45:
            return "under a minute of model calls left"
        span = f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
        return f"about {span} of model calls left"
