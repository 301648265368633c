"""Which of a table's columns holds what, by their names and their cells."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from faultline.arrays import Array
from faultline.cli.init.draft import Keys
from faultline.data.attribute_names import is_demographic, names_a_source
from faultline.data.cells import (
    SPREADSHEET_ERRORS,
    fold,
    fold_header,
    unify_spellings,
)
from faultline.data.column_roles import (
    IdColumn,
    Split,
    guess_id_column,
    guess_training_split,
    is_id_name,
    is_split_name,
)
from faultline.data.features import is_numeric
from faultline.data.folders import (
    FileLocator,
    canonical_split,
    is_existing_file,
    is_mask_folder,
    sample_suffixes,
)
from faultline.data.label_formats import flag_meaning
from faultline.data.numbers import DecimalMark, looks_like_number, parse_numbers
from faultline.data.tables import Table, locate_columns, read_table
from faultline.errors import FaultlineError, listing

# The usual names of each role's column, folded, with the likeliest first.
_LABEL_NAMES = (
    "label",
    "class",
    "target",
    "true class",
    "truth",
    "ground truth",
    "category",
    "y",
    "labels",
    "y true",
    "true label",
    "actual",
    "finding labels",
    "y test",
    "gold",
    "gold label",
    "actual label",
    "actual class",
    "outcome",
)
_PATH_NAMES = (
    "path",
    "file",
    "filename",
    "file name",
    "filepath",
    "file path",
    "image",
    "image path",
)
_TEXT_NAMES = ("text", "sentence", "review", "comment", "content", "message", "report", "tweet")
_TEXT_PAIR_NAMES = (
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
_USUAL_SUBGROUP = re.compile(
    r"\b(sex|gender|agep?|race|ethnicity|site|hospital|view|ap/pa|scanner|accent)\b"
)
_FINDING = re.compile(r"finding|diagnos|disease|patholog|label|\b(dx|class|target)\b")
_BOX_COORDINATE = re.compile(r"[xy]( ?m(in|ax))?|width|height")
_PREDICTION = re.compile(
    r"\b(pred(s|ict[a-z]*)?|prob(a|as|s|abilit[a-z]+)?|logits?|y ?hat|ypred)\d*\b"
)
_BOOKKEEPING = re.compile(
    r"(sub|data ?)?set|(.* )?split|fold|partition|is train.*|licen[cs]e|(.* )?version"
    r"|model( name)?|run|seed|epoch|batch|shard|(.* )?latency( .*)?|(is )?(in)?correct|loss"
    r"|remarks?|notes?"
    r"|index|(index )?level 0|index level \d+|row( (number|no|nr|num|index))?|unnamed.*"
)
_TIME_NAME = re.compile(
    r"year|time|(.* )?(date|datetime|timestamp)( .*)?|(event|log\w*) time|\w+ed at|ts"
)
_WEIGHT_NAME = re.compile(
    r"(sample|sampling|survey|case|row|instance|design) ?(weights?|wt)|weights|ipw"
)
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_AGE = re.compile(r"\bagep?\b")
_MAX_SUBGROUPS = 3
_MAX_SUBGROUP_VALUES = 10


def read_whole_table(path: Path, label: str | None = None, sheet: str | None = None) -> Table:
    """Read every column, apart from an index of row numbers that pandas stored."""
    usual_names = [*_PATH_NAMES, *_TEXT_NAMES, *_LABEL_NAMES, "id", "patient id"]
    if label:
        usual_names.append(label)
    table = read_table(path, usual_names, sheet=sheet, everything=True)
    for name, cells in table.columns.items():
        looks_like_a_value = name in cells and len(set(cells)) <= len(cells) / 2
        if looks_like_a_value and fold_header(name) not in usual_names:
            raise FaultlineError(
                f"{path} seems to have no header: {name!r} is a value of its column. Add a first "
                "row with the columns' names."
            )
    for name in list(filter(_PANDAS_INDEX.fullmatch, table.columns)):
        if all(map(str.isdecimal, table.columns[name])):  # an index of names may lead to the files
            del table.columns[name]
    return table


def find_column(table: Table, *names: str) -> str | None:
    """The first of these names that the table has, as its header spells it."""
    spellings = {fold_header(name): name for name in table.columns}
    return next((spellings[name] for name in map(fold_header, names) if name in spellings), None)


def distinct_values(table: Table, column: str) -> list[str]:
    return sorted(set(unify_spellings(table.columns[column])) - {"", *SPREADSHEET_ERRORS})


def flag_columns(table: Table) -> list[str]:
    """The columns of 1 and 0, perhaps with -1 and blanks."""
    return [name for name, cells in table.columns.items() if all(map(flag_meaning, set(cells)))]


def is_bookkeeping(name: str) -> bool:
    """Whether the column is about the table's making, such as a split, an id or a date."""
    return bool(_BOOKKEEPING.fullmatch(fold_header(name)) or is_id_name(name) or is_time_name(name))


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(fold_header(name)))


