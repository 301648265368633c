"""Why Faultline reads dates that are all digits itself, and leaves the others to dateutil.

Each reader gets the cells of a column whose dates have the day first.
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

import pandas as pd
from dateutil import parser

from faultline.data.dates import EPOCH, parse_days
from faultline.errors import FaultlineError
from studies.common.results import Row

EXPECTED = {
    "04/03/2024": "2024-03-04",
    "4 March 2024": "2024-03-04",
    "2024-03-04": "2024-03-04",
    "2024/3/4": "2024-03-04",
    "20240304": "2024-03-04",
    "2024:03:04": "2024-03-04",  # EXIF
    "2024年3月4日": "2024-03-04",
    "45355": "2024-03-04",  # a spreadsheet's serial number
    "1709553600": "2024-03-04",  # Unix time
    "04/03/70": "1970-03-04",
    "03/31/2024": "refused",  # it has the month first
}


def day_first(cell: str) -> bool:
    """Told that the day is first, both libraries would also read 2024-03-04 as 3 April."""
    return not cell[:4].isdigit()


def read_with_faultline(cell: str) -> date:
    (days,) = parse_days([cell], "day_first", str)
    return EPOCH + timedelta(days or 0)


READERS: dict[str, Callable[[str], date]] = {
    "faultline": read_with_faultline,
    "dateutil": lambda cell: parser.parse(cell, dayfirst=day_first(cell)).date(),
    "pandas": lambda cell: pd.to_datetime(cell, format="mixed", dayfirst=day_first(cell)).date(),
}


def outcome(read: Callable[[str], date], cell: str) -> str:
    try:
        return read(cell).isoformat()
    except (FaultlineError, ValueError, OverflowError):
        return "refused"


def compare() -> Iterator[Row]:
    for name, read in READERS.items():
        outcomes = {cell: outcome(read, cell) for cell in EXPECTED}
        wrong = [f"{cell} as {day}" for cell, day in outcomes.items() if day != EXPECTED[cell]]
        result = f"{len(wrong)} of {len(EXPECTED)} wrong"
        if wrong:
            result += f" ({'; '.join(wrong)})"
        yield {"case": "Dates", "implementation": name, "result": result}
