"""Numbers as people write them. A column has one format, which all its cells together show."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import MISSING_VALUES, SPREADSHEET_ERRORS
from faultline.errors import FaultlineError

DecimalMark = Literal["point", "comma"]
Place = Callable[[int], str]  # describes the cell at an index, for messages

# As DICOM writes an age, such as 058Y or 011M, or as people do.
_AGE = re.compile(r"(\d{3})([dwm])|(\d{1,3}) ?(y)(?:rs?|ears?)?")
_UNITS_PER_YEAR = {"d": 365.25, "w": 52.18, "m": 12, "y": 1}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))")
# Before an amount or after it. A lone sign, or a range such as $5-$10, is a category.
_CURRENCY = re.compile(r"(?:^|(?<=^[-−+]))[$€£¥₹]\s?(?=[-−+]?\.?\d)|(?<=\d)\s?[$€£¥₹]$")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    return re.compile(rf"[-+]?(?=.?\d){whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")


_FORMATS: dict[DecimalMark, re.Pattern[str]] = {
    "point": _number_pattern(".", ","),
    "comma": _number_pattern(",", "."),
}


def parse_number(text: str) -> float:
    """A cell by itself. NaN for a missing value, and years for an age.

    Raises ValueError with the remedy.
    """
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


def plain_numbers(cells: Sequence[str]) -> Array | None:
    """The column's numbers, if each cell is blank or is written as a program would write it."""
    for texts in (cells, (cell or "nan" for cell in cells)):  # the first is twice as quick
        with suppress(ValueError):
            return np.fromiter(map(float, texts), float, len(cells))
    return None


def parse_numbers(cells: Sequence[str], decimal: DecimalMark | None, place: Place) -> Array:
    """A whole column, with NaN for a missing value. `87.5%` is 0.875, and `$5` is 5."""
    if decimal != "comma" and (numbers := plain_numbers(cells)) is not None:
        return numbers
    texts = {cell: _without_signs(cell) for cell in dict.fromkeys(cells)}

    def place_of(cell: str) -> str:
        return place(cells.index(cell))

    if len(examples := list(currencies(texts).values())) > 1:
        raise FaultlineError(
            f"{place_of(examples[1])}: {examples[1]!r} is in another currency than "
            f"{examples[0]!r}. Convert the column's amounts to one currency."
        )
    mark = decimal or _infer_decimal_mark(texts, place_of)
    values = {}
    for cell, text in texts.items():
        try:
            value = _parse_in_format(text, mark)
        except ValueError as error:
            raise FaultlineError(f"{place_of(cell)}: {error}") from error
        values[cell] = value / 100 if cell.endswith("%") else value
    return np.array([values[cell] for cell in cells])


def currencies(cells: Iterable[str]) -> dict[str, str]:
    """Each currency sign on an amount, with the first cell that has it."""
    examples: dict[str, str] = {}
    for cell in cells:
        if sign := _CURRENCY.search(cell):
            examples.setdefault(sign.group().strip(), cell)
    return examples


def looks_like_number(cell: str) -> bool:
    """In any format. A missing value and infinity count."""
    text = _without_signs(cell)
    for mark in _FORMATS:
        with suppress(ValueError):
            _parse_in_format(text, mark)
            return True
    return False


def may_hold_thousands_points(cells: Collection[str]) -> bool:
    """Whether the column, such as one of 1.234 and 987, also fits a decimal comma."""
    numbers = [cell for cell in set(cells) if _FORMATS["point"].fullmatch(cell)]
    has_points = any("." in cell for cell in numbers)
    return has_points and all(map(_FORMATS["comma"].fullmatch, numbers))


def has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_FORMATS["comma"].fullmatch(cell))


def _without_signs(cell: str) -> str:
    text = _CURRENCY.sub("", cell, count=1).removesuffix("%").strip().replace("−", "-")
    return _SPACE_IN_THOUSANDS.sub("", text)


def _infer_decimal_mark(texts: dict[str, str], place_of: Callable[[str], str]) -> DecimalMark:
    """Decided by the cells that fit only one of the formats. `texts` are the cells' bare digits."""
    only_point = []
    only_comma = []
    undecided = []
    for cell, text in texts.items():
        fits_point = bool(_FORMATS["point"].fullmatch(text))
        fits_comma = bool(_FORMATS["comma"].fullmatch(text))
        if fits_point and not fits_comma:
            only_point.append(cell)
        elif fits_comma and not fits_point:
            only_comma.append(cell)
        elif fits_comma and "," in text:
            undecided.append(cell)
    if only_point and only_comma:
        raise FaultlineError(
            f"{place_of(only_comma[0])}: {only_comma[0]!r} has a decimal comma, and "
            f"{only_point[0]!r} a decimal point. Write all of the column's numbers alike."
        )
    if undecided and not (only_point or only_comma):
        raise FaultlineError(
            f"{place_of(undecided[0])}: {undecided[0]!r} may hold a decimal or a thousands comma, "
            "and no cell of the column tells. Set the dataset's `decimal` to `comma` or `point`."
        )
    return "comma" if only_comma else "point"


def _parse_in_format(text: str, mark: DecimalMark) -> float:
    if _FORMATS[mark].fullmatch(text):
        thousands = "," if mark == "point" else "."
        return float(text.replace(thousands, "").replace(",", "."))
    if any(pattern.fullmatch(text) for pattern in _FORMATS.values()):
        raise ValueError(f"{text!r} has no decimal {mark}. Correct it, or the dataset's `decimal`.")
    return float("nan") if text in SPREADSHEET_ERRORS else parse_number(text)
