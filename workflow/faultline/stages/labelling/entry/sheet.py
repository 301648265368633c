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
from faultline.stages.labelling.entry.intake import Label, collect
from faultline.stages.labelling.store import Given

_NAMING = ("source", "id")
_BY_CHANCE = 1e-4


class _Candidate:
    def __init__(self, batch: Batch, name: str, rows: set[str]) -> None:
        """`rows` are those that the sheet has labels for."""
        self._name, self._samples, self._keys = name, batch.samples[name], batch.keys[name]
        own = (one.index for one in batch.wanted.values() if one.dataset == name)
        self._asked = {str(self._samples.rows[index]): index for index in own}
        # After the table was sorted, an old sheet's rows would not all be ones that are asked for.
        chance = (len(self._asked) / len(self._samples)) ** len(rows)
        self._rows_hold = rows <= self._asked.keys() and chance < _BY_CHANCE
        self.by_key = {format_key(key): index for key, index in batch.places[name].items()}
        self._named = {column: defaultdict[str, set[int]](set) for column in _NAMING}
        for index, own_id in enumerate(self._samples.ids or [""] * len(self._samples)):
            self._named["source"][fold(self._samples.name(index))].add(index)
            self._named["id"][fold(own_id)].add(index)

    def _alike(self, index: int, others: set[int]) -> bool:
        """Copies of a file trade their keys when the table is sorted."""
        contents = self._samples.contents
        return index in others or any(contents[index] == contents[i] for i in others if contents)

    def has(self, cells: dict[str, str]) -> bool:
        with suppress(FaultlineError):
            self.find(cells)
            return True
        return False

    def find(self, cells: dict[str, str]) -> int:
        key = fold(cells.get("key", ""))
        said = {column: fold(cells[column]) for column in _NAMING if cells.get(column)}
        named = {column: self._named[column].get(text, set()) for column, text in said.items()}
        if (index := self.by_key.get(key)) is not None:
            # A name that fits no sample was only respelled, and so says nothing against the key.
            column = "source" if "source" in named else "id"
            if named.get(column) and not self._alike(index, named[column]):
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
        found = set.intersection(*named.values()) if named else set()
        at_row = self._asked.get(fold(cells["row"]))
        if at_row is not None and (at_row in found if named else self._rows_hold):
            found = {at_row}
        if len(found) != 1:
            raise FaultlineError(
                f"its `key` is {'damaged' if key else 'missing'}, and no `source` or `id` names "
                f"one sample of {self._name}. Copy the key from labelling/{self._name}.csv"
            )
        return self._keys[found.pop()]


def read_labels(path: Path, batch: Batch) -> list[Label]:
    entries = list(read_answered_lines(path, "label", ["key", "dataset", *_NAMING]))
    rows = {fold(entry.cells["row"]) for entry in entries}
    candidate = cache(lambda name: _Candidate(batch, name, rows))
    names = list(batch.samples)

    def dataset_of(cells: dict[str, str]) -> str:
        said, key = cells.get("dataset", ""), fold(cells.get("key", ""))
        found = [name for name in names if fold(name) == fold(said)] or [
            name for name in names if key in candidate(name).by_key
        ]
        if found:
            return said if said in found else found[0]
        if said:
            raise FaultlineError(
                f"its `dataset`, {said!r:.80}, is none of this audit's candidates. "
                f"{suggestion(said, names)} For another audit, use --audit"
            )
        found = [name for name in names if candidate(name).has(cells)] or names
        if len(found) > 1:
            found = [name for name in found if fold(name) == fold(path.stem)]
        if not found:
            raise FaultlineError(
                f"nothing says which of {listing(names)} it is about. Keep the sheet's column "
                "`key`, or name the file after its candidate"
            )
        return found[0]

    def parse(place: str, cells: dict[str, str]) -> Label:
        name = dataset_of(cells)
        key = candidate(name).find(cells)
        return Label(place, key, Given(batch.label(name, cells["label"]), "sheet", ""))

    return collect(((entry.place, entry.cells) for entry in entries), parse)