def is_weight_name(name: str) -> bool:
    """Whether it surely names sampling weights."""
    return bool(_WEIGHT_NAME.fullmatch(fold_header(name)))


def _subgroup_topic(name: str) -> str:
    match = _USUAL_SUBGROUP.search(fold_header(name))
    return match[0] if match else ""


def is_usual_subgroup(name: str) -> bool:
    return bool(_subgroup_topic(name))


def is_label_name(name: str) -> bool:
    return fold_header(name) in _LABEL_NAMES


def is_prediction_name(name: str) -> bool:
    return bool(_PREDICTION.search(fold_header(name)))


def find_label_column(table: Table, label: str | None) -> str | None:
    """The column that `--label` names, or else one with a usual name for labels."""
    if not label:
        return find_column(table, *_LABEL_NAMES)
    header = list(table.columns)
    return header[locate_columns(table.path, header, [label])[label]]


# Files and texts


@dataclass(frozen=True)
class FileColumn:
    name: str
    dataset_keys: dict[str, str]  # the `root` and `suffix` that lead from a cell to its file


def lists_files(table: Table) -> bool:
    suffixes = {PurePosixPath(cells[0]).suffix.lower() for cells in table.columns.values()}
    return bool(find_column(table, *_PATH_NAMES)) or not sample_suffixes().isdisjoint(suffixes)


def guess_file_column(table: Table, user_keys: Keys) -> FileColumn:
    """The column that names the samples' files. `user_keys` are the dataset's keys of `--set`."""
    root = table.path if table.path.is_dir() else Path(user_keys.get("root", table.path.parent))
    paths_by_column = _possible_paths(table, user_keys)
    for name, paths in paths_by_column.items():
        if any(is_existing_file(root / path) for path in paths[:20]):
            return FileColumn(name, {})

    files = _search_for_files(table, root, paths_by_column)
    best = max(
        files,
        key=lambda name: (len(files[name]), not is_numeric(paths_by_column[name][0])),
        default="",
    )
    if not files.get(best):
        likely = find_column(table, *_PATH_NAMES)
        example = f", such as {root / table.columns[likely][0]}" if likely else ""
        raise FaultlineError(
            f"{table.path}: no column names files that exist{example}. If they lie elsewhere, add "
            "--set root=FOLDER."
        )
    return FileColumn(best, _common_root_and_suffix(files[best]))


def _possible_paths(table: Table, user_keys: Keys) -> dict[str, list[str]]:
    """The cells, as relative paths, of each column that may name the samples' files."""
    chosen = user_keys.get("columns", {}).get("path")
    suffix = user_keys.get("suffix", "")

    def as_path(cell: str) -> str:
        return cell.replace("\\", "/").removesuffix(suffix) + suffix if cell else ""

    paths = {}
    for name, cells in table.columns.items():
        if is_mask_folder(name.lower().removesuffix("_path")):
            continue
        if not chosen or fold_header(name) == fold_header(chosen):
            paths[name] = [as_path(cell) for cell in cells]
    return paths


