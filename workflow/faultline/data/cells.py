"""The text in a table's cells: which spellings mean the same, and numbers and dates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from faultline.errors import FaultlineError

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "?", "unknown"}

# Spellings

_CAPITAL_AFTER_LOWERCASE = re.compile(r"[a-z]\d*[A-Z]")


def fold(text: str) -> str:
    """A key shared by spellings that differ in letter case, spacing or a spreadsheet's `.0`."""
    return _normalise_format(unicodedata.normalize("NFC", text).casefold())


def _normalise_format(text: str) -> str:
    """Collapses whitespace, and turns `7.0` into `7`."""
    text = " ".join(text.split())
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text) if text.endswith("0") else text


def fold_header(name: str) -> str:
    """Like `fold`, but `Patient ID` also equals `patient_id`."""
    return fold(re.sub("[_-]", " ", name))


def comparable_ids(ids: Sequence[str]) -> list[str]:
    """Keys that are equal for the spellings of one id.

    People type `p01` for `P01` or `Ann` for `ANN`, but not `aB3` for `Ab3`. So if a capital follows
    a lowercase letter in any id, a program made the ids, and letter case counts.
    """
    distinct = set(ids)
    if any(map(_CAPITAL_AFTER_LOWERCASE.search, distinct)):
        keys = {name: _normalise_format(unicodedata.normalize("NFC", name)) for name in distinct}
    else:
        keys = {name: fold(name) for name in distinct}
    return [keys[name] for name in ids]


def unify_spellings(values: Sequence[str]) -> list[str]:
    """Replaces each value by its most common spelling."""
    most_common: dict[str, str] = {}
    replacements = {}
    for value, _ in Counter(values).most_common():
        replacements[value] = most_common.setdefault(fold(value), value)
    return [replacements[value] for value in values]


def natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Puts `9` before `10`, and `under 40` before `40 to under 60`."""
    text = re.sub(r"(^|=)under ", r"\g<1>0 ", fold(text))
    parts = re.split(r"(\d{1,18})", text)  # words and numbers alternate
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]


# Numbers

# As DICOM writes an age, such as 058Y or 011M, or as people do.
_AGE = re.compile(r"(\d{3})([dwm])|(\d{1,3}) ?(y)(?:rs?|ears?)?")
_UNITS_PER_YEAR = {"d": 365.25, "w": 52.18, "m": 12, "y": 1}


def parse_number(text: str) -> float:
    """NaN for a missing value, and years for an age. Raises ValueError with the remedy."""
    if text.casefold() in MISSING_VALUES:
        return float("nan")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text!r} may hold a decimal or a thousands comma. Use a decimal point.")
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        if age := _AGE.fullmatch(text.casefold()):
            amount, unit = filter(None, age.groups())
            return int(amount) / _UNITS_PER_YEAR[unit]
        raise ValueError(f"{text!r} is not a number. Correct the cell or leave it blank.") from None


# Dates

DateOrder = Literal["day_first", "month_first"]
EPOCH = date(1970, 1, 1)

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_MISSING_DATES = {*MISSING_VALUES, "nat"}
_TIME_OF_DAY = re.compile(r"(?<=\d)(T|,? +)\d{1,2}:\d\d.*$")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-/.:年] ?(\d\d?)(?:[-/.:月] ?(\d\d?)[日.]?|月)?|(\d\d)(\d\d)(?:T?\d{6}\S*)?)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_SPREADSHEET_SERIAL = re.compile(r"\d{5}(\.\d+)?")
_UNIX_TIME = re.compile(r"\d{10}(\d{3}|\.\d+)?")  # in seconds or milliseconds


def parse_days(
    cells: Sequence[str], order: DateOrder | None, place: Callable[[int], str]
) -> list[int | None]:
    """Dates as days since 1970, and None for a blank. A time of day and its zone are ignored.

    `place` describes the cell at an index, for error messages.
    """
    texts = [_TIME_OF_DAY.sub("", cell).removesuffix(".0") for cell in cells]
    distinct = list(dict.fromkeys(texts))

    def place_of(text: str) -> str:
        return place(texts.index(text))

    order = order or _infer_date_order(distinct, place_of)
    days = {}
    for text in distinct:
        if text.casefold() in _MISSING_DATES:
            continue
        try:
            days[text] = (_parse_date(text, order) - EPOCH).days
        except (ValueError, OverflowError) as error:
            raise FaultlineError(
                f"{place_of(text)}: {text!r} cannot be read as a date ({error}). Write "
                "it as 2024-03-31, or leave it blank."
            ) from error
    return [days.get(text) for text in texts]


def _infer_date_order(texts: Iterable[str], place_of: Callable[[str], str]) -> DateOrder:
    """Decided by the numbers above 12. If there are none and the order matters, it is an error."""
    matches = list(filter(None, map(_YEAR_LAST.fullmatch, texts)))
    day_first = [match[0] for match in matches if int(match[1]) > 12]
    month_first = [match[0] for match in matches if int(match[2]) > 12]
    if day_first and month_first:
        raise FaultlineError(
            f"{place_of(month_first[0])}: {month_first[0]!r} has the month first, and "
            f"{day_first[0]!r} the day. Write all dates alike, best as 2024-03-31."
        )
    if day_first:
        return "day_first"
    ambiguous = [match[0] for match in matches if int(match[1]) != int(match[2])]
    if ambiguous and not month_first:
        raise FaultlineError(
            f"{place_of(ambiguous[0])}: in {ambiguous[0]!r}, is the day or the month first? No "
            "date in the column tells. Set the dataset's `dates` to `day_first` or `month_first`."
        )
    return "month_first"


def _parse_date(text: str, order: DateOrder) -> date:
    # dateutil and pandas misread some all-digit dates: studies/own_code/dates.py.
    if match := _YEAR_FIRST.fullmatch(text):
        month = match[2] or match[4] or 1
        day = match[3] or match[5] or 1
        return date(int(match[1]), int(month), int(day))
    if match := _YEAR_LAST.fullmatch(text):
        day_and_month = "%d %m" if order == "day_first" else "%m %d"
        year = "%Y" if len(match[3]) == 4 else "%y"
        return datetime.strptime(" ".join(match.groups()), f"{day_and_month} {year}").date()
    if _SPREADSHEET_SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if _UNIX_TIME.fullmatch(text):
        return EPOCH + timedelta(seconds=int(text[:10]))
    return _parse_written_date(text)


def _parse_written_date(text: str) -> date:
    """Any other form, such as `31 March 2024`."""
    from dateutil import parser

    # dateutil takes a missing year from `default`, so two different leap years expose that.
    parsed = parser.parse(text, default=datetime(1904, 1, 1), ignoretz=True)
    if parsed != parser.parse(text, default=datetime(1908, 1, 1), ignoretz=True):
        raise ValueError("it has no year")
    return parsed.date()
