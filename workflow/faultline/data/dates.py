"""Dates as people and programs write them. A column has one format, which its cells show."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal

from faultline.data.cells import MISSING_VALUES
from faultline.errors import FaultlineError

DateOrder = Literal["day_first", "month_first", "year_first"]
EPOCH = date(1970, 1, 1)

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_LIKELY_YEARS = range(1900, 2100)
_MISSING_DATES = {*MISSING_VALUES, "nat"}
# With any zone, but not with the year that ctime puts after it.
_TIME_OF_DAY = re.compile(r"(?<=\d)(T|,? +)\d{1,2}:\d\d.*?(?=( \d{4})?$)")
_COMPACT_TIME_OF_DAY = re.compile(r"(?<=^\d{8})T\d{4,6}\S*")
_DIGITS = re.compile(r"(\d+)(\.\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:年] ?(\d\d?)(?:[-/.:月] ?(\d\d?)[日.]?|月)?")
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_ORDER_PATTERNS: dict[DateOrder, str] = {
    "day_first": "%d %m %y",
    "month_first": "%m %d %y",
    "year_first": "%y %m %d",
}

Parser = Callable[[str], date]  # raises ValueError on a text that is not in its format
PlaceOf = Callable[[str], str]  # where a text first occurs, for messages


def parse_days(
    cells: Sequence[str], order: DateOrder | None, place: Callable[[int], str]
) -> list[int | None]:
    """Dates as days since 1970, and None for a blank. A time of day and its zone are ignored.

    `place` describes the cell at an index, for error messages.
    """
    # dateutil and pandas misread some all-digit dates: studies/own_code/dates.py.
    texts = {cell: _without_time(cell) for cell in dict.fromkeys(cells)}
    filled = [text for text in dict.fromkeys(texts.values()) if text.lower() not in _MISSING_DATES]

    def place_of(text: str) -> str:
        return place([texts[cell] for cell in cells].index(text))

    parse_digits = _choose_digit_format(list(filter(str.isdecimal, filled)), order, place_of)
    order = order or _infer_order(list(filter(_THREE_NUMBERS.fullmatch, filled)), place_of)
    days = {}
    for text in filled:
        try:
            day = parse_digits(text) if text.isdecimal() else _parse_date(text, order)
        except (ValueError, OverflowError) as error:
            raise FaultlineError(
                f"{place_of(text)}: {text!r} cannot be read as a date ({error}). Write "
                "it as 2024-03-31, or leave it blank."
            ) from error
        days[text] = (day - EPOCH).days
    return [days.get(texts[cell]) for cell in cells]


def _without_time(cell: str) -> str:
    if match := _DIGITS.fullmatch(cell):
        is_year_and_month = len(match[1]) == 4 and match[2] not in (None, ".0")
        return cell if is_year_and_month else match[1]
    return _COMPACT_TIME_OF_DAY.sub("", _TIME_OF_DAY.sub("", cell, count=1))


def _parse_all(texts: list[str], parse: Parser) -> list[date] | None:
    with suppress(ValueError, OverflowError):
        return list(map(parse, texts))
    return None


# Dates of digits alone


def _from_calendar_digits(text: str) -> date:
    """From 2024 and 202403 to 20240331235959."""
    if len(text) not in (4, 6, 8, 10, 12, 14, 17) or int(text[:4]) not in _LIKELY_YEARS:
        raise ValueError("it starts with no year")
    if int(text[8:10] or 0) > 23:
        raise ValueError("its hour is over 23")
    return date(int(text[:4]), int(text[4:6] or 1), int(text[6:8] or 1))


def _from_spreadsheet_serial(text: str) -> date:
    if len(text) != 5:
        raise ValueError("it is no spreadsheet's count of days")
    return _SPREADSHEET_EPOCH + timedelta(days=int(text))


def _from_unix_time(text: str, n_decimals: int) -> date:
    if len(text) - n_decimals not in (9, 10):
        raise ValueError("it is in another unit than the column's other times")
    return EPOCH + timedelta(seconds=int(text) // 10**n_decimals)


def _from_six_digits(text: str, order: DateOrder) -> date:
    return _from_three_numbers(" ".join(re.findall("..", text.zfill(6))), order)


_DIGIT_FORMATS: list[Parser] = [
    _from_calendar_digits,
    _from_spreadsheet_serial,
    *(partial(_from_unix_time, n_decimals=n_decimals) for n_decimals in (0, 3, 6, 9)),
]


def _choose_digit_format(texts: list[str], order: DateOrder | None, place_of: PlaceOf) -> Parser:
    """The first format that fits every text, or else the one that fits the first."""
    formats = list(_DIGIT_FORMATS)
    has_six_digits = bool(texts) and max(map(len, texts)) == 6
    if has_six_digits and order:
        formats.insert(0, partial(_from_six_digits, order=order))
    for parse in formats:
        if _parse_all(texts, parse) is not None:
            return parse
    if has_six_digits and not order:
        unclear = next(text for text in texts if not _parse_all([text], _from_calendar_digits))
        raise FaultlineError(
            f"{place_of(unclear)}: {unclear!r} is no year and month. If it is a day, set the "
            "dataset's `dates` to `year_first`, `day_first` or `month_first`."
        )
    return next((parse for parse in formats if _parse_all(texts[:1], parse)), formats[0])


# Dates of three numbers


def _from_three_numbers(text: str, order: DateOrder) -> date:
    numbers = re.findall(r"\d+", text)
    pattern = _ORDER_PATTERNS[order]
    if len(numbers[2]) == 4:
        pattern = pattern.replace("%y", "%Y")
    return datetime.strptime(" ".join(numbers), pattern).date()


def _infer_order(texts: list[str], place_of: PlaceOf) -> DateOrder:
    """Decided by the numbers above 12. If there are none and the order matters, it is an error."""
    numbers = {text: list(map(int, re.findall(r"\d+", text))) for text in texts}
    day_first = [text for text in texts if numbers[text][0] > 12]
    month_first = [text for text in texts if numbers[text][1] > 12]
    if day_first and month_first:
        raise FaultlineError(
            f"{place_of(month_first[0])}: {month_first[0]!r} has the month first, and "
            f"{day_first[0]!r} the day. Write all dates alike, best as 2024-03-31."
        )
    order: DateOrder = "day_first" if day_first else "month_first"
    if _may_start_with_year(texts, order):
        raise FaultlineError(
            f"{place_of(texts[0])}: in {texts[0]!r}, is the year first or last? Set the dataset's "
            "`dates` to `year_first`, `day_first` or `month_first`."
        )
    ambiguous = [text for text in texts if numbers[text][0] != numbers[text][1]]
    if ambiguous and not (day_first or month_first):
        raise FaultlineError(
            f"{place_of(ambiguous[0])}: in {ambiguous[0]!r}, is the day or the month first? No "
            "date in the column tells. Set the dataset's `dates` to `day_first` or `month_first`."
        )
    return order


def _may_start_with_year(texts: list[str], order: DateOrder) -> bool:
    """Days that are taken for years scatter a log over decades, so the shorter span is likelier."""
    year_first = _parse_all(texts, partial(_from_three_numbers, order="year_first"))
    year_last = _parse_all(texts, partial(_from_three_numbers, order=order))
    if not (year_first and year_last):
        return bool(year_first)
    return max(year_first) - min(year_first) < max(year_last) - min(year_last)


def _parse_date(text: str, order: DateOrder) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(int(match[1]), int(match[2]), int(match[3] or 1))
    if _THREE_NUMBERS.fullmatch(text):
        return _from_three_numbers(text, order)
    return _parse_written_date(text)


def _parse_written_date(text: str) -> date:
    """Any other form, such as `31 March 2024`."""
    from dateutil import parser

    # dateutil takes a missing year from `default`, so two different leap years expose that.
    parsed = parser.parse(text, default=datetime(1904, 1, 1), ignoretz=True)
    if parsed != parser.parse(text, default=datetime(1908, 1, 1), ignoretz=True):
        raise ValueError("it has no year")
    return parsed.date()