def _search_for_files(
    table: Table, root: Path, cells_by_column: dict[str, list[str]]
) -> dict[str, dict[str, str]]:
    """For each column, the file that each of its cells leads to, where there is one."""
    locator = FileLocator(table.path, root)
    n_rows = len(table.rows)
    files = {}
    for name, cells in cells_by_column.items():
        n_values = len(set(cells))
        # A column of a few values, such as grades, may match numbered files by chance.
        if n_values < n_rows / 20 or (n_values <= _MAX_SUBGROUP_VALUES and n_values != n_rows):
            continue
        pairs = set(zip(cells, locator.paths(cells, []), strict=True))
        files[name] = {cell: path for cell, path in pairs if cell and is_existing_file(Path(path))}
    return files


def _common_root_and_suffix(files: dict[str, str]) -> dict[str, str]:
    """Empty unless every file is `root/<cell><suffix>`. Each run then looks the files up."""
    affixes = set()
    for cell, path in files.items():
        prefix, _, suffix = Path(path).as_posix().rpartition(cell)
        affixes.add((prefix, suffix))
    if len(affixes) > 1:
        return {}
    prefix, suffix = affixes.pop()
    is_folder = not prefix or prefix.endswith("/")
    is_extension = suffix == PurePosixPath(f"x{suffix}").suffix
    if not (is_folder and is_extension):
        return {}
    keys = {"root": prefix.rstrip("/") or "."}
    if suffix:
        keys["suffix"] = suffix
    return keys


def guess_text_columns(table: Table) -> str | list[str]:
    """The column of texts, or the two of a pair."""
    if by_name := _text_columns_by_name(table):
        return by_name
    with_sentences = [
        name
        for name, cells in table.columns.items()
        if np.mean([cell.count(" ") for cell in cells]) >= 2
    ]
    if len(with_sentences) == 1 and with_sentences[0]:
        return with_sentences[0]
    raise FaultlineError(
        f"{table.path}: it is not clear which column holds the texts. Name one of "
        f"{listing(with_sentences or table.columns)} with --set columns.text=NAME, or a pair with "
        "--set 'columns.text=[FIRST, SECOND]'."
    )


def guess_display_column(table: Table) -> dict[str, str | list[str]]:
    """For logged predictions: the column of texts or files, by role, that the report shows."""
    if text := _text_columns_by_name(table):
        return {"text": text}
    if path := find_column(table, *_PATH_NAMES):
        return {"path": path}
    return {}


def _text_columns_by_name(table: Table) -> str | list[str] | None:
    for first_name, second_name in _TEXT_PAIR_NAMES:
        first = find_column(table, first_name)
        second = find_column(table, second_name)
        if first and second:
            return [first, second]
    return find_column(table, *_TEXT_NAMES)


# Ids


def guess_id(
    table: Table, file_column: str | None, taken: Collection[str]
) -> tuple[str | None, str | None]:
    """The column that says which rows belong together, and the pattern of the id within it."""
    guess = guess_id_column(table, file_column, taken)
    guess_repeats = file_column and guess and guess.repeats(table)
    if file_column and not guess_repeats and IdColumn(file_column).repeats(table):
        return file_column, None
    return (guess.name, guess.pattern) if guess else (None, None)


def guess_key_column(table: Table, taken: Collection[str]) -> str | None:
    """An id that names each single row. A running number may start afresh with each export."""
    for name, cells in table.columns.items():
        counts_rows = cells[0] in ("0", "1") and cells[-1] in (str(len(cells)), str(len(cells) - 1))
        if is_id_name(name) and name not in taken and names_each_row(cells) and not counts_rows:
            return name
    return None


def names_each_row(cells: list[str]) -> bool:
    return len(set(cells) - {""}) == len(cells)


# Subgroups


@dataclass(frozen=True)
class Subgroups:
    columns: list[str]
    bins: dict[str, list[float]]  # the cuts of any age among the columns
    spare: list[str]  # more columns that would do


