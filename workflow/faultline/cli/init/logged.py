"""Which of a table's columns hold a model's predictions."""

import re
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.cli.init.columns import distinct_values, is_prediction_name
from faultline.cli.init.draft import Draft
from faultline.data.cells import fold, fold_header, parse_number
from faultline.data.features import is_numeric
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing

_SCORE_WORD = re.compile(r"\b(p|pred\w*|prob\w*|logits?|scores?|conf\w*|y ?hat|risk|class|of|y)\b")


@dataclass(frozen=True)
class PredictionColumns:
    """The columns that may hold a model's predictions."""

    scores: list[str]
    labels: list[str]  # of predicted classes

    @property
    def names(self) -> list[str]:
        return self.scores + self.labels


def find_prediction_columns(
    table: Table, label: str | None, classes: list[str]
) -> PredictionColumns:
    if label and not classes:
        classes = distinct_values(table, label)
    class_headers = set(map(fold_header, classes))
    scores = []
    labels = []
    for name in table.columns:
        folded = fold_header(name)
        if name == label or not (_SCORE_WORD.search(folded) or folded in class_headers):
            continue
        values = _numbers(table, name)
        has_fractions = (values % 1 > 0).any()
        if has_fractions and ("logit" in folded or _are_probabilities(values)):
            scores.append(name)
        elif is_prediction_name(name):
            labels.append(name)
    return PredictionColumns(scores, labels)


def guess_predictions(draft: Draft, table: Table, columns: PredictionColumns) -> None:
    """Fill in `predictions`: a score for each class, one score for two, or else hard labels."""
    classes = draft.model.get("classes", ["0", "1"])
    class_scores = _match_scores_to_classes(columns.scores, classes)
    if all(class_scores):
        scores = list(map(str, class_scores))
    elif len(classes) == 2 and len(columns.scores) == 1 and _scores_a_fixed_class(table, columns):
        scores = columns.scores
        names_first, names_second = class_scores
        if names_first or (not names_second and _scores_first_class(draft, table, columns)):
            _swap_classes(draft, scores[0])  # a single score is read as the second class's
    elif len(columns.labels) == 1:
        draft.model["predictions"] = {"label": columns.labels[0]}
        draft.notes["Predictions"] = f"the classes in {columns.labels[0]!r}, with no scores."
        return
    else:
        among = f", among {listing(columns.names)}" if columns.names else ""
        raise FaultlineError(
            f"{table.path}: it is not clear which columns hold the predictions{among}. "
            "Give the model with --model, or add --set 'predictions.scores=[A, B]' in the "
            "order of the classes, or --set predictions.label=NAME."
        )
    draft.model["predictions"] = {"scores": scores}
    if all("logit" in name.lower() for name in scores):
        draft.model["scores"] = "logits"
    note = f"the scores in {listing(scores)}"
    if len(scores) == 1:
        note += f", which is taken for that of {draft.model['classes'][1]!r}"
    draft.notes["Predictions"] = f"{note}."


def _numbers(table: Table, column: str) -> Array:
    cells = table.columns[column]
    return np.array([parse_number(cell) if is_numeric(cell) else np.nan for cell in cells])


def _folded_cells(table: Table, column: str) -> Array:
    return np.array([fold(cell) for cell in table.columns[column]])


def _are_probabilities(values: Array) -> bool:
    """Whether they lie between 0 and 1, give or take rounding."""
    return bool(np.nanmax(np.abs(values - 0.5)) <= 0.501)


def _class_in_header(column: str) -> str:
    """`cat` for `p_cat`, folded."""
    folded = fold_header(re.sub(r"[():]", " ", column))
    return " ".join(_SCORE_WORD.sub("", folded).split())


def _match_scores_to_classes(scores: list[str], classes: list[str]) -> list[str | None]:
    """For each class, the column that is named after it or after its position."""
    by_class = {_class_in_header(column): column for column in scores}
    by_class |= {fold_header(column): column for column in scores}
    return [
        by_class.get(fold_header(name)) or by_class.get(str(position))
        for position, name in enumerate(classes)
    ]


def _scores_a_fixed_class(table: Table, columns: PredictionColumns) -> bool:
    """False if the one score is the confidence in whichever class was predicted."""
    y_score = _numbers(table, columns.scores[0])
    if not columns.labels:
        return "conf" not in columns.scores[0].lower() or np.nanmin(y_score) < 0.5
    y_pred = _folded_cells(table, columns.labels[0])
    by_prediction = [y_score[y_pred == label] for label in set(y_pred)]
    ranges = sorted((np.nanmin(scores), np.nanmax(scores)) for scores in by_prediction)
    if len(ranges) != 2:
        return False
    (_, top_of_lower), (bottom_of_upper, _) = ranges
    return top_of_lower <= bottom_of_upper  # a threshold separates the two predictions


def _scores_first_class(draft: Draft, table: Table, columns: PredictionColumns) -> bool:
    """Judged by the predicted classes, or else by the labels if the classes' order is a guess."""
    if columns.labels:
        class_column = columns.labels[0]
    elif draft.notes["Classes"].startswith("a guess") and draft.columns["label"]:
        class_column = draft.columns["label"]
    else:
        return False
    cells = _folded_cells(table, class_column)
    y_score = _numbers(table, columns.scores[0])
    first, second = (y_score[cells == fold(name)] for name in draft.model["classes"])
    return bool(len(first) and len(second) and np.nanmean(first) > np.nanmean(second))


def _swap_classes(draft: Draft, score_column: str) -> None:
    if draft.dataset.get("label_is_index"):  # the labels' numbers keep their meaning
        draft.dataset["rename_labels"] = dict(zip("01", draft.model["classes"], strict=True))
        del draft.dataset["label_is_index"]
    draft.reverse_classes(f"in the order that fits {score_column!r}. Confirm it.")
