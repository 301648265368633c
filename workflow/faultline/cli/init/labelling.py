"""The labels' layout in a table, and the classes that go with them."""

from collections import Counter
from pathlib import Path

from faultline.cli.init import roles
from faultline.cli.init.draft import Draft
from faultline.data.cells import fold, fold_header
from faultline.data.label_formats import flag_meaning, make_names_unique, read_classes, split_label
from faultline.data.labels import NO_CLASS_LABELS
from faultline.data.tables import Table, locate_columns
from faultline.errors import FaultlineError, listing

_NAMES = ("class name", "label name", "name")


def given_classes(given: list[str] | None) -> list[str]:
    return (
        read_classes(Path(given[0]), None)
        if given and len(given) == 1
        else make_names_unique(given or [])
    )


def label_column(table: Table, label: str | None) -> str | None:
    if not label:
        return roles.named(table, roles.LABELS)
    return list(table.columns)[locate_columns(table.path, list(table.columns), [label])[label]]


def find_labels(
    draft: Draft, table: Table, label: str | None, taken: list[str], count: int
) -> None:
    """`count` is the number of classes, or 0 if that is not known."""
    names = draft.model.get("classes", [])
    flags = [name for name in roles.flag_columns(table) if name not in taken]
    renamed = draft.checked_dataset().rename_labels
    by_class = {
        fold_header(old): new
        for old, new in (*zip(names, names, strict=True), *renamed.items())
        if new in names
    }
    parts = [name for name in flags if fold_header(name) in by_class] if names else flags
    asked, label = bool(label), label_column(table, label)
    several = draft.model_keys.get("multi_label") or count > 2
    fitting = len(parts) >= (1 if several else 2) if names else len(parts) == count
    if "one_hot" in draft.set_dataset:
        draft.dataset["columns"]["label"] = label or next(iter(draft.set_dataset["one_hot"]))
    elif fitting and (several or (names and not asked)) and label in (None, *parts):
        joined = "label" if "label" not in table.columns else "all labels"
        draft.dataset["columns"]["label"], draft.dataset["one_hot"] = joined, {joined: parts}
        draft.targets = [by_class.get(fold_header(label), label)] if label else []
    else:
        label = label or _likeliest(table, taken, names, count)
        draft.dataset["columns"]["label"] = label if label and any(table.columns[label]) else None
        if several and label in flags and flags[1:] and fold_header(label) not in roles.LABELS:
            raise FaultlineError(
                f"{table.path}: the column {label!r} says yes or no, and the model has {count} "
                "classes. Give them with --classes, in output order and named as their columns are."
            )
        gappy = [name for name in flags if "" in table.columns[name]]
        if label in gappy and len(gappy) > 2 and draft.columns["label"]:
            draft.dataset["blank"] = "negative"
            draft.notes["Blank labels"] = "taken as negative, as in CheXpert. `blank` sets this."
    columns = draft.dataset_keys.get("one_hot", {}).get(draft.columns["label"])
    draft.notes["Label"] = (
        f"the columns {listing(columns)}." if columns else f"{draft.columns['label'] or 'none'}."
    )


def _likeliest(table: Table, taken: list[str], names: list[str], count: int) -> str | None:
    others = [
        name for name in table.columns if name not in taken and not roles.is_bookkeeping(name)
    ]
    others = [name for name in others if not roles.PREDICTED.search(fold_header(name))]
    values = {name: roles.values_of(table, name) for name in others}
    words = {fold_header(name) for name in names if not name.isdigit()}
    fitting = [
        name
        for name in others
        if words & {fold_header(part) for value in values[name] for part in split_label(value)}
    ] or [name for name in others if len(values[name]) == count or not count]
    if len(fitting) != 1 and others:
        raise FaultlineError(
            f"{table.path}: it is not clear which column holds the true classes. "
            f"Name one of {listing(fitting or others)} with --label."
        )
    return next(iter(fitting), None)


def name_classes(draft: Draft, table: Table, count: int, *, exclusive: bool) -> bool:
    """Returns whether their order is a guess. `exclusive` says that the scores sum to 1."""
    label, names = draft.columns["label"], draft.model.get("classes", [])
    parts = draft.dataset_keys.get("one_hot", {}).get(label)
    cells = roles.values_of(table, label) if label and not parts else []
    several = _has_several_ones(table, parts) if parts else _lists_classes(cells, names, count)
    if several and not exclusive and count != 1 and "multi_label" not in draft.model_keys:
        draft.model["multi_label"] = True
        draft.notes["Multi-label"] = "some samples have several classes, or none."
    if draft.checked_model().multi_label:
        cells = sorted(
            {n for cell in cells for n in split_label(cell) if fold(n) not in NO_CLASS_LABELS}
        )
    if "0" in map(fold, cells):
        cells = [cell for cell in cells if fold(cell) != "-1"]
    count = max(count or len(names or parts or cells), 2)
    numbered = not parts and set(map(fold, cells)) <= set(map(str, range(count)))
    if names and len(names) != count:
        raise FaultlineError(f"--classes gives {len(names)} names, and the model needs {count}.")
    guessed = False
    if numbered and names in ([], list(map(str, range(count)))):
        names, draft.notes["Classes"] = (
            _position_names(table, label, count),
            "numbered in output order.",
        )
    elif parts and not names:
        names, draft.notes["Classes"] = parts, "a guess, in the columns' order. Confirm it."
    elif not names and len(cells) == count:
        names, draft.notes["Classes"] = cells, "a guess, in alphabetical order. Confirm it."
        guessed = True
    elif not names:
        raise FaultlineError(
            f"{table.path}: the column {label!r} holds {len(cells)} classes ({listing(cells)}), "
            f"and the model has {count}. Give all of them, in output order, with --classes."
        )
    draft.model["classes"] = names
    from_one = list(map(str, range(1, count + 1)))
    if set(map(fold, cells)) == set(from_one) and not any(name.isdigit() for name in names):
        draft.dataset["rename_labels"] = dict(zip(from_one, names, strict=True))
        draft.notes["Numbers"] = "the labels are taken to count the classes from 1."
    says_yes = fold_header(label or "") == fold_header(names[0])  # so that 1 is the first class
    if cells and numbered and not says_yes and not any(name.isdigit() for name in names):
        draft.dataset["label_is_index"] = True
    return guessed


def _has_several_ones(table: Table, parts: list[str]) -> bool:
    rows = set(zip(*(map(flag_meaning, table.columns[part]) for part in parts), strict=True))
    return any(row.count("positive") != 1 for row in rows if set(row) != {"blank"})


def _lists_classes(cells: list[str], names: list[str], count: int) -> bool:
    if not names and len(cells) == count:  # one for each output, whatever signs they hold
        return False
    foreign = (cell for cell in cells if fold(cell) not in map(fold, names))
    return any(len(split_label(cell)) != 1 or fold(cell) == "no finding" for cell in foreign)


def _position_names(table: Table, label: str | None, count: int) -> list[str]:
    """Names for numbered classes, from a column beside the label, or from the label's own name."""
    if label and (column := roles.named(table, _NAMES)):
        cells = zip(table.columns[label], table.columns[column], strict=True)
        pairs = {(fold(a), b) for a, b in cells if a and b}
        if set(Counter(a for a, _ in pairs).values()) == {1}:
            return make_names_unique([dict(pairs).get(str(i), f"class {i}") for i in range(count)])
    if label and count == 2 and fold_header(label) not in roles.LABELS:
        return [f"not {label}", label]
    return list(map(str, range(count)))
