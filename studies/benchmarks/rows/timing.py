"""Two ways to one answer, timed in turns so that a busy machine slows both."""

import time
from collections.abc import Callable

import numpy as np


def in_turns(ours: Callable, peer: Callable, rounds: int, **tolerance: float) -> tuple[float, ...]:
    """Median seconds of each, and the median ratio. A first round warms up and compares."""
    np.testing.assert_allclose(ours(), peer(), **tolerance)
    seconds = np.empty((rounds, 2))
    for turn, side in np.ndindex(seconds.shape):
        started = time.perf_counter()
        (ours, peer)[side]()
        seconds[turn, side] = time.perf_counter() - started
    return *np.median(seconds, axis=0), np.median(seconds[:, 1] / seconds[:, 0])
