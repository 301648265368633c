"""Which of a table's columns hold a model's predictions."""

import re

import numpy as np

from faultline.arrays import Array
from faultline.cli.init import roles
from faultline.cli.init.draft import Draft
from faultline.data.cells import fold, fold_header, parse_number
from faultline.data.features import is_numeric
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing

_SCORE = re.compile(r"\b(p|pred\w*|prob\w*|logits?|scores?|conf\w*|y ?hat|risk|class|of|y)\b")


def _numbers(table: Table, name: str) -> Array:
    return np.array(
        [parse_number(cell) if is_numeric(cell) else np.nan for cell in table.columns[name]]
    )


def prediction_columns(
    table: Table, label: str | None, classes: list[str]
) -> tuple[list[str], list[str]]:
    """Those that may hold scores, and those that may hold predicted classes."""
    known = {*map(fold_header, classes or (roles.values_of(table, label) if label else []))}
    scores, answers = [], []
    for name in (name for name in table.columns if name != label):
        folded = fold_header(name)
        if not (_SCORE.search(folded) or folded in known):
            continue
        values = _numbers(table, name)
        if (values % 1 > 0).any() and (
            "logit" in folded or np.nanmax(np.abs(values - 0.5)) <= 0.501
        ):
            scores.append(name)
        elif roles.PREDICTED.search(folded):
            answers.append(name)
    return scores, answers


def class_of(column: str) -> str:
    """`cat` for `p_cat`, folded."""
    return " ".join(_SCORE.sub("", fold_header(re.sub(r"[():]", " ", column))).split())


def find_predictions(draft: Draft, table: Table, scores: list[str], answers: list[str]) -> None:
    classes = draft.model.get("classes", ["0", "1"])
    by_class = {class_of(name): name for name in scores} | {fold_header(n): n for n in scores}
    columns = [
        by_class.get(fold_header(name)) or by_class.get(str(i)) for i, name in enumerate(classes)
    ]
    if all(columns):
        chosen = list(map(str, columns))
    elif len(classes) == 2 and len(scores) == 1 and _is_one_class(table, scores[0], answers):
        chosen = scores
        if columns[0] or (not columns[1] and _is_first_class(draft, table, scores[0], answers)):
            _turn(draft, scores[0])
    elif len(answers) == 1:
        draft.model["predictions"] = {"label": answers[0]}
        draft.notes["Predictions"] = f"the classes in {answers[0]!r}, with no scores."
        return
    else:
        raise FaultlineError(
            f"{table.path}: it is not clear which columns hold the predictions"
            + f", among {listing(scores + answers)}" * bool(scores + answers)
            + ". Give the model with --model, or add --set 'predictions.scores=[A, B]' in the "
            "order of the classes, or --set predictions.label=NAME."
        )
    draft.model["predictions"] = {"scores": chosen}
    if all("logit" in name.lower() for name in chosen):
        draft.model["scores"] = "logits"
    whose = f", which is taken for that of {draft.model['classes'][1]!r}" * (len(chosen) == 1)
    draft.notes["Predictions"] = f"the scores in {listing(chosen)}{whose}."


def _is_one_class(table: Table, column: str, answers: list[str]) -> bool:
    """And not the confidence in whichever class was predicted."""
    values = _numbers(table, column)
    if not answers:
        return "conf" not in column.lower() or np.nanmin(values) < 0.5
    said = np.array(list(map(fold, table.columns[answers[0]])))
    sides = sorted(
        (np.nanmin(own), np.nanmax(own)) for own in (values[said == one] for one in set(said))
    )
    return len(sides) == 2 and sides[0][1] <= sides[1][0]


def _is_first_class(draft: Draft, table: Table, column: str, answers: list[str]) -> bool:
    """By the predicted classes, or else by the labels, where their order is only alphabetical."""
    guessed = draft.notes["Classes"].startswith("a guess")
    if not (guide := answers[0] if answers else guessed and draft.columns["label"]):
        return False
    cells, values = np.array(list(map(fold, table.columns[guide]))), _numbers(table, column)
    first, second = (values[cells == fold(name)] for name in draft.model["classes"])
    return bool(len(first) and len(second) and np.nanmean(first) > np.nanmean(second))


def _turn(draft: Draft, column: str) -> None:
    if draft.dataset.get("label_is_index"):
        draft.dataset["rename_labels"] = dict(zip("01", draft.model["classes"], strict=True))
        del draft.dataset["label_is_index"]
    draft.model["classes"] = draft.model["classes"][::-1]
    draft.notes["Classes"] = f"in the order that fits {column!r}. Confirm it."
