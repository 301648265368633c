"""A filled copy of labelling/<candidate>.csv. A line's `key` says which sample it is about."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from faultline.data.cells import fold
from faultline.data.identity import format_key
from faultline.data.sheets import read_answered_lines
from faultline.errors import FaultlineError, listing, suggestion
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.entry.intake import ImportedLabel, collect_labels
from faultline.stages.labelling.store import Answer

_NAME_COLUMNS = ("source", "id")
_MAX_CHANCE = 1e-4


class _SampleFinder:
    """Finds the sample of one candidate that a line of a sheet is about."""

    def __init__(self, batch: Batch, name: str, rows: set[str]) -> None:
        """`rows` are those that the sheet has labels for."""
        self._name = name
        self._samples = batch.samples[name]
        self._keys = batch.keys[name]
        self.by_key = {format_key(key): index for key, index in batch.positions[name].items()}
        self._requested_by_row = {
            str(self._samples.rows[sample.index]): sample.index
            for sample in batch.wanted.values()
            if sample.dataset == name
        }
        # After the table was sorted, an old sheet's rows would not all be ones that are asked for.
        chance = (len(self._requested_by_row) / len(self._samples)) ** len(rows)
        self._trusts_rows = rows <= self._requested_by_row.keys() and chance < _MAX_CHANCE
        self._by_name = {column: defaultdict[str, set[int]](set) for column in _NAME_COLUMNS}
        for index, sample_id in enumerate(self._samples.ids or [""] * len(self._samples)):
            self._by_name["source"][fold(self._samples.name(index))].add(index)
            self._by_name["id"][fold(sample_id)].add(index)

    def _is_among(self, index: int, others: set[int]) -> bool:
        """Itself or a copy, since copies of a file trade their keys when the table is sorted."""
        if index in others:
            return True
        contents = self._samples.contents
        if not contents:
            return False
        return any(contents[index] == contents[other] for other in others)

    def has(self, cells: dict[str, str]) -> bool:
        with suppress(FaultlineError):
            self.find(cells)
            return True
        return False

    def find(self, cells: dict[str, str]) -> int:
        key = fold(cells.get("key", ""))
        named = {
            column: self._by_name[column].get(fold(cells[column]), set())
            for column in _NAME_COLUMNS
            if cells.get(column)
        }
        if key in self.by_key:
            index = self.by_key[key]
            # A name that fits no sample was only respelled, and so says nothing against the key.
            column = "source" if "source" in named else "id"
            if named.get(column) and not self._is_among(index, named[column]):
                raise FaultlineError(
                    f"its `key` and its `{column}` are of different samples, as after sorting only "
                    "some columns. Put them in line, or empty the `key`"
                )
            return self._keys[index]
        if re.fullmatch("k[0-9a-f]{16}", key):
            raise FaultlineError(
                f"no sample of {self._name} has the key {key}, so the sample has changed or gone, "
                "or the key was edited. Empty the `key` if the label holds for it as it is now"
            )
        matches = set.intersection(*named.values()) if named else set()
        at_row = self._requested_by_row.get(fold(cells["row"]))
        if at_row is not None and (at_row in matches if named else self._trusts_rows):
            matches = {at_row}
        if len(matches) != 1:
            raise FaultlineError(
                f"its `key` is {'damaged' if key else 'missing'}, and no `source` or `id` names "
                f"one sample of {self._name}. Copy the key from labelling/{self._name}.csv"
            )
        return self._keys[matches.pop()]


def read_labels(path: Path, batch: Batch) -> list[ImportedLabel]:
    entries = list(read_answered_lines(path, "label", ["key", "dataset", *_NAME_COLUMNS]))
    rows = {fold(entry.cells["row"]) for entry in entries}
    finder = cache(lambda name: _SampleFinder(batch, name, rows))
    names = list(batch.samples)

    def dataset_of(cells: dict[str, str]) -> str:
        stated = cells.get("dataset", "")
        key = fold(cells.get("key", ""))
        matches = [name for name in names if fold(name) == fold(stated)]
        if not matches:
            matches = [name for name in names if key in finder(name).by_key]
        if matches:
            return stated if stated in matches else matches[0]
        if stated:
            raise FaultlineError(
                f"its `dataset`, {stated!r:.80}, is none of this audit's candidates. "
                f"{suggestion(stated, names)} For another audit, use --audit"
            )
        matches = [name for name in names if finder(name).has(cells)] or names
        if len(matches) > 1:
            matches = [name for name in matches if fold(name) == fold(path.stem)]
        if not matches:
            raise FaultlineError(
                f"nothing says which of {listing(names)} it is about. Keep the sheet's column "
                "`key`, or name the file after its candidate"
            )
        return matches[0]

    def parse(place: str, cells: dict[str, str]) -> ImportedLabel:
        name = dataset_of(cells)
        key = finder(name).find(cells)
        return ImportedLabel(place, key, Answer(batch.label(name, cells["label"]), "sheet", ""))

    return collect_labels(((entry.place, entry.cells) for entry in entries), parse)
