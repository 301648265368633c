"""How many samples it takes to settle whether a share lies beyond a bound."""

import math

import numpy as np
import scipy

from faultline.stats.intervals import binomial_interval

_MAX_SIZE = 1e9
POWER = 0.8


def size_to_exclude(value: float, bound: float) -> float:
    """How many independent samples it takes for the interval of `value` to end at `bound`."""

    def clearance(log_size: float) -> float:
        interval = binomial_interval(value, math.exp(log_size))
        return interval.low - bound if bound < value else bound - interval.high

    min_log_size = -3
    max_log_size = math.log(_MAX_SIZE)
    if clearance(max_log_size) <= 0:
        return math.inf
    if clearance(min_log_size) >= 0:
        return math.exp(min_log_size)
    return math.exp(scipy.optimize.brentq(clearance, min_log_size, max_log_size))


def size_for_power(expected: float, bound: float) -> float:
    """From this many independent samples on, the exact interval excludes `bound` with `POWER`.

    The power of an exact test does not rise steadily, so this is the size after its last dip.
    """
    if bound > expected:
        expected, bound = 1 - expected, 1 - bound
    sizes = np.unique(np.geomspace(1, _MAX_SIZE, 20_000).round())
    most_hits_that_fail = scipy.stats.binom.isf(0.025, sizes, bound)
    power = scipy.stats.binom.sf(most_hits_that_fail, sizes, expected)
    last_dip = np.flatnonzero(power < POWER).max(initial=-1)
    return float(np.append(sizes, math.inf)[last_dip + 1])
