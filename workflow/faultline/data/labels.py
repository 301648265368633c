"""Matching a table's labels to a model's classes."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.data.label_formats import (
    BLANK_LABEL,
    FLAG_MEANINGS,
    NONE_LABEL,
    UNKNOWN_PREFIX,
    split_label,
)
from faultline.data.samples import Correction, Samples
from faultline.errors import FaultlineError, listing

UNLABELLED = -1
NO_CLASS_LABELS = {NONE_LABEL, BLANK_LABEL, "none", "no finding", "no findings", "normal"}

# Spreadsheets and YAML turn each of these into the other.
_BOOLEAN_ALIASES = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
_SYNSET_PREFIX = re.compile(r"^(n\d{8})\W*")
_MISSPELLING_SIMILARITY = 0.75


def _fold_words(name: str) -> str:
    """Makes `dung_beetle` equal `Dung beetle`, but not `-1` equal `1`, nor `A-` equal `A`."""
    return fold(re.sub(r"(?<=\w)[_-](?=\w)", " ", name))


def _boolean_alias(name: str) -> str:
    return _BOOLEAN_ALIASES.get(fold(name), "")


def _first_synonym(name: str) -> str:
    return _fold_words(_SYNSET_PREFIX.sub("", name).partition(",")[0])


def _all_synonyms(name: str) -> str:
    return _fold_words(_SYNSET_PREFIX.sub("", name))


def _synset_id(name: str) -> str:
    match = _SYNSET_PREFIX.match(name)
    return match[1] if match else ""


# How a label may spell a class such as `n01440764 tench, Tinca tinca`. Later ones take precedence.
_SPELLINGS: list[Callable[[str], str]] = [
    _boolean_alias,
    _first_synonym,
    _all_synonyms,
    _synset_id,
    _fold_words,
    fold,
    str,
]


def _index_by_spelling(classes: Sequence[str]) -> dict[str, int]:
    """Each class's index under every spelling that it shares with no other class."""
    indices = {}
    for spell in _SPELLINGS:
        spellings = list(map(spell, classes))
        counts = Counter(spellings)
        for index, spelling in enumerate(spellings):
            if spelling and counts[spelling] == 1:
                indices[spelling] = index
    return indices


def is_unused_output(name: str) -> bool:
    """Whether this name stands for an output that `classes` leaves blank."""
    return bool(re.fullmatch(r"\(\d+\)", name))


@dataclass(frozen=True)
class Vocabulary:
    """The names that occur in a table's labels."""

    classes: set[str]
    others: set[str]  # the names that are not classes of the model