def guess_subgroups(
    table: Table, taken: Collection[str], labels: list[str], decimal: DecimalMark | None
) -> Subgroups:
    suitable = []
    bins = {}
    for name in table.columns:
        if name in taken or is_weight_name(name):
            continue
        if is_bookkeeping(name) and not _names_held_out_sets(table, name):
            continue
        if not _AGE.search(fold_header(name)) and _has_many_values(table.columns[name]):
            continue
        values = distinct_values(table, name)
        if _is_numeric_age(name, values):
            if cuts := _age_cuts(parse_numbers(table.columns[name], decimal, table.place(name))):
                bins[name] = cuts
                suitable.append(name)
        elif not _describes_a_finding(name) and _splits_labels(
            name, table.columns[name], values, labels
        ):
            suitable.append(name)

    # Of `age` and `age_group`, the first will do.
    by_topic = {_subgroup_topic(name): name for name in reversed(suitable)}
    usual = [name for name in suitable if is_usual_subgroup(name) and name in by_topic.values()]
    flags = flag_columns(table)
    # Several columns of 1 and 0 are likely to be findings.
    others = [name for name in suitable if name not in flags or len(flags) == 1]
    others = [name for name in others if not is_usual_subgroup(name)]
    others.sort(key=lambda name: not names_a_source(name))
    n_chosen = min(_MAX_SUBGROUPS, max(2, len(usual)))
    chosen = list(dict.fromkeys([*usual, *others]))[:n_chosen]
    return Subgroups(
        columns=chosen,
        bins={name: cuts for name, cuts in bins.items() if name in chosen},
        spare=[name for name in suitable if name not in chosen],
    )


def _names_held_out_sets(table: Table, name: str) -> bool:
    """As `val` and `test` do, which may come from different places."""
    if table.path.is_dir() or not is_split_name(name):
        return False
    splits = [canonical_split(value) for value in set(table.columns[name])]
    return len(splits) > 1 and all(splits) and "train" not in splits


def _has_many_values(cells: list[str]) -> bool:
    """Far more than a subgroup has, whatever their spellings. It spares unifying those."""
    return len(set(cells[:10_000])) > 20 * _MAX_SUBGROUP_VALUES


def _is_numeric_age(name: str, values: list[str]) -> bool:
    has_many_values = len(values) > _MAX_SUBGROUP_VALUES
    return (
        bool(_AGE.search(fold_header(name)))
        and has_many_values
        and all(map(looks_like_number, values))
    )


def _age_cuts(ages: Array) -> list[float]:
    """The tertiles, rounded to 5 or to 1. Empty if they lie closer together than that."""
    tertiles = np.nanquantile(ages[np.isfinite(ages)], [1 / 3, 2 / 3])
    for step in (5, 1):
        if np.ptp(tertiles) >= step:
            return sorted({step * round(cut / step) for cut in tertiles})
    return []


def _describes_a_finding(name: str) -> bool:
    """What was found in a sample is no group of people or places."""
    folded = fold_header(name)
    if _USUAL_SUBGROUP.search(folded):
        return False
    return bool(
        _FINDING.search(folded) or _BOX_COORDINATE.fullmatch(folded) or is_prediction_name(name)
    )


def _splits_labels(name: str, cells: list[str], values: list[str], labels: list[str]) -> bool:
    """Whether the column makes a few groups.

    One that only repeats the label makes no new ones, but a source that does so must be heard of.
    """
    if not 2 <= len(values) <= min(_MAX_SUBGROUP_VALUES, len(labels) / 3):
        return False
    if names_a_source(name) or is_demographic(name):
        return True
    pairs = {(fold(label), fold(cell)) for label, cell in set(zip(labels, cells, strict=True))}
    return len(pairs) > len(set(map(fold, set(labels))))


# Training rows


def find_training_split(
    table: Table, filtered_on: Collection[str], taken: Collection[str]
) -> Split | None:
    """`filtered_on` are the columns of the user's `where`, which settles an unclear split."""
    split = guess_training_split(table, taken)
    if not split or (split.training and split.others):
        return split
    if fold_header(split.column) in map(fold_header, filtered_on):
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


def held_out_filter(split: Split | None) -> dict[str, dict[str, list[str]]]:
    """A `where` that leaves out the training rows."""
    return {split.column: {"none_of": split.training}} if split else {}
