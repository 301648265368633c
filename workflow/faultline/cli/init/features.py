"""Which columns describe a row, which hold weights, and why the others are left out."""

import re
from collections.abc import Collection

import numpy as np

from faultline.cli.init.columns import (
    is_bookkeeping,
    is_prediction_name,
    is_time_name,
    is_usual_subgroup,
    is_weight_name,
)
from faultline.cli.init.draft import Draft
from faultline.data.cells import fold_header
from faultline.data.column_roles import is_id_name
from faultline.data.features import is_mostly_numbers
from faultline.data.numbers import plain_numbers
from faultline.data.tables import Table
from faultline.errors import FaultlineError

_CODE_NAME = re.compile(r"\b(code|type|category|cat|zip|postcode|region|group|occupation|icd\d*)\b")
_AMOUNT_NAME = re.compile(
    r"\b(age\w?|counts?|n|num|number|total|amount|years?|months?|days?|hours?|score|size|tenure)\b"
)
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].*)?)?")
_MAX_CODES = 30  # whole numbers with no more distinct values than this are taken for codes
_MIN_ROWS_PER_CODE = 5
_MAX_CATEGORIES = 100  # beyond which each must have two rows on average
_MIN_BODY_WEIGHT = 2


def why_no_feature(table: Table, name: str) -> str:
    """The reason to leave a column out of the features, or "" if there is none."""
    cells = table.columns[name]
    first_cell = next(filter(None, cells), "")
    if not first_cell:
        return "it is empty"
    if is_prediction_name(name):
        return "it looks like another prediction"
    if is_time_name(name) or _ISO_DATE.fullmatch(first_cell):
        return "it holds times, which `columns.time` can use for the monitor"
    if is_id_name(name):
        return "it looks like an id"
    if is_bookkeeping(name) or is_weight_name(name):
        return "it is about the making of the table, and not about the samples"
    numbers = plain_numbers(cells)
    if numbers is not None:
        is_running = (
            len(cells) > 10 and (np.diff(numbers) == 1).all() and not is_usual_subgroup(name)
        )
        return "it numbers the rows" if is_running else ""
    n_values = len(set(cells))
    if n_values > max(_MAX_CATEGORIES, len(cells) / 2) and not is_mostly_numbers(cells):
        return "nearly every row has a text of its own"
    return ""


def guess_features(table: Table, taken: Collection[str]) -> list[str]:
    """The columns of numbers or categories that describe a row."""
    return [name for name in table.columns if name not in taken and not why_no_feature(table, name)]


def guess_categories(table: Table, features: list[str]) -> list[str]:
    """The features whose whole numbers look like codes. A text is a category anyway."""
    return [name for name in features if name in table.columns and _holds_codes(table, name)]


def _holds_codes(table: Table, name: str) -> bool:
    values = set(table.columns[name]) - {""}
    words = fold_header(name)
    if len(values) < 3 or _AMOUNT_NAME.search(words):
        return False
    numbers = plain_numbers(list(values))
    if numbers is None:
        return is_mostly_numbers(values) and bool(_CODE_NAME.search(words))  # such as 12, 13, 13a
    if (np.nan_to_num(numbers, posinf=0, neginf=0) % 1).any():
        return False
    are_few = len(values) <= min(_MAX_CODES, len(table.rows) / _MIN_ROWS_PER_CODE)
    return are_few or bool(_CODE_NAME.search(words))


def guess_weight(draft: Draft, table: Table, taken: Collection[str]) -> str | None:
    """The column of sampling weights. One called just `weight` may be a patient's."""
    if draft.is_settled("columns.weight"):
        return None
    names = [name for name in table.columns if name not in taken]
    if surely := list(filter(is_weight_name, names)):
        return surely[0]
    name = next((name for name in names if fold_header(name) in ("weight", "wt", "w")), None)
    values = plain_numbers(table.columns[name]) if name else None
    if not name or values is None or not (values >= 0).all() or len(set(values)) == 1:
        return None
    labels = table.columns.get(draft.columns["label"] or "", [""] * len(values))
    if len(set(zip(labels, values, strict=True))) == len(set(labels)):
        return name  # each class has its own
    if values.min() > _MIN_BODY_WEIGHT and len(set(values)) > min(_MAX_CODES, len(values) / 2):
        return None
    raise FaultlineError(
        f"{table.path}: does {name!r} say how many cases each row stands for? If so, add --set "
        f"columns.weight={name}. If it describes the sample, add --set columns.weight=."
    )
