"""When two spellings in a table mean the same thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "?", "unknown"}
# As DICOM writes an age, such as 058Y or 011M, or as people do.
_AGE = re.compile(r"(\d{3})([dwm])|(\d{1,3}) ?(y)(?:rs?|ears?)?")
_MIXED_CASE = re.compile(r"[a-z]\d*[A-Z]")
_PER_YEAR = {"d": 365.25, "w": 52.18, "m": 12, "y": 1}


def fold(text: str) -> str:
    """The same for spellings that differ in letter case, spacing or a spreadsheet's `.0`."""
    return _tidied(unicodedata.normalize("NFC", text).casefold())


def _tidied(text: str) -> str:
    text = " ".join(text.split())
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text) if text.endswith("0") else text


def comparable_ids(ids: Sequence[str]) -> list[str]:
    """Equal for the spellings of one id. People type `P01`, `p01` or `Ann` for `ANN`, but not `aB3`
    for `Ab3`. Where a capital follows a small letter, a program made the ids, and case counts."""
    distinct = set(ids)
    if any(map(_MIXED_CASE.search, distinct)):
        spelled = {name: _tidied(unicodedata.normalize("NFC", name)) for name in distinct}
    else:
        spelled = {name: fold(name) for name in distinct}
    return [spelled[name] for name in ids]


def fold_header(name: str) -> str:
    """As `fold`, and `Patient ID` is `patient_id`."""
    return fold(re.sub("[_-]", " ", name))


def unify(values: Sequence[str]) -> list[str]:
    """Give every spelling of a value its most common one."""
    common: dict[str, str] = {}
    spelled = {
        value: common.setdefault(fold(value), value) for value, _ in Counter(values).most_common()
    }
    return [spelled[value] for value in values]


def number(text: str) -> float:
    """A cell's number, NaN if it is missing. Raises ValueError with the remedy."""
    if text.casefold() in NO_VALUE:
        return float("nan")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text!r} may hold a decimal or a thousands comma. Use a decimal point.")
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        if age := _AGE.fullmatch(text.casefold()):
            return int(age[1] or age[3]) / _PER_YEAR[age[2] or age[4]]
        raise ValueError(f"{text!r} is not a number. Correct the cell or leave it blank.") from None


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key that puts `9` before `10`, and `under 40` before `40 to under 60`."""
    parts = re.split(r"(\d{1,18})", re.sub(r"(^|=)under ", r"\g<1>0 ", fold(text)))
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]
