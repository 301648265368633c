"""Dates as people write them, as days since 1970. A time of day and its zone are passed over."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from dateutil import parser

from faultline.data.spelling import NO_VALUE
from faultline.errors import FaultlineError

Order = Literal["day_first", "month_first"]
EPOCH = date(1970, 1, 1)
_CLOCK = re.compile(r"(?<=\d)(T|,? +)\d{1,2}:\d\d.*$")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-/.:年] ?(\d\d?)(?:[-/.:月] ?(\d\d?)[日.]?|月)?|(\d\d)(\d\d)(?:T?\d{6}\S*)?)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_SPREADSHEET_ZERO = date(1899, 12, 30)


def _order(cells: Sequence[str], place: Callable[[str], str]) -> Order:
    """From the numbers above 12. A column in which none tells is an error, unless it does not
    matter."""
    pairs = {cell: (int(m[1]), int(m[2])) for cell in cells if (m := _YEAR_LAST.fullmatch(cell))}
    days, months = ([cell for cell, pair in pairs.items() if pair[side] > 12] for side in (0, 1))
    if days and months:
        raise FaultlineError(
            f"{place(months[0])}: {months[0]!r} has the month first, and {days[0]!r} the day. "
            f"Write all dates alike, best as 2024-03-31."
        )
    if not (days or months) and (unclear := [cell for cell, (a, b) in pairs.items() if a != b]):
        raise FaultlineError(
            f"{place(unclear[0])}: in {unclear[0]!r}, is the day or the month first? No date in "
            f"the column tells. Set the dataset's `dates` to `day_first` or `month_first`."
        )
    return "day_first" if days else "month_first"


def _date(cell: str, order: Order) -> date:
    if found := _YEAR_FIRST.fullmatch(cell):
        year, *rest = (int(part) for part in found.groups() if part)
        return date(year, *[*rest, 1, 1][:2])
    if found := _YEAR_LAST.fullmatch(cell):
        fields = "%d %m" if order == "day_first" else "%m %d"
        return datetime.strptime(
            " ".join(found.groups()), f"{fields} %{'Y' if found[3][2:] else 'y'}"
        ).date()
    if re.fullmatch(r"\d{5}(\.\d+)?", cell):
        return _SPREADSHEET_ZERO + timedelta(int(cell[:5]))
    if re.fullmatch(r"\d{10}(\d{3}|\.\d+)?", cell):  # seconds or milliseconds since 1970
        return EPOCH + timedelta(seconds=int(cell[:10]))
    first, second = (
        parser.parse(cell, default=datetime(year, 1, 1), ignoretz=True) for year in (1904, 1908)
    )
    if first != second:
        raise ValueError("it has no year")
    return first.date()


def days_of(
    cells: Sequence[str], order: Order | None, place: Callable[[int], str]
) -> list[int | None]:
    """None for a blank. `place` names a cell by its position."""
    plain = [_CLOCK.sub("", cell) for cell in cells]
    plain = [cell.removesuffix(".0") for cell in plain]
    days: dict[str, int | None] = dict.fromkeys(plain)
    order = order or _order(list(days), lambda cell: place(plain.index(cell)))
    for cell in (cell for cell in days if cell.casefold() not in {*NO_VALUE, "nat"}):
        try:
            days[cell] = (_date(cell, order) - EPOCH).days
        except (ValueError, OverflowError) as error:
            raise FaultlineError(
                f"{place(plain.index(cell))}: {cell!r} cannot be read as a date ({error}). Write "
                f"it as 2024-03-31, or leave it blank."
            ) from error
    return [days[cell] for cell in plain]