class LabelMatcher:
    """Finds the classes that a dataset's labels name."""

    def __init__(self, samples: Samples, classes: Sequence[str]) -> None:
        self._samples = samples
        self._classes = classes
        self._columns = samples.label_columns
        self._labels = list(dict.fromkeys(filter(None, samples.labels or [])))
        self._renamed = {fold(old): new for old, new in samples.renamed.items()}
        if samples.label_is_index:
            self._indices = {str(index): index for index in range(len(classes))}
        else:
            self._indices = _index_by_spelling(classes)

    def index(self, name: str) -> int | None:
        """The index of the class with this name in any spelling, or None."""
        renamed = self._renamed.get(fold(name))
        if renamed is not None and renamed in self._classes:
            return self._classes.index(renamed)
        name = renamed or name
        for spelling in (name, fold(name), _fold_words(name)):
            if spelling in self._indices:
                return self._indices[spelling]
        return None

    def encode_multiclass(self) -> dict[str, int]:
        """Each distinct label's class index, or UNLABELLED."""
        encoding = {}
        unmatched = {}
        for label in self._labels:
            index = self._single_class(label)
            if index is None:
                unmatched[label] = label
            else:
                encoding[label] = index
        if not unmatched:
            return encoding
        remedy = ""
        if any(len(split_label(label)) > 1 for label in unmatched):
            remedy = " If a sample can have several classes, set `multi_label: true`."
        raise self._unmatched_error(unmatched, remedy)

    def encode_one_vs_rest(self, target: str) -> dict[str, int]:
        """For each distinct label, 1 if it names the class `target`, 0 if not, or UNLABELLED."""
        target_index = self._classes.index(target)
        labelled_classes = self._labelled_classes()
        if labelled_classes and target_index not in labelled_classes:
            return dict.fromkeys(self._labels, UNLABELLED)
        if self._is_flag_column:
            codes = {"positive": 1, "negative": 0, "uncertain": UNLABELLED}
            return {label: codes[FLAG_MEANINGS[fold(label)]] for label in self._labels}

        encoding = {}
        any_class_named = False
        for label in self._labels:
            names = list(self._names_in(label))
            indices = set(map(self.index, names)) - {None}
            any_class_named = any_class_named or bool(indices)
            if target_index in indices:
                encoding[label] = 1
            elif target_index in (self.index(name.removeprefix(UNKNOWN_PREFIX)) for name in names):
                encoding[label] = UNLABELLED
            else:
                encoding[label] = 0

        unmatched = self._unmatched_names()
        if unmatched and not any_class_named:
            raise self._unmatched_error(dict(reversed(unmatched.items())))
        # With a column of its own, the class cannot hide under another name.
        similar = {name: label for name, label in unmatched.items() if _resembles(name, target)}
        if similar and len(self._columns) < 2:
            remedy = f" If it means {target!r}, or `none`, say so under `rename_labels`."
            raise self._unmatched_error(similar, remedy)
        return encoding

    def vocabulary(self) -> Vocabulary | None:
        """None unless the labels are lists of names, in which a class is negative by omission."""
        if not self._labels or self._is_flag_column or self._is_multi_hot or len(self._columns) > 1:
            return None
        named = {self.index(name) for label in self._labels for name in self._names_in(label)}
        return Vocabulary(
            classes={name for index, name in enumerate(self._classes) if index in named},
            others=set(map(_fold_words, self._unmatched_names())),
        )

    def remarks(self, multi_label: bool, target: str | None) -> Iterator[str]:
        """What the user should know about how the labels were read."""
        row_labels = self._samples.labels or []
        n_uncertain = sum(map(row_labels.count, self._uncertain_labels))
        if n_uncertain:
            yield f"{n_uncertain:,} row(s) have the label -1, and count as unlabelled."
        if not multi_label or not self._labels:
            return
        unmatched = [] if self._is_flag_column else sorted(self._unmatched_names())
        if unmatched:
            yield (
                f"The labels {listing(unmatched)} are no class of the model, and are passed over. "
                "`rename_labels` makes one count as a class."
            )
        labelled_classes = self._labelled_classes()
        without_column = [
            name
            for index, name in enumerate(self._classes)
            if index not in labelled_classes and not is_unused_output(name)
        ]
        if without_column and (target is None or target in without_column):
            yield f"No column labels the class(es) {listing(without_column)}."
        has_unknowns = any(UNKNOWN_PREFIX in label for label in self._labels)
        if not target and (without_column or has_unknowns):
            yield (
                "An audit with no `target` leaves a row unlabelled if any of its classes is "
                "unknown."
            )

    def _single_class(self, label: str) -> int | None:
        """The index of the one class that a label names, UNLABELLED, or None if there is none."""
        index = self.index(label)
        if index is not None:
            return index
        if label == BLANK_LABEL or label in self._uncertain_labels or UNKNOWN_PREFIX in label:
            return UNLABELLED
        if len(self._classes) == 2 and self._is_flag_column:
            (flagged,) = self._labelled_classes()
            return flagged if FLAG_MEANINGS[fold(label)] == "positive" else 1 - flagged
        names = list(self._names_in(label))
        return self.index(names[0]) if len(names) == 1 else None

    def _is_class(self, name: str) -> bool:
        return self.index(name) is not None

    @cached_property
    def _uncertain_labels(self) -> list[str]:
        """The spellings of -1, if it names no class and stands alone or beside numbers from 0."""
        values = set(map(fold, self._labels))
        if self._is_class("-1") or not ("0" in values or values == {"-1"}):
            return []
        return [label for label in self._labels if fold(label) == "-1"]

    @cached_property
    def _is_multi_hot(self) -> bool:
        """Whether each label has a 0 or 1 for every class."""
        vectors = [list(map(fold, split_label(label))) for label in self._labels]
        n_classes = len(self._classes)
        if not all(len(vector) == n_classes and set(vector) <= {"0", "1"} for vector in vectors):
            return False
        # `0 1` alone may be a list of two class indices.
        return any(len(set(vector)) < len(vector) or vector[0] == "1" for vector in vectors)

    @cached_property
    def _is_flag_column(self) -> bool:
        """Whether the labels' column is named for a class, and says yes or no."""
        if self._samples.label_is_index or len(self._columns) != 1:
            return False
        holds_flags = all(fold(label) in FLAG_MEANINGS for label in self._labels)
        return holds_flags and self._is_class(self._columns[0])

    def _labelled_classes(self) -> list[int]:
        """The indices of the classes that have a column, or of all if columns are not classes."""
        if len(self._columns) > 1 or any(map(self._is_class, self._columns)):
            return [index for index in map(self.index, self._columns) if index is not None]
        return list(range(len(self._classes)))

    def _names_in(self, label: str) -> Iterator[str]:
        """The names that a label lists. Commas and spaces separate only outside class names."""
        names = [label] if self._is_class(label) else split_label(label)
        if self._is_multi_hot:
            indices = [index for index, flag in enumerate(names) if fold(flag) == "1"]
            if self._samples.label_is_index:
                names = list(map(str, indices))
            else:
                names = [self._classes[index] for index in indices]
        for name in names:
            if self._is_class(name) or name.startswith(UNKNOWN_PREFIX):
                yield name
                continue
            for part in map(str.strip, name.split(",")):
                words = part.split()
                if words and not self._is_class(part) and all(map(self._is_class, words)):
                    yield from words
                else:
                    yield part

    def _unmatched_names(self) -> dict[str, str]:
        """The names that are not classes of the model, each with the first label that holds it."""
        unmatched = {}
        for label in reversed(self._labels):
            for name in reversed(list(self._names_in(label))):
                if self._is_class(name) or name.startswith(UNKNOWN_PREFIX):
                    continue
                if _fold_words(self._renamed.get(fold(name), name)) not in NO_CLASS_LABELS:
                    unmatched[name] = label
        return unmatched

    def _unmatched_error(self, unmatched: dict[str, str], remedy: str = "") -> FaultlineError:
        """`unmatched` maps names to labels that hold them. The error points at the first."""
        first, *rest = unmatched
        index = (self._samples.labels or []).index(unmatched[first])
        others = f" Nor are {listing(rest)}." if rest else ""
        if all(map(str.isdigit, unmatched)) and not self._samples.label_is_index:
            remedy += " If labels are positions, set `label_is_index: true`."
        return FaultlineError(
            f"{self._samples.place(index)}: the label {first!r} is not in "
            f"`classes` ({listing(self._classes)}).{others} Correct the label or `classes`, or "
            f"drop such rows with `where`.{remedy}"
        )


