"""Which of a table's columns may hold a model's predictions, by their names and their cells."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from faultline.arrays import Array
from faultline.cli.init.columns import distinct_values, is_prediction_name, is_weight_name
from faultline.data.cells import fold_header
from faultline.data.features import is_mostly_numbers
from faultline.data.numbers import DecimalMark, parse_numbers
from faultline.data.tables import Table
from faultline.errors import FaultlineError
from faultline.models.score_cells import ScoreDict, ScoreList, holds_several, parse_score_cell

_SCORE_WORD = re.compile(
    r"\b(p|pred[a-z]*|prob[a-z]*|(log ?)probs?|logits?|scores?|conf[a-z]*|y ?hat|risk|margin"
    r"|decision( function| value)?|outputs?|percent|pct)\b"
)
_FILLER_WORD = re.compile(r"\b(class|label|of|for|y|model|test|raw)\b")
_MAX_CLASS_SHARE = 0.5  # of the rows: more distinct values than that are no classes


@dataclass(frozen=True)
class PredictionColumns:
    """The columns that may hold a model's predictions."""

    scores: dict[str, Array] = field(default_factory=dict)  # each with its numbers
    score_cells: dict[str, ScoreList | ScoreDict] = field(default_factory=dict)  # with a first cell
    labels: list[str] = field(default_factory=list)  # of predicted classes

    @property
    def names(self) -> list[str]:
        return [*self.scores, *self.score_cells, *self.labels]


def header_words(name: str) -> str:
    """`p cat` for `P(cat)`, and `logit 0` for `logit0`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|[().:=%\[\]]", " ", name)
    return fold_header(spaced)


def find_prediction_columns(
    table: Table, label: str | None, classes: list[str], decimal: DecimalMark | None
) -> PredictionColumns:
    if label and not classes:
        classes = distinct_values(table, label)
    class_headers = set(map(fold_header, classes))
    found = PredictionColumns()
    rankings = {}
    for name, cells in table.columns.items():
        first_cell = next(filter(None, cells), "")
        is_named = _SCORE_WORD.search(header_words(name)) or fold_header(name) in class_headers
        if name == label or not first_cell or is_weight_name(name):
            continue
        scores = parse_score_cell(first_cell) if holds_several(first_cell) else None
        if scores and (isinstance(scores, dict) or (is_named and not _are_whole(scores))):
            found.score_cells[name] = scores
        elif is_named and _holds_classes(table, name, classes):
            found.labels.append(name)
        elif is_named and (values := _read_numbers(table, name, decimal)) is not None:
            is_surely_score = not _are_whole(values) and (
                are_probabilities(values) or "logit" in name.lower()
            )
            if is_surely_score or is_prediction_name(name) or not class_in_header(name):
                found.scores[name] = values
            elif len(np.unique(values)) > 2:
                rankings[name] = values
    if not found.names:  # beside a prediction, a column such as `credit_score` is a feature
        found.scores.update(rankings)
    return found


def _are_whole(values: Array | ScoreList) -> bool:
    return not (np.nan_to_num(values) % 1 > 0).any()


def are_probabilities(values: Array) -> bool:
    """Whether they lie between 0 and 1, give or take rounding."""
    return bool(np.nanmax(np.abs(values - 0.5)) <= 0.501)


def _holds_classes(table: Table, name: str, classes: list[str]) -> bool:
    words = header_words(name)
    if not (is_prediction_name(name) or words in ("decision", "model decision", "output")):
        return False
    values = set(table.columns[name]) - {""}
    if len(values) > max(_MAX_CLASS_SHARE * len(table.rows), len(classes), 2):
        return False
    if set(map(fold_header, values)) <= set(map(fold_header, classes)):
        return True
    numbers = _read_numbers(table, name, None, is_strict=False)
    if numbers is None:
        return True
    is_named_as_score = re.search(r"prob|score|logit|risk|conf|percent", words)
    return _are_whole(numbers) and (len(values) <= 2 or not is_named_as_score)


def _read_numbers(
    table: Table, name: str, decimal: DecimalMark | None, *, is_strict: bool = True
) -> Array | None:
    """None for a column of text. If `is_strict`, a fault in a column of numbers is raised."""
    cells = table.columns[name]
    try:
        numbers = parse_numbers(cells, decimal, table.place(name))
    except FaultlineError:
        if is_strict and is_mostly_numbers(cells):
            raise
        return None
    return None if np.isnan(numbers).all() else numbers


def class_in_header(column: str) -> str:
    """`cat` for `p_cat`, folded."""
    words = _FILLER_WORD.sub("", _SCORE_WORD.sub("", header_words(column)))
    return " ".join(words.split())


def classes_in_headers(columns: list[str]) -> list[str]:
    """What is left of each name, without the words that all share, as `sentiment` may be."""
    names = [class_in_header(column).split() for column in columns]
    counts = Counter(word for words in names for word in set(words))
    shared = {word for word, count in counts.items() if count == len(columns) > 1}
    return [" ".join(word for word in words if word not in shared) for words in names]


def match_scores_to_classes(columns: list[str], classes: list[str]) -> list[str]:
    """A column for each class: all named for their class, or all for their position. Or none."""
    named = [column for column in columns if class_in_header(column)]
    by_name = dict(zip(classes_in_headers(named), named, strict=True))
    by_name |= {class_in_header(column): column for column in named}
    by_name |= {fold_header(column): column for column in columns}
    spellings = [
        [fold_header(name) for name in classes],
        [class_in_header(name) for name in classes],
        [str(position) for position in range(len(classes))],
        [str(position + 1) for position in range(len(classes))],
    ]
    for names in spellings:
        matches = [by_name[name] for name in names if name in by_name]
        if len(set(matches)) == len(classes):
            return matches
    return []
