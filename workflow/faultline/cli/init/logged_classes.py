"""A log's classes, from its labels, its predicted classes and the names of its scores."""

import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from faultline.cli.init.columns import distinct_values, find_column, find_label_column
from faultline.cli.init.draft import Draft
from faultline.cli.init.labels import guess_classes, guess_labels, has_multi_label_cells
from faultline.cli.init.prediction_columns import (
    PredictionColumns,
    classes_in_headers,
    find_prediction_columns,
)
from faultline.data.cells import (
    SPREADSHEET_ERRORS,
    fold,
    fold_header,
    natural_sort_key,
    unify_spellings,
)
from faultline.data.label_formats import split_label
from faultline.data.labels import LabelMatcher
from faultline.data.samples import Samples
from faultline.data.tables import Table, locate_columns
from faultline.errors import FaultlineError, listing
from faultline.models.score_cells import holds_several, parse_score_cell

_YES = {"1", "true", "t", "yes", "y", "positive", "pos", "label 1"}
_NO = {"0", "-1", "false", "f", "no", "n", "negative", "neg", "label 0"}
_MAX_STRAY_ROWS = 3
_POSITION = re.compile(r"(?:label |class )?(\d+)")


def without_columns(table: Table, names: list[str]) -> Table:
    columns = {name: cells for name, cells in table.columns.items() if name not in names}
    return replace(table, columns=columns)


def find_log_columns(draft: Draft, table: Table, user_label: str | None) -> PredictionColumns:
    """Those that `--set` names, or else those that look like predictions."""
    label = find_label_column(table, user_label)
    decimal = draft.checked_dataset().decimal
    classes = draft.model.get("classes", [])
    found = find_prediction_columns(table, label, classes, decimal)
    if draft.names_predictions:
        logged = draft.checked_model().predictions
        assert logged
        return _configured_columns(table, found, logged.columns, logged.label)
    plain_label = find_column(table, "label")
    if not plain_label or found.labels or len(found.scores) != 1:
        return found

    # A transformers pipeline calls its predicted class `label`, and that class's chance `score`.
    ((score_column, scores),) = found.scores.items()
    n_classes = max(len(distinct_values(table, plain_label)), 2)
    is_confidence = 1 / n_classes <= np.nanmin(scores) and np.nanmax(scores) <= 1
    if not is_confidence or user_label == plain_label:
        return found
    others = without_columns(table, [plain_label, score_column])
    if not (user_label or find_label_column(others, None)):
        raise FaultlineError(
            f"{table.path}: {score_column!r} is never below {1 / n_classes:.2g}, so "
            f"{plain_label!r} may be the predicted class, as a transformers pipeline logs it. Name "
            "the column of true classes with --label. If there is none, add "
            f"--set predictions.label={plain_label} --set predictions.confidence={score_column}."
        )
    return replace(found, labels=[plain_label])


def _configured_columns(
    table: Table, found: PredictionColumns, names: list[str], label: str | None
) -> PredictionColumns:
    header = list(table.columns)
    columns = PredictionColumns()
    for name, position in locate_columns(table.path, header, names).items():
        column = header[position]
        first_cell = next(filter(None, table.columns[column]), "")
        scores = parse_score_cell(first_cell) if holds_several(first_cell) else None
        if scores and (name != label or isinstance(scores, dict)):
            columns.score_cells[column] = scores
        elif name == label:
            columns.labels.append(column)
        else:
            columns.scores[column] = found.scores.get(column, np.empty(0))
    return columns


def guess_log_classes(
    draft: Draft, table: Table, user_label: str | None, columns: PredictionColumns
) -> None:
    """Fill in the column of labels, the classes, and how the predictions spell them."""
    predicted = _predicted_classes(table, columns)
    n_scored = _n_scored_classes(columns)
    n_classes = len(draft.model.get("classes", [])) or (n_scored if n_scored > 2 else 0)
    likely_n_classes = n_classes or len(predicted) or 2
    attributes = without_columns(table, columns.names)
    guess_labels(draft, attributes, user_label, [], likely_n_classes, may_lack=True)

    label = draft.columns["label"]
    is_one_column = label and not draft.one_hot_columns
    values = distinct_values(table, label) if is_one_column else []
    if values and not draft.are_classes_given and "rename_labels" not in draft.user_dataset:
        _refuse_stray_labels(table, label, predicted, is_binary=len(columns.scores) == 1)
    is_open = "classes" not in draft.model and not draft.one_hot_columns
    if is_open and (names := _classes_beyond_labels(values, predicted, columns)):
        draft.model["classes"] = names
        draft.notes["Classes"] = "those that the labels and the predictions name."
        n_classes = len(names)
    if len(values) == 1 and not n_classes and n_scored:
        n_classes = 2
    guess_classes(draft, attributes, n_classes, scores_sum_to_one=False)
    if not draft.checked_model().multi_label:
        _link_predicted_classes(draft, table, predicted)


