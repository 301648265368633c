"""Guesses what a log's columns of predictions mean: whose scores they are, and on what scale."""

import re

import numpy as np

from faultline.arrays import Array
from faultline.cli.init.draft import Draft, Keys
from faultline.cli.init.prediction_columns import (
    PredictionColumns,
    are_probabilities,
    class_in_header,
    header_words,
    match_scores_to_classes,
)
from faultline.data.cells import fold_header
from faultline.data.labels import class_indices
from faultline.data.samples import Samples
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing
from faultline.models.score_cells import ScoreDict, ScoreList
from faultline.stats.metrics import roc_auc

_MIN_PERCENT_TOP = 20  # scores from 0 that stay below this are more likely grades


def guess_predictions(
    draft: Draft, table: Table, columns: PredictionColumns, given_scale: Keys
) -> None:
    """Fill in `predictions`: any scores with their scale, and any logged decision.

    `given_scale` are its other keys from `--set`.
    """
    if len(columns.labels) > 1:
        raise _unclear_columns(table, columns)
    keys: Keys = {"label": columns.labels[0]} if columns.labels else {}
    if class_scores := match_scores_to_classes(list(columns.scores), draft.model["classes"]):
        values = np.column_stack([columns.scores[name] for name in class_scores])
        keys |= {"scores": class_scores} | _scale_of_several(draft, class_scores[0], values)
    elif len(columns.score_cells) == 1:
        keys |= _read_as_cells(draft, *next(iter(columns.score_cells.items())))
    elif score := _single_score(columns):
        keys |= _read_single_score(draft, table, score, columns, given_scale)
    elif columns.scores or not keys:
        raise _unclear_columns(table, columns)
    if "threshold" in draft.user_model and "scores" in keys:
        keys.pop("label", None)  # the user's threshold is to be judged, and not the logged one
    draft.model["predictions"] = keys | given_scale


def complete_scale(draft: Draft, table: Table, columns: PredictionColumns) -> None:
    """For the columns that `--set` names: guess their scale, unless that is given too."""
    given = draft.user_model["predictions"].keys()
    has_scale = "scores" in draft.user_model or given & {"percent", "positive_from", "confidence"}
    if has_scale or not columns.scores or not all(map(len, columns.scores.values())):
        return
    name, values = next(iter(columns.scores.items()))
    if len(columns.scores) == 1:
        draft.model["predictions"] = _scale_of_one(draft, table, name, values, y_pred=None)
    else:
        all_values = np.column_stack(list(columns.scores.values()))
        draft.model["predictions"] = _scale_of_several(draft, name, all_values)


def _unclear_columns(table: Table, columns: PredictionColumns) -> FaultlineError:
    among = f", among {listing(columns.names)}" if columns.names else ""
    return FaultlineError(
        f"{table.path}: it is not clear which columns hold the predictions{among}. "
        "Give the model with --model, or add --set 'predictions.scores=[A, B]' in the "
        "order of the classes, or --set predictions.label=NAME."
    )


def _single_score(columns: PredictionColumns) -> str | None:
    """The one column of scores. Of a probability and its logit, it is the probability."""
    names = list(columns.scores)
    plain = [name for name in names if not class_in_header(name)]
    if len(plain) == 2:
        first, second = (np.argsort(columns.scores[name], kind="stable") for name in plain)
        if np.corrcoef(np.argsort(first), np.argsort(second))[0, 1] > 0.999:
            plain = [name for name in plain if are_probabilities(columns.scores[name])][:1]
    return next((each[0] for each in (names, plain) if len(each) == 1), None)


def _read_as_cells(draft: Draft, name: str, first_cell: ScoreList | ScoreDict) -> Keys:
    if isinstance(first_cell, dict) and len(first_cell) < len(draft.model["classes"]):
        return {"label": name, "confidence": name}
    values = list(first_cell.values()) if isinstance(first_cell, dict) else first_cell
    return {"scores": [name]} | _scale_of_several(draft, name, np.array([values]))


def _scale_of_several(draft: Draft, name: str, values: Array) -> Keys:
    """`values` has a column for each class."""
    is_named_logit = "logit" in name.lower()
    if are_probabilities(values) and not is_named_logit:
        return {}
    is_percent = np.nanmin(values) >= 0 and abs(np.nanmedian(values.sum(axis=1)) - 100) < 2
    if is_percent and not is_named_logit:
        return {"percent": True}
    if is_named_logit or np.nanmin(values) < 0:
        draft.model["scores"] = "logits"
    return {}  # reading them says what is wrong with any others


def _read_single_score(
    draft: Draft, table: Table, name: str, columns: PredictionColumns, given_scale: Keys
) -> Keys:
    classes = draft.model["classes"]
    values = columns.scores[name]
    y_pred = _class_codes(draft, table, columns.labels[0]) if columns.labels else None
    in_percent = np.nanmin(values) >= 0 and _MIN_PERCENT_TOP < np.nanmax(values) <= 100
    if y_pred is not None and (are_probabilities(values) or in_percent):
        y_proba = values / 100 if in_percent else values
        is_never_outvoted = np.nanmin(y_proba) >= 1 / len(classes) - 0.01
        if is_never_outvoted if len(classes) > 2 else _is_confidence(y_proba, y_pred):
            return {"confidence": name} | ({"percent": True} if in_percent else {})
    is_never_low = are_probabilities(values) and np.nanmin(values) >= 0.5
    if len(classes) > 2:
        raise FaultlineError(
            f"{table.path}, column {name!r}: one score cannot stand for the {len(classes)} classes "
            f"that the table names ({listing(classes)}). Correct any that are mistyped. If all are "
            "classes, name a column for each with --set 'predictions.scores=[A, B, C]', or only "
            "the predicted classes with --set predictions.label=NAME."
        )
    if y_pred is None and "conf" in name.lower() and is_never_low:
        raise _unclear_columns(table, columns)

    if _is_first_class_score(draft, table, name, values, y_pred):
        _swap_classes(draft, name)  # a single score is read as the second class's
        y_pred = None if y_pred is None else 1 - y_pred
    if given_scale or "scores" in draft.user_model:
        return {"scores": [name]}
    return {"scores": [name]} | _scale_of_one(draft, table, name, values, y_pred)


