"""Guesses how a table holds its labels, and the classes that go with them."""

import re
from pathlib import Path

from faultline.cli.init.columns import (
    distinct_values,
    find_column,
    find_label_column,
    flag_columns,
    is_bookkeeping,
    is_label_name,
    is_prediction_name,
    is_usual_subgroup,
)
from faultline.cli.init.draft import Draft
from faultline.data.cells import fold, fold_header
from faultline.data.label_formats import flag_meaning, make_names_unique, read_classes, split_label
from faultline.data.labels import NO_CLASS_LABELS
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing

_FLAG_PAIRS = ({"0", "1"}, {"false", "true"}, {"no", "yes"})


def parse_classes(arguments: list[str] | None) -> list[str]:
    """The names of `--classes`. A single argument is a file with one name a line."""
    if arguments and len(arguments) == 1:
        return read_classes(Path(arguments[0]), None)
    return make_names_unique(arguments or [])


def guess_labels(
    draft: Draft,
    table: Table,
    user_label: str | None,
    taken: list[str],
    n_classes: int,
    *,
    may_lack: bool = False,
) -> None:
    """Fill in the column or columns of the labels. `n_classes` is 0 if it is not known.

    With `may_lack`, a table in which no column could hold them is taken to have none.
    """
    if "columns.label" in draft.declined:
        draft.dataset["columns"]["label"] = None
        return
    classes = draft.model.get("classes", [])
    flags = [name for name in flag_columns(table) if name not in taken]
    class_by_header = _classes_by_header(draft)
    label = find_label_column(table, user_label)
    is_binary = not draft.model_keys.get("multi_label") and n_classes <= 2
    if classes:
        one_hot = [name for name in flags if fold_header(name) in class_by_header]
        is_one_hot = (len(one_hot) >= 2 and not user_label) if is_binary else bool(one_hot)
    else:
        one_hot = flags
        is_one_hot = not is_binary and len(one_hot) == n_classes

    if "one_hot" in draft.user_dataset:
        draft.dataset["columns"]["label"] = label or next(iter(draft.user_dataset["one_hot"]))
    elif is_one_hot and label in (None, *one_hot):
        combined_name = "all labels" if "label" in table.columns else "label"
        draft.dataset["columns"]["label"] = combined_name
        draft.dataset["one_hot"] = {combined_name: one_hot}
        draft.targets = [class_by_header.get(fold_header(label), label)] if label else []
    else:
        if not label:
            label = _label_column_by_values(table, taken, classes, n_classes, may_lack=may_lack)
            draft.is_label_guessed = bool(label)
        draft.dataset["columns"]["label"] = label if label and any(table.columns[label]) else None
        if not is_binary and label in flags and len(flags) > 1 and not is_label_name(label):
            raise FaultlineError(
                f"{table.path}: the column {label!r} says yes or no, and the model has {n_classes} "
                "classes. Give them with --classes, in output order and named as their columns are."
            )
        with_blanks = [name for name in flags if "" in table.columns[name]]
        if label in with_blanks and len(with_blanks) > 2 and draft.columns["label"]:
            draft.dataset["blank"] = "negative"
            draft.notes["Blank labels"] = "taken as negative, as in CheXpert. `blank` sets this."

    if not draft.columns["label"]:
        draft.notes["Label"] = "none. If a second file has the true classes, name it with --join."
    elif draft.is_label_guessed:
        draft.notes["Label"] = f"{label}, a guess from its values. Confirm it."


def _classes_by_header(draft: Draft) -> dict[str, str]:
    """The class that a column stands for, by its folded name."""
    classes = draft.model.get("classes", [])
    by_header = {fold_header(name): name for name in classes}
    for old, new in draft.checked_dataset().rename_labels.items():
        if new in classes:
            by_header[fold_header(old)] = new
    return by_header


def _label_column_by_values(
    table: Table, taken: list[str], classes: list[str], n_classes: int, *, may_lack: bool
) -> str | None:
    """The one column that holds the classes' names, or else as many values as there are classes."""
    values = {
        name: distinct_values(table, name)
        for name in table.columns
        if not (name in taken or is_bookkeeping(name) or is_prediction_name(name))
    }
    if not values:
        return None
    class_words = {fold_header(name) for name in classes if not name.isdigit()}

    def names_a_class(value: str) -> bool:
        return any(fold_header(part) in class_words for part in split_label(value))

    matches = [name for name in values if any(map(names_a_class, values[name]))]
    if not matches:
        matches = [name for name in values if len(values[name]) == n_classes or not n_classes]
    if may_lack:
        matches = [name for name in matches if not is_usual_subgroup(name)]
        flags = [name for name in matches if set(map(fold, values[name])) in _FLAG_PAIRS]
        matches = flags or matches
        if not matches:
            return None
    if len(matches) != 1:
        raise FaultlineError(
            f"{table.path}: it is not clear which column holds the true classes. "
            f"Name one of {listing(matches or values)} with --label, or a second file with --join."
        )
    return matches[0]


