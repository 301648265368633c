"""Which of a table's columns holds what, by their names and their cells."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from faultline.data.cells import (
    SPREADSHEET_ERRORS,
    fold,
    fold_header,
    parse_number,
    unify_spellings,
)
from faultline.data.column_roles import (
    IdColumn,
    Split,
    guess_id_column,
    guess_training_split,
    is_id_name,
)
from faultline.data.features import is_numeric, is_numeric_column
from faultline.data.folders import FileLocator, is_existing_file, is_mask_folder, sample_suffixes
from faultline.data.label_formats import flag_meaning
from faultline.data.tables import Table, read_table
from faultline.errors import FaultlineError, listing

LABELS = ["label", "class", "target", "true class", "truth", "ground truth", "category", "y"]
LABELS += ["labels", "y true", "true label", "actual", "finding labels"]
_PATHS = ("path", "file", "filename", "file name", "filepath", "file path", "image", "image path")
_TEXTS = ("text", "sentence", "review", "comment", "content", "message", "report", "tweet")
_PAIRS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence 1", "sentence 2"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("text a", "text b"),
    ("question", "sentence"),
    ("question", "passage"),
    ("query", "passage"),
)
_GROUPS = re.compile(
    r"\b(sex|gender|agep?|race|ethnicity|site|hospital|view|ap/pa|scanner|accent)\b"
)
_ANSWERS = re.compile(r"finding|diagnos|disease|patholog|label|\b(dx|class|target)\b")
_BOX = re.compile(r"[xy]( ?m(in|ax))?|width|height")
PREDICTED = re.compile(r"\b(pred\w*|prob\w*|logits?|y ?hat)\b")
_BOOKKEEPING = re.compile(
    r"(sub|data ?)?set|(.* )?split|fold|partition|is train.*|licen[cs]e|model version"
    r"|index|(index )?level 0|index level \d+|row( (number|no|nr|num|index))?|unnamed.*"
)
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_MOST_SUBGROUPS, _MOST_VALUES = 3, 10


def read_whole(path: Path, label: str | None, sheet: str | None) -> Table:
    wanted = [*_PATHS, *_TEXTS, *LABELS, "id", "patient id", *filter(None, [label])]
    table = read_table(path, wanted, sheet=sheet, everything=True)
    for name, cells in table.columns.items():
        if name in cells and len(set(cells)) <= len(cells) / 2 and fold_header(name) not in wanted:
            raise FaultlineError(
                f"{path} seems to have no header: {name!r} is a value of its column. Add a first "
                "row with the columns' names."
            )
    for name in list(filter(_PANDAS_INDEX.fullmatch, table.columns)):
        if all(map(str.isdecimal, table.columns[name])):  # an index of names may lead to the files
            del table.columns[name]
    return table


def named(table: Table, names: Sequence[str]) -> str | None:
    spelled = {fold_header(name): name for name in table.columns}
    return next((spelled[name] for name in map(fold_header, names) if name in spelled), None)


def values_of(table: Table, column: str) -> list[str]:
    return sorted(set(unify_spellings(table.columns[column])) - {"", *SPREADSHEET_ERRORS})


def flag_columns(table: Table) -> list[str]:
    """Those of 1 and 0, perhaps with -1 and blanks."""
    return [n for n, cells in table.columns.items() if all(map(flag_meaning, set(cells)))]


def is_bookkeeping(name: str) -> bool:
    folded = fold_header(name)
    return bool(_BOOKKEEPING.fullmatch(folded) or is_id_name(name) or is_time(name))


def is_time(name: str) -> bool:
    return fold_header(name) in ("year", "date", "time", "timestamp")


def lists_files(table: Table) -> bool:
    firsts = (PurePosixPath(cells[0]).suffix.lower() for cells in table.columns.values())
    return bool(named(table, _PATHS)) or not sample_suffixes().isdisjoint(firsts)


def file_keys(table: Table, given: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The column that names the files, and the `root` and `suffix` that lead to them."""
    root = table.path if table.path.is_dir() else Path(given.get("root", table.path.parent))
    chosen, suffix = given.get("columns", {}).get("path"), given.get("suffix", "")
    names = [
        name for name in table.columns if not is_mask_folder(name.lower().removesuffix("_path"))
    ]
    names = [name for name in names if not chosen or fold_header(name) == fold_header(chosen)]
    cells = {
        name: [
            c and c.replace("\\", "/").removesuffix(suffix) + suffix for c in table.columns[name]
        ]
        for name in names
    }
    for name in names:
        if any(is_existing_file(root / cell) for cell in cells[name][:20]):
            return name, {}
    locator, found = FileLocator(table.path, root), {}
    # A column of a few values, such as grades, may match numbered files by chance.
    for name in (name for name in names if len(set(cells[name])) >= len(table.rows) / 20):
        if len(set(cells[name])) > _MOST_VALUES or len(set(cells[name])) == len(table.rows):
            pairs = set(zip(cells[name], locator.paths(cells[name], []), strict=True))
            found[name] = {
                cell: path for cell, path in pairs if cell and is_existing_file(Path(path))
            }
    best = max(
        found, key=lambda name: (len(found[name]), not is_numeric(cells[name][0])), default=""
    )
    if not found.get(best):
        likely = named(table, _PATHS)
        example = f", such as {root / table.columns[likely][0]}" if likely else ""
        raise FaultlineError(
            f"{table.path}: no column names files that exist{example}. If they lie elsewhere, add "
            "--set root=FOLDER."
        )
    ways = {Path(path).as_posix().rpartition(cell)[::2] for cell, path in found[best].items()}
    (start, end), *others = ways
    if others or start[-1:] not in ("", "/") or end != PurePosixPath(f"x{end}").suffix:
        return best, {}  # each run looks them up
    return best, {"root": start.rstrip("/") or ".", **({"suffix": end} if end else {})}