def _scale_of_one(
    draft: Draft, table: Table, name: str, values: Array, y_pred: Array | None
) -> Keys:
    words = header_words(name)
    low, high = np.nanmin(values), np.nanmax(values)
    if "logit" in words:
        draft.model["scores"] = "logits"
        return {}
    if are_probabilities(values):
        return {}
    if low >= 0 and high <= 100 and (high > _MIN_PERCENT_TOP or re.search("percent|pct|%", name)):
        return {"percent": True}
    if y_pred is not None and y_pred.any():
        return {"positive_from": float(np.nanmin(values[y_pred == 1]))}
    if low < 0 < high:
        return {"positive_from": 0}  # a margin, as a support vector machine gives
    raise FaultlineError(
        f"{table.path}, column {name!r}: its scores run from {low:g} to {high:g}, so they are no "
        f"probabilities, and nothing says from which of them on the model predicts "
        f"{draft.model['classes'][1]!r}. Give that with --set predictions.positive_from=NUMBER."
    )


def _class_codes(draft: Draft, table: Table, column: str) -> Array:
    """Each cell's index among the classes, or −1 for a blank."""
    dataset = draft.checked_dataset()
    cells = Samples(
        table=str(table.path),
        rows=table.rows,
        sources=[],
        labels=table.columns[column],
        renamed=dataset.rename_labels,
        label_is_index=dataset.label_is_index,
    )
    return class_indices(cells, draft.model["classes"])


def _auc(y_score: Array, codes: Array) -> float:
    """Of the scores for the second class. It is 0.5 where only one class occurs."""
    known = (codes >= 0) & ~np.isnan(y_score)
    area = roc_auc([(codes[known] == 1, y_score[known])], np.flatnonzero(known))
    return area.value if area else 0.5


def _is_confidence(y_proba: Array, y_pred: Array) -> bool:
    """Whether it explains the decisions better as the chance of whichever class is predicted."""
    if len(np.unique(y_pred)) < 2:
        return bool(np.nanmin(y_proba) >= 0.5 and y_pred[0] == 0)
    as_one_class = _auc(y_proba, y_pred)
    as_confidence = _auc(np.where(y_pred == 1, y_proba, 1 - y_proba), y_pred)
    return as_confidence > max(as_one_class, 1 - as_one_class)


def _is_first_class_score(
    draft: Draft, table: Table, name: str, values: Array, y_pred: Array | None
) -> bool:
    """By its name, or the predicted classes, or the labels if the classes' order is a guess."""
    first, second = map(fold_header, draft.model["classes"])
    named_class = class_in_header(name) or fold_header(name)
    if named_class in (first, second):
        return named_class == first
    if y_pred is not None:
        return _auc(values, y_pred) < 0.1
    label = draft.columns["label"]
    is_order_guessed = draft.notes["Classes"].startswith("a guess") and label in table.columns
    return is_order_guessed and _auc(values, _class_codes(draft, table, label)) < 0.5


def _swap_classes(draft: Draft, score_column: str) -> None:
    if draft.dataset.pop("label_is_index", False):  # the labels' numbers keep their meaning
        positions = dict(zip("01", draft.model["classes"], strict=True))
        draft.dataset["rename_labels"] = draft.dataset.get("rename_labels", {}) | positions
    draft.reverse_classes(f"in the order that fits {score_column!r}. Confirm it.")


def describe_predictions(draft: Draft) -> None:
    """Add the notes on `predictions`, and on the threshold."""
    model = draft.checked_model()
    logged = model.predictions
    assert logged
    classes = draft.model["classes"]
    parts = []
    if logged.scores:
        scale: str = "percentages" if logged.percent else model.scores or "probabilities"
        if logged.positive_from is not None:
            scale = "scores"
        whose = f" of {classes[1]!r}" if len(logged.scores) == 1 and len(classes) == 2 else ""
        parts.append(f"the {scale}{whose} in {listing(logged.scores)}")
    if logged.label:
        parts.append(f"the classes in {logged.label!r}")
    if logged.confidence:
        parts.append(f"the predicted class's probability in {logged.confidence!r}")
    ending = "" if logged.has_scores else ", with no scores"
    draft.notes["Predictions"] = f"{', and '.join(parts)}{ending}."

    if logged.label and logged.has_scores:
        draft.notes["Threshold"] = "none is applied, since the logged decisions are judged."
    elif logged.positive_from is not None:
        draft.notes["Threshold"] = f"a score of {logged.positive_from:g} or more is positive."
    elif logged.scores and (len(classes) == 2 or model.multi_label) and model.threshold == 0.5:
        draft.notes["Threshold"] = "0.5, since no decision is logged. Set `threshold` to yours."
