"""The ways in which labels are written: lists, columns of flags, repeated rows and class files."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from faultline.config.datasets import Dataset
from faultline.data.cells import SPREADSHEET_ERRORS, fold
from faultline.data.numbers import parse_number
from faultline.data.samples import Samples
from faultline.data.tables import Table, read_table
from faultline.errors import FaultlineError, listing

FLAG_MEANINGS = {
    "1": "positive",
    "true": "positive",
    "yes": "positive",
    "0": "negative",
    "false": "negative",
    "no": "negative",
    "-1": "uncertain",
    "": "blank",
}
NONE_LABEL = "(none)"  # the row has no class
BLANK_LABEL = "(blank)"  # the same, but the row is unlabelled if every row must have a class
UNKNOWN_PREFIX = "(unknown) "  # stands before a class that the row may or may not have


def split_label(label: str) -> list[str]:
    """The names in `A|B`, `A;B`, `['A', 'B']` or `3 7`."""
    if label[:1] + label[-1:] in ("[]", "()", "{}"):
        with_commas = re.sub(r"(?<=['\d])\s+(?=['\d])", ",", label)  # numpy prints none
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            literal = ast.literal_eval(with_commas)
            items = [literal] if isinstance(literal, str) else literal
            return [str(item).strip() for item in items]
        if label.startswith("["):
            label = label[1:-1]
    separators = "[ ,]" if re.fullmatch(r"\d+([ ,]+\d+)+", label) else "[|;]"
    return [name.strip() for name in re.split(separators, label) if name.strip()]


# Columns of 1 and 0, one for each class


def flag_meaning(cell: str) -> str:
    """A value of FLAG_MEANINGS, `unknown` for a spreadsheet's error, or empty for anything else."""
    if cell in SPREADSHEET_ERRORS:
        return "unknown"
    with suppress(ValueError):
        cell = f"{parse_number(cell):g}".removeprefix("nan")
    return FLAG_MEANINGS.get(fold(cell), "")


def _read_flags(table: Table, names: list[str], allowed: set[str]) -> list[tuple[str, ...]]:
    """For each row, the meaning of its cell in each of the named columns."""
    columns = []
    for name in names:
        cells = table.columns[name]
        meanings = {cell: flag_meaning(cell) for cell in dict.fromkeys(cells)}
        for cell, meaning in meanings.items():
            if meaning not in allowed:
                raise FaultlineError(
                    f"{table.path}, row {table.rows[cells.index(cell)]}: of the `one_hot` columns "
                    f"{listing(names)}, {name!r} holds {cell!r}. Use 0 or 1."
                )
        columns.append([meanings[cell] for cell in cells])
    return list(zip(*columns, strict=True))


def attribute_from_flags(table: Table, names: list[str]) -> list[str]:
    """For each row, the names of the columns that hold a 1, joined by `|`."""

    def attribute(row: tuple[str, ...]) -> str:
        positives = [name for name, flag in zip(names, row, strict=True) if flag == "positive"]
        if positives:
            return "|".join(positives)
        return "" if "blank" in row else NONE_LABEL

    return list(map(attribute, _read_flags(table, names, {"positive", "negative", "blank"})))


def labels_from_flags(table: Table, names: list[str], dataset: Dataset) -> list[str]:
    """One label for each row. Several classes are joined by `|`, as in a multi-label cell."""
    rows = _read_flags(table, names, {*FLAG_MEANINGS.values(), "unknown"})
    distinct_rows = set(rows)
    counts = Counter(chain.from_iterable(rows))
    read_as = {"uncertain": dataset.uncertain, "blank": dataset.blank or "negative"}

    # Where blanks stand beside other answers, a blank row is one in which nothing was found.
    # Otherwise it is unlabelled.
    blank_row = ("blank",) * len(names)
    blank_is_an_answer = (
        dataset.blank or counts["uncertain"] or any(map(_mixes_blanks_with_answers, distinct_rows))
    )
    if not blank_is_an_answer:
        counts["blank"] -= len(names) * rows.count(blank_row)

    remarks = {
        "uncertain": f"are -1, and count as {read_as['uncertain']}. `uncertain` sets this.",
        "unknown": "are errors, and count as unknown.",
        "blank": f"are blank, and count as {read_as['blank']}. `blank` sets this.",
    }
    for flag, remark in remarks.items():
        if counts[flag]:
            table.remarks.append(f"{counts[flag]:,} label cell(s) {remark}")

    def label(row: tuple[str, ...]) -> str:
        answers = {name: read_as.get(flag, flag) for name, flag in zip(names, row, strict=True)}
        if set(answers.values()) == {"unknown"} or (row == blank_row and not blank_is_an_answer):
            return ""
        classes = [
            UNKNOWN_PREFIX + name if answer == "unknown" else name
            for name, answer in answers.items()
            if answer != "negative"
        ]
        if classes:
            return "|".join(classes)
        return BLANK_LABEL if "blank" in row else NONE_LABEL

    labels = {row: label(row) for row in distinct_rows}
    return [labels[row] for row in rows]


