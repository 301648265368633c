"""A candidate's rows, cut into windows. None depends on a later one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline import limits
from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.parallel import batches
from faultline.stages.monitor.config import Every

LEAST_ROWS = 100


@dataclass(frozen=True)
class Window:
    start: str  # its first day, or its first row
    rows: Array
    pooled: Array  # with those of the windows just before it, if it is small


def _cut(samples: Samples, every: Every) -> Iterator[tuple[str, Array]]:
    if isinstance(every, int):
        for part in batches(len(samples), every):
            yield f"row {samples.rows[part.start]}", np.arange(part.start, part.stop)
        return
    days = pd.Series(samples.days or [], dtype=float).dropna()
    periods = pd.to_datetime(days.astype(int).to_numpy().astype("M8[D]")).to_period(
        every[0].upper()
    )
    for period, rows in pd.Series(days.index).groupby(periods):
        yield f"{period.asfreq('D', 'start')}", rows.to_numpy()


def windows(samples: Samples, every: Every) -> list[Window]:
    """In order of time. A period with no rows has none, and a row with no date is in none."""
    found = list[Window]()
    for start, rows in _cut(samples, every):
        if len(found) == limits.WINDOWS:
            raise FaultlineError(
                f"{samples.table} has over {limits.WINDOWS:,} windows. Raise `monitor.every`."
            )
        pooled = rows
        for earlier in reversed(found):
            if len(pooled) >= LEAST_ROWS:
                break
            pooled = np.append(earlier.rows, pooled)
        found.append(Window(start, rows, pooled))
    return found
