"""Guessing which column of a table holds ids, and which marks the training rows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from faultline.data.cells import fold, fold_header, natural_sort_key, unify_spellings
from faultline.data.folders import canonical_split
from faultline.data.tables import Table

# Ids

# Units of sampling, in order of preference.
_UNITS = "patient|subject|participant|person|speaker|user|customer|donor|case|lesion|study"
_ID_NAME = re.compile(
    rf"(?P<unit>{_UNITS}) ?(?P<ending>id|no|nr|number|code|uid|ref|key)?|mrn|pid|(.* )?(id|uid)"
)
_CLASS_WORD = re.compile(r"\b(class|label|category|target|species|pred\w*)\b")
_ID_PREFIX_IN_PATH = re.compile(r"(?<![a-z])(patient|subject|sub|case)[_-]?(?=\d)", re.IGNORECASE)
_MIN_IDS = 20  # with no more than this, `site_id` is more likely a subgroup than a unit of sampling


@dataclass(frozen=True)
class IdColumn:
    """A column that says which rows belong together."""

    name: str
    pattern: str | None = None  # matches the id within a cell

    def ids(self, table: Table) -> list[str]:
        """The ids of the rows that have one."""
        cells = list(filter(None, table.columns[self.name]))
        if not self.pattern:
            return cells
        matches = map(re.compile(self.pattern).search, cells)
        return [match[0] for match in matches if match]

    def repeats(self, table: Table) -> bool:
        """Whether any id has several rows."""
        ids = self.ids(table)
        return len(set(ids)) < len(ids)


class _IdCandidate(NamedTuple):
    """Sorts the likeliest id column first."""

    never_repeats: bool
    names_no_unit: bool
    n_ids: int
    unit_rank: int
    name: str


def _match_id_name(name: str) -> re.Match[str] | None:
    spaced = re.sub("(?<=[a-z])(?=ID$|Id$)", " ", name)  # PatientID
    return _ID_NAME.fullmatch(fold_header(spaced))


def is_id_name(name: str) -> bool:
    return bool(_match_id_name(name))


def plain_attributes(names: Iterable[str]) -> list[str]:
    """The features or subgroups that are no unit of sampling: `store_id`, but not `patient_id`."""

    def identifies_unit(name: str) -> bool:
        match = _match_id_name(name)
        return bool(match and match["unit"] and match["ending"])

    return [name for name in names if not identifies_unit(name)]


def guess_id_column(table: Table, path: str | None, taken: Collection[str]) -> IdColumn | None:
    """Prefers a column that repeats, then one named for a unit such as patients, then the coarsest.

    `path` is the column of files, whose names may hold the id. Columns in `taken` are skipped.
    """
    candidates = (_id_candidate(table, name) for name in table.columns if name not in taken)
    best = min(filter(None, candidates), default=None)
    if path and (best is None or best.never_repeats):
        pattern = _id_pattern_in_paths(table.columns[path])
        if pattern:
            return IdColumn(path, pattern)
    return IdColumn(best.name) if best else None


def _id_candidate(table: Table, name: str) -> _IdCandidate | None:
    match = _match_id_name(name)
    if not match or _CLASS_WORD.search(match[0]):
        return None
    unit = match["unit"]
    ids = IdColumn(name).ids(table)
    n_ids = len(set(ids))
    too_few = 1 if unit else min(_MIN_IDS, len(table.rows) / 5)
    if n_ids <= too_few:
        return None
    return _IdCandidate(
        never_repeats=n_ids == len(ids),
        names_no_unit=not unit,
        n_ids=n_ids,
        unit_rank=_UNITS.find(unit) if unit else len(_UNITS),
        name=name,
    )


def _id_pattern_in_paths(paths: list[str]) -> str | None:
    """The pattern of an id such as `patient017`, if every path holds one."""
    prefix = _ID_PREFIX_IN_PATH.search(paths[0])
    if not prefix:
        return None
    pattern = rf"{prefix[0]}\d+"
    return pattern if all(re.search(pattern, path) for path in paths if path) else None


# Splits

_SPLIT_COLUMN = re.compile(
    r".*\b(split|partition|subset|fold)\b.*|(data ?)?set( name| type)?|usage|phase"
)
_TRAINING_FLAG_COLUMN = re.compile(r"(is|in|for) train(ing)?\b.*")


@dataclass(frozen=True)
class Split:
    """A column that says which rows a model was fitted on."""

    column: str
    training: list[str]  # the values that mark training rows; empty if it is unclear which do
    others: list[str]


def is_split_name(name: str) -> bool:
    folded = fold_header(name)
    return bool(_SPLIT_COLUMN.fullmatch(folded) or _TRAINING_FLAG_COLUMN.fullmatch(folded))


def guess_training_split(table: Table, taken: Collection[str] = ()) -> Split | None:
    """None unless some of the rows are, or may be, marked as training data."""
    unclear = None
    for name, cells in table.columns.items():
        if name in taken or not is_split_name(name):
            continue
        values = sorted(set(unify_spellings(cells)) - {""}, key=natural_sort_key)
        if _TRAINING_FLAG_COLUMN.fullmatch(fold_header(name)):
            training = [value for value in values if fold(value) in ("1", "true", "yes")]
        else:
            training = [value for value in values if _split_of(value) == "train"]
        if training:
            return Split(name, training, [value for value in values if value not in training])
        if fold_header(name) == "split" and len(values) > 1 and not all(map(_split_of, values)):
            unclear = Split(name, [], values)
    return unclear


def _split_of(value: str) -> str:
    return canonical_split(re.sub("[ -]", "_", value))