def _refuse_stray_labels(
    table: Table, label: str, predicted: list[str], *, is_binary: bool
) -> None:
    """A mistyped label must not become a class. `is_binary` says that there is only one score."""
    cells = unify_spellings(table.columns[label])
    counts = Counter(cell for cell in cells if cell and cell not in SPREADSHEET_ERRORS)
    usual = [name for name, count in counts.items() if count > _MAX_STRAY_ROWS]
    has_two_classes = is_binary and len(usual) == 2 and len(predicted) <= 2
    for name in counts:
        if (
            name in usual
            or fold(name) in (*map(fold, predicted), "-1")
            or len(split_label(name)) > 1
        ):
            continue
        if len(usual) < len(counts) / 2:  # among many rare classes, similar names are usual
            return
        if has_two_classes or get_close_matches(name, usual, cutoff=0.85):
            raise FaultlineError(
                f"{table.place(label)(cells.index(name))}: {name!r} is in only {counts[name]} "
                f"row(s), and is never predicted. Correct it to one of {listing(usual)}, or if it "
                "is a class, list them all with --classes."
            )


def _predicted_classes(table: Table, columns: PredictionColumns) -> list[str]:
    if len(columns.labels) == 1:
        return distinct_values(table, columns.labels[0])
    names: set[str] = set()
    for column, first_cell in columns.score_cells.items():
        if isinstance(first_cell, dict):
            cells = map(parse_score_cell, set(table.columns[column]))
            names.update(*(cell for cell in cells if isinstance(cell, dict)))
    return sorted(names, key=natural_sort_key)


def _n_scored_classes(columns: PredictionColumns) -> int:
    """How many classes have a score of their own. It is 0 where that is not clear yet."""
    for first_cell in columns.score_cells.values():
        return len(first_cell) if isinstance(first_cell, list) else 0
    return len(set(classes_in_headers(list(columns.scores))) - {""}) or len(columns.scores)


def _classes_beyond_labels(
    labels: list[str], predicted: list[str], columns: PredictionColumns
) -> list[str]:
    """All the classes, if the predictions name some that no label does. Otherwise empty."""
    if has_multi_label_cells(sorted({*labels, *predicted}), [], 0):
        return []
    spellings = {fold_header(name): name for name in predicted + labels}
    known = set(map(fold_header, labels))
    scored = [name for name in classes_in_headers(list(columns.scores)) if name]
    if len(scored) > max(len(known), 1) and known <= set(scored):
        is_positions = all(map(str.isdecimal, scored)) and labels
        return [] if is_positions else [spellings.get(name, name) for name in scored]
    folded = set(map(fold_header, predicted))
    if folded - known and (folded & known or not known) and len(spellings) > 1:
        return sorted(spellings.values(), key=natural_sort_key)
    return []


def _link_predicted_classes(draft: Draft, table: Table, predicted: list[str]) -> None:
    """Write `rename_labels` where predictions spell the classes otherwise, as 1 for True."""
    classes = draft.model["classes"]
    dataset = draft.checked_dataset()
    names = Samples(
        "", [], [], label_is_index=dataset.label_is_index, renamed=dataset.rename_labels
    )
    matcher = LabelMatcher(names, classes)
    unmatched = [name for name in predicted if matcher.index(name) is None]
    renamed = {name: _class_meant(name, classes) for name in unmatched}
    if unclear := [name for name, meant in renamed.items() if meant is None]:
        raise FaultlineError(
            f"{table.path}: the predictions {listing(unclear)} are none of the classes "
            f"({listing(classes)}). Say what each stands for, as in --set "
            f'\'rename_labels={{"{unclear[0]}": "{classes[0]}"}}\', or list them in --classes.'
        )
    if renamed:
        draft.dataset["rename_labels"] = draft.dataset.get("rename_labels", {}) | renamed
        pairs = ", ".join(f"{name!r} is {meant!r}" for name, meant in list(renamed.items())[:4])
        draft.notes["Predicted classes"] = f"{pairs}."


def _class_meant(name: str, classes: list[str]) -> str | None:
    folded = fold(name) if name.startswith("-") else fold_header(name)
    for words in (_YES, _NO):
        alike = [each for each in classes if fold(each) in words]
        if folded in words and len(classes) == 2 and len(alike) == 1:
            return alike[0]
    if named := [each for each in classes if fold_header(each) == folded]:
        return named[0]
    position = _POSITION.fullmatch(folded)
    if position and int(position[1]) < len(classes):
        return classes[int(position[1])]
    if len(classes) == 2 and classes[0] == f"not {classes[1]}" and folded in _YES | _NO:
        return classes[folded in _YES]
    return None
