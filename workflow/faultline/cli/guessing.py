"""What a table's columns and a model's metadata suggest, for `faultline init`."""

import ast
from collections import Counter
from contextlib import suppress
from pathlib import Path

from faultline.core.config.datasets import Columns
from faultline.core.data.spelling import fold, fold_header, unify
from faultline.core.data.tables import Table, locate, read_table
from faultline.core.errors import FaultlineError, listing
from faultline.core.models.graph import Graph

_PATHS = ("path", "file", "filename", "file name", "filepath", "file path", "image", "image path")
_LABELS = ("label", "class", "target", "true class", "truth", "ground truth", "category", "y")
_IDS = ("patient id", "patient", "patientid", "subject id", "subject", "case id", "speaker", "id")
_NAMES = ("class name", "label name", "name")
_NO_SUBGROUP = ("split", "fold", "licence", "license", "")
_MOST_SUBGROUPS, _MOST_VALUES = 2, 10
OTHER_KINDS = "For sounds or texts, start from a config in config/examples/."


def read_whole(path: Path, label: str | None) -> Table:
    return read_table(path, [*_PATHS, *_LABELS, *_IDS, *filter(None, [label])], everything=True)


def _named(table: Table, names: tuple[str, ...]) -> str | None:
    spelled = {fold_header(name): name for name in table.columns}
    return next((spelled[name] for name in names if name in spelled), None)


def values_of(table: Table, column: str) -> list[str]:
    return sorted(set(unify(table.columns[column])) - {""})


def path_column(table: Table) -> str:
    folder = table.path if table.path.is_dir() else table.path.parent
    for name, cells in table.columns.items():
        with suppress(OSError):  # a long text is no file name
            if any((folder / cell.replace("\\", "/")).is_file() for cell in cells[:20]):
                return name
    likely = _named(table, _PATHS)
    example = f", such as {folder / table.columns[likely][0]}" if likely else ""
    raise FaultlineError(
        f"{table.path}: no column names files that exist{example}. Give each image's path "
        f"relative to the table. {OTHER_KINDS}"
    )


def guess_columns(table: Table, label: str | None, classes: int) -> tuple[Columns, list[str]]:
    """The columns' roles, and more columns that could be subgroups."""
    path, id_column = path_column(table), _named(table, _IDS)
    others = [name for name in table.columns if name not in (path, id_column)]
    counts = {name: len(values_of(table, name)) for name in others}
    if label:
        label = list(table.columns)[locate(table.path, list(table.columns), [label])[label]]
    elif not (label := _named(table, _LABELS)):
        fitting = [n for n in others if counts[n] == classes and fold(n) not in _NO_SUBGROUP]
        if len(fitting) != 1 and others:
            raise FaultlineError(
                f"{table.path}: it is not clear which column holds the true classes. "
                f"Name one of {listing(fitting or others)} with --label."
            )
        label = next(iter(fitting), None)
    if label and not any(table.columns[label]):
        label = None
    labels = table.columns[label] if label else [""] * len(table.rows)
    kinds = len(set(map(fold, labels)))
    subgroups = [
        name
        for name in others
        if name != label
        and fold(name) not in _NO_SUBGROUP
        and 2 <= counts[name] <= min(_MOST_VALUES, len(labels) / 3)
        # A column that only repeats the label makes no new groups.
        and len({(fold(a), fold(b)) for a, b in zip(labels, table.columns[name], strict=True)})
        > kinds
    ]
    chosen, spare = subgroups[:_MOST_SUBGROUPS], subgroups[_MOST_SUBGROUPS:]
    return Columns(path=path, label=label, id=id_column, subgroups=chosen), spare


def stored_classes(graph: Graph) -> list[str]:
    """The names that scikit-learn's or Ultralytics' exporter left in the model."""
    for node in graph.model.graph.node:
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
                return [s.decode() for s in attribute.strings] or list(map(str, attribute.ints))
    for entry in graph.model.metadata_props:
        if entry.key == "names":
            with suppress(ValueError, SyntaxError, TypeError, KeyError):
                names = ast.literal_eval(entry.value)
                return [str(names[index]) for index in range(len(names))]
    return []


def are_positions(labels: list[str], count: int) -> bool:
    return all(fold(label) in set(map(str, range(count))) for label in labels)


def position_names(table: Table, label: str, count: int) -> list[str]:
    """Names for numbered classes, from a column beside the label where there is one."""
    column = _named(table, _NAMES)
    cells = table.columns[column] if column else table.columns[label]
    pairs = {(fold(a), b) for a, b in zip(table.columns[label], cells, strict=True) if a and b}
    known = dict(pairs) if column and len(dict(pairs)) == len(pairs) else {}
    names = [known.get(str(i), f"class {i}" if known else str(i)) for i in range(count)]
    repeats = Counter(names)
    return [f"{name} ({i})" if repeats[name] > 1 else name for i, name in enumerate(names)]
