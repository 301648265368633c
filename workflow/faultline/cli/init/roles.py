"""Which of a table's columns holds what, by their names and their cells."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from faultline.core.data.features import holds_numbers, is_numeric
from faultline.core.data.flags import flag
from faultline.core.data.folders import holds_masks, sample_suffixes, split_named
from faultline.core.data.locating import Locator, exists
from faultline.core.data.spelling import SPREADSHEET_ERRORS, fold, fold_header, number, unify
from faultline.core.data.tables import Table, read_table
from faultline.core.errors import FaultlineError, listing

LABELS = ["label", "class", "target", "true class", "truth", "ground truth", "category", "y"]
LABELS += ["labels", "y true", "true label", "actual", "finding labels"]
_PATHS = ("path", "file", "filename", "file name", "filepath", "file path", "image", "image path")
_TEXTS = ("text", "sentence", "review", "comment", "content", "message", "report", "tweet")
_PEOPLE = "patient|subject|participant|person|speaker|user|customer|donor|case|lesion|study"
_IDS = re.compile(rf"({_PEOPLE}) ?(id|no|nr|number|code|uid|ref|key)?|mrn|pid|(.* )?(id|uid)")
_ID_IN_PATH = re.compile(r"(?<![a-z])(patient|subject|sub|case)[_-]?(?=\d)", re.IGNORECASE)
_GROUPS = re.compile(
    r"\b(sex|gender|agep?|race|ethnicity|site|hospital|view|ap/pa|scanner|accent)\b"
)
_ANSWERS = re.compile(r"finding|diagnos|disease|patholog|label|\b(dx|class|target)\b")
_BOX = re.compile(r"[xy]( ?m(in|ax))?|width|height")
PREDICTED = re.compile(r"\b(pred\w*|prob\w*|logits?|y ?hat)\b")
_BOOKKEEPING = re.compile(r"split|fold|set|licen[cs]e|index|unnamed.*")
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
    return table


def named(table: Table, names: Sequence[str]) -> str | None:
    spelled = {fold_header(name): name for name in table.columns}
    return next((spelled[name] for name in map(fold_header, names) if name in spelled), None)


def values_of(table: Table, column: str) -> list[str]:
    return sorted(set(unify(table.columns[column])) - {"", *SPREADSHEET_ERRORS})


def flag_columns(table: Table) -> list[str]:
    """Those of 1 and 0, perhaps with -1 and blanks."""
    return [n for n, cells in table.columns.items() if all(map(flag, set(cells)))]


def is_bookkeeping(name: str) -> bool:
    folded = fold_header(name)
    return bool(_BOOKKEEPING.fullmatch(folded) or _IDS.fullmatch(folded) or is_time(name))


def is_time(name: str) -> bool:
    return fold_header(name) in ("year", "date", "time", "timestamp")


def lists_files(table: Table) -> bool:
    firsts = (PurePosixPath(cells[0]).suffix.lower() for cells in table.columns.values())
    return bool(named(table, _PATHS)) or not sample_suffixes().isdisjoint(firsts)


def file_keys(table: Table, given: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The column that names the files, and the `root` and `suffix` that lead to them."""
    root = table.path if table.path.is_dir() else Path(given.get("root", table.path.parent))
    chosen, suffix = given.get("columns", {}).get("path"), given.get("suffix", "")
    names = [name for name in table.columns if not holds_masks(name.lower().removesuffix("_path"))]
    names = [name for name in names if not chosen or fold_header(name) == fold_header(chosen)]
    cells = {
        name: [
            c and c.replace("\\", "/").removesuffix(suffix) + suffix for c in table.columns[name]
        ]
        for name in names
    }
    for name in names:
        if any(exists(root / cell) for cell in cells[name][:20]):
            return name, {}
    locator, found = Locator(table.path, root), {}
    # A column of a few values, such as grades, may match numbered files by chance.
    for name in (name for name in names if len(set(cells[name])) >= len(table.rows) / 20):
        if len(set(cells[name])) > _MOST_VALUES or len(set(cells[name])) == len(table.rows):
            pairs = set(zip(cells[name], locator.paths(cells[name], []), strict=True))
            found[name] = {cell: path for cell, path in pairs if cell and exists(Path(path))}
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


def name_column(table: Table) -> dict[str, str]:
    """For logged predictions: the column of texts or of files, which shows a row in the report."""
    found = {"text": named(table, _TEXTS), "path": named(table, _PATHS)}
    return next(({role: name} for role, name in found.items() if name), {})


def text_column(table: Table) -> str:
    wordy = [n for n, cells in table.columns.items() if np.mean([c.count(" ") for c in cells]) >= 2]
    if found := named(table, _TEXTS) or (len(wordy) == 1 and wordy[0]):
        return found
    raise FaultlineError(
        f"{table.path}: it is not clear which column holds the texts. Name one of "
        f"{listing(wordy or table.columns)} with --set columns.text=NAME."
    )


def id_keys(
    table: Table, path: str | None, taken: Collection[str]
) -> tuple[str | None, str | None]:
    """The column that says which rows belong together, and the pattern of the id within it."""
    ranked = []
    for name in (name for name in table.columns if name not in taken):
        count = len(set(filter(None, table.columns[name])))
        found = _IDS.fullmatch(fold_header(re.sub("(?<=[a-z])(?=ID$|Id$)", " ", name)))
        # An id with few values is more likely a site's or a reader's.
        if found and count > (1 if found[1] else min(2 * _MOST_VALUES, len(table.rows) / 5)):
            word = _PEOPLE.find(found[1]) if found[1] else len(_PEOPLE)
            ranked.append((count == len(table.rows), not found[1], count, word, name))
    if path and (not ranked or min(ranked)[0]):
        cells = table.columns[path]
        if found := _ID_IN_PATH.search(cells[0]):
            pattern = rf"{found[0]}\d+"
            if all(re.search(pattern, cell) for cell in cells if cell):
                return path, pattern
    return (min(ranked)[-1] if ranked else None), None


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
            thirds = np.nanquantile(list(map(number, table.columns[name])), [1 / 3, 2 / 3])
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


def held_out(table: Table) -> dict[str, Any]:
    """A `where` that leaves out the training rows, if the table holds some among others."""
    for name in filter(None, (named(table, [one]) for one in ("split", "set", "subset"))):
        values = values_of(table, name)
        training = [value for value in values if split_named(value) == "train"]
        if 0 < len(training) < len(values):
            return {name: {"none_of": training}}
    return {}


def plain_features(table: Table, taken: Collection[str]) -> list[str]:
    """The columns of numbers or categories that describe a row."""
    own = (n for n in table.columns if n not in taken and not PREDICTED.search(fold_header(n)))
    kinds = {name: set(table.columns[name]) for name in own if not is_bookkeeping(name)}
    return [name for name, cells in kinds.items() if len(cells) <= 100 or holds_numbers(cells)]