def _text_pair(table: Table) -> list[str]:
    for pair in _PAIRS:
        first, second = (named(table, [name]) for name in pair)
        if first and second:
            return [first, second]
    return []


def name_column(table: Table) -> dict[str, str | list[str]]:
    """For logged predictions: the column of texts or of files, which shows a row in the report."""
    found = {"text": _text_pair(table) or named(table, _TEXTS), "path": named(table, _PATHS)}
    return next(({role: name} for role, name in found.items() if name), {})


def text_column(table: Table) -> str | list[str]:
    """Or the two of a pair."""
    wordy = [n for n, cells in table.columns.items() if np.mean([c.count(" ") for c in cells]) >= 2]
    if found := _text_pair(table) or named(table, _TEXTS) or (len(wordy) == 1 and wordy[0]):
        return found
    raise FaultlineError(
        f"{table.path}: it is not clear which column holds the texts. Name one of "
        f"{listing(wordy or table.columns)} with --set columns.text=NAME, or a pair with "
        "--set 'columns.text=[FIRST, SECOND]'."
    )


def id_keys(
    table: Table, path: str | None, taken: Collection[str]
) -> tuple[str | None, str | None]:
    """The column that says which rows belong together, and the pattern of the id within it."""
    found = guess_id_column(table, path, taken)
    if path and not (found and found.repeats(table)) and IdColumn(path).repeats(table):
        return path, None
    return (found.name, found.pattern) if found else (None, None)


def key_column(table: Table, taken: Collection[str]) -> str | None:
    """An id that names each single row. A running number may start afresh with each export."""
    for name, cells in table.columns.items():
        counts_rows = cells[-1] in (str(len(cells)), str(len(cells) - 1)) and cells[0] in ("0", "1")
        if is_id_name(name) and name not in taken and names_each_row(cells) and not counts_rows:
            return name
    return None


def names_each_row(cells: list[str]) -> bool:
    return len(set(cells) - {""}) == len(cells)


def subgroup_keys(
    table: Table, taken: Collection[str], labels: list[str]
) -> tuple[list[str], dict[str, list[float]], list[str]]:
    """The subgroup columns, the bins of any age among them, and more that would do."""
    flags, kinds = flag_columns(table), len(set(map(fold, labels)))
    fitting, bins = [], {}
    for name in (name for name in table.columns if name not in taken and not is_bookkeeping(name)):
        folded, values = fold_header(name), values_of(table, name)
        if (
            re.search(r"\bagep?\b", folded)
            and values[_MOST_VALUES:]
            and all(map(is_numeric, values))
        ):
            thirds = np.nanquantile(list(map(parse_number, table.columns[name])), [1 / 3, 2 / 3])
            step = 5 if np.ptp(thirds) >= 5 else 1 if np.ptp(thirds) >= 1 else 0
            if step:
                bins[name] = sorted({step * round(cut / step) for cut in thirds})
                fitting.append(name)
            continue
        # What was found in a sample is no group of people or places.
        answer = _ANSWERS.search(folded) or _BOX.fullmatch(folded) or PREDICTED.search(folded)
        if answer and not _GROUPS.search(folded):
            continue
        pairs = {(fold(a), fold(b)) for a, b in set(zip(labels, table.columns[name], strict=True))}
        # A column that only repeats the label makes no new groups.
        if 2 <= len(values) <= min(_MOST_VALUES, len(labels) / 3) and len(pairs) > kinds:
            fitting.append(name)
    known = [name for name in fitting if _GROUPS.search(fold_header(name))]
    plain = [name for name in fitting if name not in flags or len(flags) == 1]  # or it is a finding
    chosen = list(dict.fromkeys([*known, *plain]))[: min(_MOST_SUBGROUPS, max(2, len(known)))]
    spare = [name for name in fitting if name not in chosen]
    return chosen, {name: cuts for name, cuts in bins.items() if name in chosen}, spare


def training_rows(table: Table, chosen: Collection[str], taken: Collection[str]) -> Split | None:
    """`chosen` are the columns of a `where` that was given, which settles an unclear split."""
    split = guess_training_split(table, taken)
    if not split or (split.training and split.others):
        return split
    if fold_header(split.column) in map(fold_header, chosen):
        return None
    if split.training:
        raise FaultlineError(
            f"{table.path}: {split.column!r} marks every row as training data, on which the model "
            "would look better than it is. Give another table. If the model was fitted on other "
            f"data, add --set 'where.{split.column}={split.training[0]}'."
        )
    raise FaultlineError(
        f"{table.path}: {split.column!r} has the values {listing(split.others)}, and it is not "
        "clear which mark training rows. List those that the model was not fitted on, as in "
        f"--set 'where.{split.column}=[{split.others[-1]}]'."
    )


def held_out(split: Split | None) -> dict[str, dict[str, list[str]]]:
    """A `where` that leaves out the training rows."""
    return {split.column: {"none_of": split.training}} if split else {}


def plain_features(table: Table, taken: Collection[str]) -> list[str]:
    """The columns of numbers or categories that describe a row."""
    own = (n for n in table.columns if n not in taken and not PREDICTED.search(fold_header(n)))
    kinds = {name: set(table.columns[name]) for name in own if not is_bookkeeping(name)}
    return [name for name, cells in kinds.items() if len(cells) <= 100 or is_numeric_column(cells)]