def guess_classes(draft: Draft, table: Table, n_classes: int, *, scores_sum_to_one: bool) -> bool:
    """Fill in the classes. Returns whether their order is merely alphabetical."""
    label = draft.columns["label"]
    classes = draft.model.get("classes", [])
    one_hot = draft.one_hot_columns
    values = distinct_values(table, label) if label and not one_hot else []

    if one_hot:
        is_multi_label = _has_multi_label_rows(table, one_hot)
    else:
        is_multi_label = has_multi_label_cells(values, classes, n_classes)
    may_be_multi_label = not scores_sum_to_one and n_classes != 1
    if is_multi_label and may_be_multi_label and "multi_label" not in draft.model_keys:
        draft.model["multi_label"] = True
        draft.notes["Multi-label"] = "some samples have several classes, or none."

    values = _class_values(values, bool(draft.checked_model().multi_label))
    n_classes = max(n_classes or len(classes or one_hot or values), 2)
    if classes and len(classes) != n_classes:
        raise FaultlineError(
            f"--classes gives {len(classes)} names, and the model needs {n_classes}."
        )
    positions = [str(index) for index in range(n_classes)]
    are_positions = not one_hot and set(map(fold, values)) <= set(positions)
    is_alphabetical = False
    if are_positions and classes in ([], positions):
        classes = _name_positions(table, label, n_classes)
        draft.notes["Classes"] = "numbered in output order."
    elif one_hot and not classes:
        classes = one_hot
        draft.notes["Classes"] = "a guess, in the columns' order. Confirm it."
    elif not classes:
        if len(values) != n_classes:
            raise FaultlineError(
                f"{table.path}: the column {label!r} holds {len(values)} classes "
                f"({listing(values)}), and the model has {n_classes}. Give all of them, in output "
                "order, with --classes."
            )
        classes = values
        draft.notes["Classes"] = "a guess, in alphabetical order. Confirm it."
        is_alphabetical = True
    draft.model["classes"] = classes
    if not any(name.isdigit() for name in classes):
        _link_numbers_to_classes(draft, values, are_positions)
    return is_alphabetical


def _class_values(values: list[str], multi_label: bool) -> list[str]:
    """The classes that a label column's values name. Beside 0, a -1 marks an uncertain label."""
    if multi_label:
        parts = {part for value in values for part in split_label(value)}
        values = sorted(part for part in parts if fold(part) not in NO_CLASS_LABELS)
    if "0" in map(fold, values):
        values = [value for value in values if fold(value) != "-1"]
    return values


def _link_numbers_to_classes(draft: Draft, values: list[str], are_positions: bool) -> None:
    """Say how labels that are numbers stand for classes that have names."""
    classes = draft.model["classes"]
    from_one = [str(index + 1) for index in range(len(classes))]
    if set(map(fold, values)) == set(from_one):
        draft.dataset["rename_labels"] = dict(zip(from_one, classes, strict=True))
        draft.notes["Numbers"] = "the labels are taken to count the classes from 1."
    # In a column named after the first class, 1 means that class, and is no position.
    flags_first_class = fold_header(draft.columns["label"] or "") == fold_header(classes[0])
    if values and are_positions and not flags_first_class:
        draft.dataset["label_is_index"] = True


def _has_multi_label_rows(table: Table, one_hot: list[str]) -> bool:
    meanings = [map(flag_meaning, table.columns[name]) for name in one_hot]
    rows = set(zip(*meanings, strict=True))
    return any(row.count("positive") != 1 for row in rows if set(row) != {"blank"})


def has_multi_label_cells(values: list[str], classes: list[str], n_classes: int) -> bool:
    if not classes and len(values) == n_classes:  # one for each output, whatever signs they hold
        return False
    parts = [part for value in values for part in split_label(value)]
    if len(set(parts)) == len(parts) and not re.search(r"[|;\[]", "".join(values)):
        values = [value for value in values if "," not in value]  # `3,7` is one class's name
    folded_classes = set(map(fold, classes))
    unknown = [value for value in values if fold(value) not in folded_classes]
    return any(len(split_label(value)) != 1 or fold(value) == "no finding" for value in unknown)


def _name_positions(table: Table, label: str | None, n_classes: int) -> list[str]:
    """Names for numbered classes, from a column beside the label, or from the label's own name."""
    name_column = find_column(table, "class name", "label name", "name")
    if label and name_column:
        rows = zip(table.columns[label], table.columns[name_column], strict=True)
        pairs = {(fold(number), name) for number, name in rows if number and name}
        names = dict(pairs)
        if names and len(names) == len(pairs):  # no number has two names
            return make_names_unique([names.get(str(i), f"class {i}") for i in range(n_classes)])
    if label and n_classes == 2 and not is_label_name(label):
        return [f"not {label}", label]
    return [str(index) for index in range(n_classes)]
