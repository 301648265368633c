"""The column of a table that says which rows a model was fitted on."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from faultline.data.folders import split_named
from faultline.data.spelling import fold, fold_header, natural, unify
from faultline.data.tables import Table

_SPLIT = re.compile(r".*\b(split|partition|subset|fold)\b.*|(data ?)?set( name| type)?|usage|phase")
_TRAINING_FLAG = re.compile(r"(is|in|for) train(ing)?\b.*")
_YES = ("1", "true", "yes")


@dataclass(frozen=True)
class Split:
    column: str
    training: list[str]  # its values for training rows. Empty if it is unclear which those are
    others: list[str]


def is_split_name(name: str) -> bool:
    folded = fold_header(name)
    return bool(_SPLIT.fullmatch(folded) or _TRAINING_FLAG.fullmatch(folded))


def training_split(table: Table, taken: Collection[str] = ()) -> Split | None:
    """None unless some of the rows are, or may be, marked as training data."""
    unclear = None
    for name in table.columns:
        if name in taken or not is_split_name(name):
            continue
        values = sorted(set(unify(table.columns[name])) - {""}, key=natural)
        if _TRAINING_FLAG.fullmatch(fold_header(name)):
            training = [value for value in values if fold(value) in _YES]
        else:
            training = [value for value in values if _split_of(value) == "train"]
        if training:
            return Split(name, training, [value for value in values if value not in training])
        if fold_header(name) == "split" and len(values) > 1 and not all(map(_split_of, values)):
            unclear = Split(name, [], values)
    return unclear


def _split_of(value: str) -> str:
    return split_named(re.sub("[ -]", "_", value))
