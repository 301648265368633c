"""A table's labels, matched to a model's classes."""

import ast
import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faultline.arrays import Array
from faultline.data.flags import FLAGS, NONE, UNKNOWN, UNMENTIONED
from faultline.data.samples import Correction, Samples
from faultline.data.spelling import fold
from faultline.errors import FaultlineError, listing

UNLABELLED = -1

# Spreadsheets and YAML turn each of these into the other.
_ALIASES = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
NO_CLASS = {NONE, UNMENTIONED, "none", "no finding", "no findings", "normal"}
_SYNSET = r"^(n\d{8})\W*"


def _loose(name: str) -> str:
    """`dung_beetle` is `Dung beetle`, but `-1` is not `1`, nor `A-` `A`."""
    return fold(re.sub(r"(?<=\w)[_-](?=\w)", " ", name))


# What a label may give of a class such as `n01440764 tench, Tinca tinca`, the surest last.
_SPELLINGS: list[Callable[[str], str]] = [
    lambda name: _ALIASES.get(fold(name), ""),
    lambda name: _loose(re.sub(_SYNSET, "", name).partition(",")[0]),
    lambda name: _loose(re.sub(_SYNSET, "", name)),
    lambda name: re.sub(f"{_SYNSET}.*|.*", r"\1", name),
    _loose,
    fold,
    str,
]


def is_unused(name: str) -> bool:
    """Whether this stands for an output that `classes` leaves blank."""
    return bool(re.fullmatch(r"\(\d+\)", name))