def _mixes_blanks_with_answers(row: tuple[str, ...]) -> bool:
    return "blank" in row and ("negative" in row or row.count("positive") > 1)


def resolve_flag_column(cells: list[str], dataset: Dataset) -> list[str]:
    """In one column of flags, replaces -1 and blanks as the dataset's `uncertain` and `blank` say.

    A column that holds anything but flags is left as it is.
    """
    digits = {"positive": "1", "negative": "0"}
    replacements = {"-1": digits.get(dataset.uncertain), "": digits.get(dataset.blank or "")}
    if any(replacements.values()) and all(fold(cell) in FLAG_MEANINGS for cell in set(cells)):
        return [replacements.get(fold(cell)) or cell for cell in cells]
    return cells


# Several rows for one file, such as one for each finding or box


def resolve_repeated_files(samples: Samples, policy: str | None) -> Samples:
    """Merges each file's rows or remarks on them. `policy` is the dataset's `repeated_files`."""
    if samples.text or len(set(samples.sources)) == len(samples) or not any(samples.sources):
        return samples
    indices_by_file: dict[str | int, list[int]] = {}
    for index, source in enumerate(samples.sources):
        indices_by_file.setdefault(source or index, []).append(index)  # a blank stands alone
    groups = list(indices_by_file.values())
    repeated = [group for group in groups if len(group) > 1]
    if not repeated:
        return samples

    labels = samples.labels or [""] * len(samples)
    n_differing = sum(len({labels[i] for i in group}) > 1 for group in repeated)
    summary = f"{len(repeated):,} file(s) have several rows, {n_differing:,} with different labels."
    one_class_per_row = len(samples.label_columns) == 1 and all(
        len(split_label(label)) < 2 for label in set(labels)
    )
    should_merge = policy == "merge" or (policy == "findings" and n_differing and one_class_per_row)
    if not should_merge:
        remark = f"{summary} Each row counts as a sample, unless you set `repeated_files: merge`."
        return replace(samples, remarks=[*samples.remarks, remark])

    merged_labels = ["|".join(dict.fromkeys(labels[i] for i in g if labels[i])) for g in groups]
    return replace(
        samples.take([group[0] for group in groups]),
        labels=merged_labels if samples.labels else None,
        remarks=[*samples.remarks, f"{summary} Each file counts once, with all its rows' labels."],
    )


# Files of class names


def read_classes(path: Path, column: str | None) -> list[str]:
    """The class names in order: from a table's column, from JSON, or one a line."""
    if column:
        return make_names_unique(read_table(path, [column]).columns[column])
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            names = class_names_from_json(json.loads(text))
        else:
            names = [line.strip() for line in text.split("\n") if line.strip()]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FaultlineError(
            f"{path}: {error!s}. Give a UTF-8 file of classes: one a line, or a JSON list."
        ) from error
    return make_names_unique(names)


def class_names_from_json(content: Any) -> list[str]:
    """From a list, a mapping between names and positions, or a Hugging Face or timm config.json."""
    if isinstance(content, dict):
        content = content.get("id2label") or content.get("label_names") or content
    if isinstance(content, dict):
        if all(isinstance(value, int) for value in content.values()):
            by_position = {str(position): name for name, position in content.items()}
        else:
            by_position = {str(position): name for position, name in content.items()}
        content = [by_position[str(position)] for position in range(len(content))]
    return [" ".join(name) if isinstance(name, list) else str(name) for name in content]


def make_names_unique(names: Sequence[str]) -> list[str]:
    """Adds its position to each name that is blank or repeats, as ImageNet's two cranes do."""
    counts = Counter(names)
    return [
        f"{name} ({position})".strip() if counts[name] > 1 or not name else name
        for position, name in enumerate(names)
    ]
