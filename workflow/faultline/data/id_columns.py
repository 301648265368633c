"""The column of a table that says which rows belong together, going by names and repeats."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from faultline.data.spelling import fold_header
from faultline.data.tables import Table

_PEOPLE = "patient|subject|participant|person|speaker|user|customer|donor|case|lesion|study"
_IDS = re.compile(rf"({_PEOPLE}) ?(id|no|nr|number|code|uid|ref|key)?|mrn|pid|(.* )?(id|uid)")
_OF_CLASSES = re.compile(r"\b(class|label|category|target|species|pred\w*)\b")
_ID_IN_PATH = re.compile(r"(?<![a-z])(patient|subject|sub|case)[_-]?(?=\d)", re.IGNORECASE)
_FEWEST_IDS = 20  # with no more, `site_id` is more likely a subgroup than a unit of sampling


@dataclass(frozen=True)
class IdColumn:
    name: str
    pattern: str | None = None  # of the id within a cell

    def ids(self, table: Table) -> list[str]:
        """Without the blanks."""
        cells = list(filter(None, table.columns[self.name]))
        if not self.pattern:
            return cells
        return [found[0] for cell in cells if (found := re.search(self.pattern, cell))]

    def repeats(self, table: Table) -> bool:
        ids = self.ids(table)
        return len(set(ids)) < len(ids)


def _id_name(name: str) -> re.Match[str] | None:
    return _IDS.fullmatch(fold_header(re.sub("(?<=[a-z])(?=ID$|Id$)", " ", name)))


def is_id_name(name: str) -> bool:
    return bool(_id_name(name))


def plain_attributes(names: Iterable[str]) -> list[str]:
    """Of features and subgroups, those that group no rows: `store_id`, but not `patient_id`."""
    return [name for name in names if not ((found := _id_name(name)) and found[1] and found[2])]


def id_column(table: Table, path: str | None, taken: Collection[str]) -> IdColumn | None:
    """One that repeats goes first, then one of people, then the coarsest. `path` is the column of
    files, whose names may hold the id."""
    ranked = []
    for name in table.columns:
        if name in taken or not (found := _id_name(name)):
            continue
        cells = IdColumn(name).ids(table)
        count = len(set(cells))
        person = found[1]
        fewest = 1 if person else min(_FEWEST_IDS, len(table.rows) / 5)
        if count > fewest and not _OF_CLASSES.search(found[0]):
            word = _PEOPLE.find(person) if person else len(_PEOPLE)
            ranked.append((count == len(cells), not person, count, word, name))
    none_repeats = not ranked or min(ranked)[0]
    if path and none_repeats and (found := _ID_IN_PATH.search(table.columns[path][0])):
        pattern = rf"{found[0]}\d+"
        if all(re.search(pattern, cell) for cell in table.columns[path] if cell):
            return IdColumn(path, pattern)
    return IdColumn(min(ranked)[-1]) if ranked else None