def _resembles(name: str, target: str) -> bool:
    """Whether the name misspells the target or is a kind of it, as `pleural effusion` is."""
    name = _fold_words(name)
    target = _fold_words(target)
    if difflib.SequenceMatcher(None, name, target).ratio() >= _MISSPELLING_SIMILARITY:
        return True
    name_words = set(re.findall(r"\w+", name))
    target_words = set(re.findall(r"\w+", target))
    return bool(name_words) and (name_words <= target_words or target_words <= name_words)


def class_indices(samples: Samples, classes: Sequence[str], target: str | None = None) -> Array:
    """Each sample's index in `classes`, or UNLABELLED, after corrections. Shape (n_samples,).

    With `target`, labels are lists such as `Edema|Mass`, and the result is 1 where it is named.
    """
    if samples.labels is None:
        return np.full(len(samples), UNLABELLED)
    matcher = LabelMatcher(samples, classes)
    encoding = matcher.encode_one_vs_rest(target) if target else matcher.encode_multiclass()
    encoding[""] = UNLABELLED
    y_true = np.fromiter(map(encoding.__getitem__, samples.labels), int, len(samples.labels))
    if samples.corrections:
        return _apply_corrections(y_true, samples, classes, target)
    return y_true


def _encode_answer(
    answer: str, place: str, matcher: LabelMatcher, classes: Sequence[str], target: str | None
) -> int | None:
    """Encodes a class that a person typed into a sheet, or gives None for a blank.

    With `target`, the answer is `X` or `not X`, and one about another class also gives None.
    """
    if not answer:
        return None
    index = matcher.index(answer)
    negated = bool(target) and index is None and fold(answer).startswith("not ")
    if negated:
        index = matcher.index(answer[len("not ") :])
    if index is None:
        if fold(answer) in ("unknown", "?"):
            return UNLABELLED
        raise FaultlineError(
            f"{place}: {fold(answer)!r} is not in `classes` ({listing(classes)}). Write a class, "
            "or `unknown` to leave the sample unlabelled."
        )
    if not target:
        return index
    return int(not negated) if classes[index] == target else None


def _apply_corrections(
    y_true: Array, samples: Samples, classes: Sequence[str], target: str | None
) -> Array:
    matcher = LabelMatcher(replace(samples, labels=None, label_is_index=False), classes)
    index_of_row = {row: index for index, row in enumerate(samples.rows)}

    def check_old_label(correction: Correction, also_allowed: int | None = None) -> None:
        old = _encode_answer(correction.old, correction.place, matcher, classes, target)
        if old is not None and y_true[index_of_row[correction.row]] not in (old, also_allowed):
            raise FaultlineError(
                f"{correction.place}: {samples.table}, row {correction.row} no longer has the "
                f"label {correction.old!r}, so it may be another sample. If the rows have moved, "
                "replace this file by the wrong_labels.csv of a run that used it, or put them back "
                "for one such run. If the label was edited, write the table's label on this line."
            )

    y_corrected = y_true.copy()
    first_by_row: dict[int, Correction] = {}
    relies_on_row_numbers = False
    for correction in samples.corrections:
        if correction.row not in index_of_row:
            continue
        new = _encode_answer(correction.new, correction.place, matcher, classes, target)
        if new is None:
            continue
        check_old_label(correction, also_allowed=new)
        index = index_of_row[correction.row]
        first = first_by_row.setdefault(correction.row, correction)
        if first is not correction and y_corrected[index] != new:
            raise FaultlineError(
                f"{correction.place}: an earlier line corrects row {correction.row} otherwise "
                f"({first.place}). Keep one."
            )
        y_corrected[index] = new
        if correction.by_row and new != y_true[index]:
            relies_on_row_numbers = True

    # With two classes, a moved row has either the old label or the new. So all lines must agree.
    if relies_on_row_numbers:
        for correction in [*samples.corrections, *samples.uncorrected]:
            if correction.by_row and correction.row in index_of_row:
                check_old_label(correction)
    return y_corrected
