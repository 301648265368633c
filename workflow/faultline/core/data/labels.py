"""Class names, and a table's labels matched to them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faultline.core.arrays import Array
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold
from faultline.core.data.tables import read_table
from faultline.core.errors import FaultlineError, listing

UNLABELLED = -1

# Spreadsheets and YAML turn each of these into the other.
_ALIASES = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
_NO_CLASS = {"(none)", "none", "no finding"}


def read_classes(path: Path, column: str | None) -> list[str]:
    """Names from a file, in order. ImageNet has two cranes, so repeats get their position."""
    if column:
        names = read_table(path, [column]).columns[column]
    else:
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
        except (OSError, UnicodeDecodeError) as error:
            raise FaultlineError(f"{path}: {error}. Give a UTF-8 file of classes.") from error
        names = [line.strip() for line in lines if line.strip()]
    counts = Counter(names)
    return [f"{name} ({i})" if counts[name] > 1 else name for i, name in enumerate(names)]


def _lookup(classes: Sequence[str], by_index: bool) -> dict[str, int]:
    if by_index:
        return {str(index): index for index in range(len(classes))}
    folded = [fold(name) for name in classes]
    counts = Counter(folded)
    loose = {name: index for index, name in enumerate(folded) if counts[name] == 1}
    aliases = {_ALIASES[name]: index for name, index in loose.items() if name in _ALIASES}
    return aliases | loose | {name: index for index, name in enumerate(classes)}


def class_indices(samples: Samples, classes: Sequence[str], target: str | None = None) -> Array:
    """Each row's position in `classes`, or UNLABELLED.

    With `target`, labels are lists such as `Edema|Mass`, and the result is 1 where it is named.
    """
    if samples.labels is None:
        return np.full(len(samples), UNLABELLED)
    lookup = _lookup(classes, samples.label_is_index)
    found: dict[str, int] = {"": UNLABELLED}
    unknown: dict[str, str] = {}
    for label in dict.fromkeys(filter(None, samples.labels)):
        names = [name.strip() for name in re.split("[|;]", label)] if target else [label]
        indices = [lookup.get(name, lookup.get(fold(name))) for name in names]
        for name, index in zip(names, indices, strict=True):
            if index is None and not (target and fold(name) in _NO_CLASS):
                unknown.setdefault(name, label)
        found[label] = int(classes.index(target) in indices) if target else indices[0] or 0
    if unknown:
        name, label = next(iter(unknown.items()))
        others = f" Nor are {listing(list(unknown)[1:])}." if len(unknown) > 1 else ""
        numbers = all(name.isdigit() for name in unknown) and not samples.label_is_index
        raise FaultlineError(
            f"{samples.place(samples.labels.index(label))}: the label {name!r} is not in "
            f"`classes` ({listing(classes)}).{others} Correct the label or `classes`, or drop "
            "such rows with `where`."
            + (" If labels are positions, set `label_is_index: true`." if numbers else "")
        )
    return np.array([found[label] for label in samples.labels])
