"""The text in a table's cells: which spellings mean the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "?", "unknown"}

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
    lines = "\n".join(ids)
    is_case_sensitive = lines != lines.lower() and _CAPITAL_AFTER_LOWERCASE.search(lines)
    return _normalise_all(ids, lines) if is_case_sensitive else fold_all(ids)


def fold_all(texts: Sequence[str]) -> list[str]:
    """`fold` for a whole column."""
    return _normalise_all(texts, "\n".join(texts), str.casefold)


def _normalise_all(
    texts: Sequence[str], lines: str, change_case: Callable[[str], str] = str
) -> list[str]:
    """Most columns need no more than a change of case, which is far quicker on all `lines`."""
    is_plain = lines.isascii() and not any(sign in lines for sign in (" ", "\t", "\r", ".0", ",0"))
    if is_plain and lines.count("\n") == len(texts) - 1:
        changed = change_case(lines)
        return list(texts) if changed == lines else changed.split("\n")
    keys = {
        text: _normalise_format(change_case(unicodedata.normalize("NFC", text)))
        for text in set(texts)
    }
    return [keys[text] for text in texts]


def unify_spellings(values: Sequence[str]) -> list[str]:
    """Replaces each value by its most common spelling."""
    most_common: dict[str, str] = {}
    replacements = {}
    for value, _ in Counter(values).most_common():
        replacements[value] = most_common.setdefault(fold(value), value)
    if len(most_common) == len(replacements):
        return list(values)
    return [replacements[value] for value in values]


def natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Puts `9` before `10`, and `under 40` before `40 to under 60`."""
    text = re.sub(r"(^|=)under ", r"\g<1>0 ", fold(text))
    parts = re.split(r"(\d{1,18})", text)  # words and numbers alternate
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]