def listed_names(label: str) -> list[str]:
    """The parts of `A|B`, `A;B`, `['A', 'B']` or `3 7`."""
    if label[:1] + label[-1:] in ("[]", "()", "{}"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            # numpy prints a list with no commas.
            items = ast.literal_eval(re.sub(r"(?<=['\d])\s+(?=['\d])", ",", label))
            return [str(item).strip() for item in ([items] if isinstance(items, str) else items)]
        label = label[1:-1] if label[0] == "[" else label
    signs = "[ ,]" if re.fullmatch(r"\d+([ ,]+\d+)+", label) else "[|;]"
    return [name.strip() for name in re.split(signs, label) if name.strip()]


@dataclass(frozen=True)
class Vocabulary:
    """The names that occur in a table's labels."""

    classes: set[str]
    others: set[str]  # that are no class of the model


class Matcher:
    def __init__(self, samples: Samples, classes: Sequence[str]) -> None:
        self._samples, self._classes = samples, classes
        self._labels = list(dict.fromkeys(filter(None, samples.labels or [])))
        self._lookup = {str(i): i for i in range(len(classes))} if samples.label_is_index else {}
        for spelled in () if samples.label_is_index else _SPELLINGS:
            counts = Counter(names := list(map(spelled, classes)))
            self._lookup |= {name: i for i, name in enumerate(names) if name and counts[name] == 1}
        self._renamed = {fold(old): new for old, new in samples.renamed.items()}

    def index(self, name: str) -> int | None:
        if (new := self._renamed.get(fold(name))) in self._classes:
            return self._classes.index(str(new))
        name = new or name
        spellings = (name, fold(name), _loose(name))
        return next((self._lookup[one] for one in spellings if one in self._lookup), None)

    @cached_property
    def _unsure(self) -> list[str]:
        """The labels -1, where those stand beside numbers from 0 and name no class."""
        numbers = set(map(fold, self._labels))
        meant = self.index("-1") is None and ("0" in numbers or numbers == {"-1"})
        return [label for label in self._labels if meant and fold(label) == "-1"]

    def one_of(self) -> dict[str, int]:
        """Each label's class."""
        found: dict[str, int | None] = {label: self.index(label) for label in self._labels}
        for label in (label for label, index in found.items() if index is None):
            if label in (UNMENTIONED, *self._unsure) or UNKNOWN in label:
                found[label] = UNLABELLED
            elif len(self._classes) == 2 and self._is_flag:
                (own,) = self._covered()
                found[label] = own if FLAGS[fold(label)] == "positive" else 1 - own
            elif len(names := list(self._names(label))) == 1:
                found[label] = self.index(names[0])
        if unknown := [label for label, index in found.items() if index is None]:
            several = any(len(listed_names(label)) > 1 for label in unknown)
            remedy = " If a sample can have several classes, set `multi_label: true`." * several
            raise self._error({label: label for label in unknown}, remedy)
        return {label: index or 0 for label, index in found.items()}

    @cached_property
    def _are_vectors(self) -> bool:
        """Whether each label has a 0 or 1 for every class. `0 1` alone may be two positions."""
        lists = [list(map(fold, listed_names(label))) for label in self._labels]
        whole = all(len(own) == len(self._classes) and set(own) <= {"0", "1"} for own in lists)
        return whole and any(len(set(own)) < len(own) or own[0] == "1" for own in lists)

    def _names(self, label: str) -> Iterator[str]:
        names = [label] if self.index(label) is not None else listed_names(label)
        if self._are_vectors:
            names = [str(i) for i, flag in enumerate(names) if fold(flag) == "1"]
            names = (
                names if self._samples.label_is_index else [self._classes[int(i)] for i in names]
            )
        for name in names:
            if self.index(name) is not None or name.startswith(UNKNOWN):
                yield name
                continue
            for part in map(str.strip, name.split(",")):
                words = part.split() if self.index(part) is None else []
                yield from words if words and None not in map(self.index, words) else [part]

    def _foreign(self) -> dict[str, str]:
        """Names that are no class of the model, each with a label that holds it."""
        named = ((name, label) for label in self._labels for name in self._names(label))
        return {
            name: label
            for name, label in reversed(list(named))
            if self.index(name) is None
            and not name.startswith(UNKNOWN)
            and _loose(self._renamed.get(fold(name), name)) not in NO_CLASS
        }

    def _covered(self) -> list[int]:
        """The classes that the table speaks of, where each has a column of its own."""
        columns = self._samples.label_columns
        if len(columns) > 1 or (columns and self.index(columns[0]) is not None):
            return [index for index in map(self.index, columns) if index is not None]
        return list(range(len(self._classes)))

    @cached_property
    def _is_flag(self) -> bool:
        """Whether the label's column is named for a class, and says yes or no."""
        columns, values = self._samples.label_columns, set(map(fold, self._labels))
        named = len(columns) == 1 and self.index(columns[0]) is not None
        return named and values <= set(FLAGS) and not self._samples.label_is_index

    def has(self, target: str) -> dict[str, int]:
        """For each label, 1 if it names this class, and 0 if it does not."""
        own = self._classes.index(target)
        if (covered := self._covered()) and own not in covered:
            return dict.fromkeys(self._labels, UNLABELLED)
        if self._is_flag:
            answers = {"positive": 1, "negative": 0, "uncertain": UNLABELLED}
            return {label: answers[FLAGS[fold(label)]] for label in self._labels}
        found, matched, foreign = {}, False, self._foreign()
        for label in self._labels:
            names = list(self._names(label))
            doubted = (self.index(name.removeprefix(UNKNOWN)) for name in names)
            indices = set(map(self.index, names))
            found[label] = 1 if own in indices else UNLABELLED if own in doubted else 0
            matched = matched or bool(indices - {None})
        if foreign and not matched:
            raise self._error(dict(reversed(foreign.items())))
        # With a column of its own, the class cannot hide under another name.
        alike = {n: label for n, label in foreign.items() if _resembles(n, target)}
        if alike and len(self._samples.label_columns) < 2:
            remedy = f" If it means {target!r}, or `none`, say so under `rename_labels`."
            raise self._error(alike, remedy)
        return found

    def vocabulary(self) -> Vocabulary | None:
        """None unless the labels are lists of names, in which a class is negative by omission."""
        columns = self._samples.label_columns
        if not self._labels or self._is_flag or self._are_vectors or len(columns) > 1:
            return None
        named = {self.index(name) for label in self._labels for name in self._names(label)}
        classes = {name for index, name in enumerate(self._classes) if index in named}
        return Vocabulary(classes, set(map(_loose, self._foreign())))

    def remarks(self, multi_label: bool, target: str | None) -> Iterator[str]:
        if unsure := sum((self._samples.labels or []).count(label) for label in self._unsure):
            yield f"{unsure:,} row(s) have the label -1, and count as unlabelled."
        if not multi_label or not self._labels:
            return
        if not self._is_flag and (foreign := sorted(self._foreign())):
            yield (
                f"The labels {listing(foreign)} are no class of the model, and are passed over. "
                "`rename_labels` makes one count as a class."
            )
        covered = self._covered()
        lacking = [n for i, n in enumerate(self._classes) if i not in covered and not is_unused(n)]
        if lacking and target in (None, *lacking):
            yield f"No column labels the class(es) {listing(lacking)}."
        if not target and (lacking or any(UNKNOWN in label for label in self._labels)):
            yield (
                "An audit with no `target` leaves a row unlabelled if any of its classes is "
                "unknown."
            )

    def _error(self, unknown: dict[str, str], remedy: str = "") -> FaultlineError:
        samples, (name, label) = self._samples, next(iter(unknown.items()))
        others = f" Nor are {listing(list(unknown)[1:])}." if len(unknown) > 1 else ""
        if all(name.isdigit() for name in unknown) and not samples.label_is_index:
            remedy += " If labels are positions, set `label_is_index: true`."
        return FaultlineError(
            f"{samples.place((samples.labels or []).index(label))}: the label {name!r} is not in "
            f"`classes` ({listing(self._classes)}).{others} Correct the label or `classes`, or "
            f"drop such rows with `where`.{remedy}"
        )


def _resembles(name: str, target: str) -> bool:
    """A misspelling, or a kind of it such as `pleural effusion` for `Effusion`."""
    first, second = (set(re.findall(r"\w+", _loose(one))) for one in (name, target))
    close = difflib.SequenceMatcher(None, _loose(name), _loose(target)).ratio() >= 0.75
    return close or (bool(first) and (first <= second or second <= first))


def class_indices(samples: Samples, classes: Sequence[str], target: str | None = None) -> Array:
    """Each row's position in `classes`, or UNLABELLED.

    With `target`, labels are lists such as `Edema|Mass`, and the result is 1 where it is named.
    """
    if samples.labels is None:
        return np.full(len(samples), UNLABELLED)
    matcher = Matcher(samples, classes)
    found = (matcher.has(target) if target else matcher.one_of()) | {"": UNLABELLED}
    truth = np.array([found[label] for label in samples.labels])
    return _corrected(truth, samples, classes, target) if samples.corrections else truth


def answer_index(
    answer: str, matcher: Matcher, classes: Sequence[str], target: str | None
) -> int | None:
    """For a class that a person typed into a sheet. With `target`, it is `X` or `not X`, and gives
    None for another class. Raises KeyError if it names none."""
    negated = bool(target and matcher.index(answer) is None and fold(answer).startswith("not "))
    if (index := matcher.index(answer[4:] if negated else answer)) is None:
        return {"unknown": UNLABELLED, "?": UNLABELLED}[fold(answer)]
    return index if not target else int(not negated) if classes[index] == target else None


def _corrected(truth: Array, samples: Samples, classes: Sequence[str], target: str | None) -> Array:
    matcher = Matcher(replace(samples, labels=None, label_is_index=False), classes)
    positions = {row: index for index, row in enumerate(samples.rows)}

    def class_of(answer: str, place: str) -> int | None:
        try:
            return answer_index(answer, matcher, classes, target) if answer else None
        except KeyError as error:
            raise FaultlineError(
                f"{place}: {error} is not in `classes` ({listing(classes)}). Write a class, or "
                "`unknown` to leave the sample unlabelled."
            ) from error

    def refuse_other_label(line: Correction, allowed: list[int]) -> None:
        before = class_of(line.old, line.place)
        if before is not None and truth[positions[line.row]] not in (before, *allowed):
            raise FaultlineError(
                f"{line.place}: {samples.table}, row {line.row} no longer has the label "
                f"{line.old!r}, so it may be another sample. If the rows have moved, replace this "
                "file by the wrong_labels.csv of a run that used it, or put them back for one such "
                "run. If the label was edited, write the table's label on this line."
            )

    corrected = truth.copy()
    settled: dict[int, Correction] = {}
    trusts_rows = False
    for line in samples.corrections:
        if line.row not in positions or (after := class_of(line.new, line.place)) is None:
            continue
        refuse_other_label(line, [after])
        index = positions[line.row]
        if settled.setdefault(line.row, line) is not line and corrected[index] != after:
            raise FaultlineError(
                f"{line.place}: an earlier line corrects row {line.row} otherwise "
                f"({settled[line.row].place}). Keep one."
            )
        corrected[index] = after
        trusts_rows = trusts_rows or (line.by_row and after != truth[index])
    # With two classes, a moved row has either the old label or the new. So all lines must agree.
    for line in [*samples.corrections, *samples.uncorrected] if trusts_rows else []:
        if line.by_row and line.row in positions:
            refuse_other_label(line, [])
    return corrected
