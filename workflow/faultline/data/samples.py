"""A dataset's samples and their attributes, as the stages pass them on."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.cells import comparable_ids
from faultline.digests import check_content, text_digest
from faultline.layout import after_loading, for_saving


class Correction(NamedTuple):
    """A line of a sheet of corrections, tied to a row of the table."""

    row: int
    old: str  # the table's label; blank where the sheet does not give it
    new: str
    place: str  # the sheet and its row, for messages
    applied: str = ""  # the correction that was in force when a run wrote the line
    by_row: bool = False  # nothing but its row number ties the line to this sample


@dataclass(frozen=True)
class Identifiers:
    """The cells by which a row is recognised, so that labels and corrections can follow it."""

    columns: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # each row's cells, as a JSON list
    key: str = ""  # the column that names each row
    features: list[str] = field(default_factory=list)  # the columns that describe a logged row
    predictions: list[str] = field(default_factory=list)  # the columns that a new model changes
    part: str = ""  # the sheet or split of the table's file

    def take(self, indices: Sequence[int]) -> Self:
        return replace(self, rows=self.rows and [self.rows[i] for i in indices])

    def key_of(self, index: int) -> str:
        """The row's cell in the key column, or a blank if there is no such column."""
        if not self.key:
            return ""
        cells: list[str] = json.loads(self.rows[index])
        return cells[self.columns.index(self.key)]


@dataclass(frozen=True)
class Samples:
    """The rows of a dataset, by column. An attribute that the table lacks is None."""

    table: str  # its path
    rows: list[int]  # each sample's row number in the table
    sources: list[str]  # a file's path, a text or a row's cells; blank for stored embeddings
    labels: list[str] | None = None
    ids: list[str] | None = None
    subgroups: dict[str, list[str]] = field(default_factory=dict)
    label_is_index: bool = False
    text: bool = False  # the sources are the samples themselves, and name no files
    masks: list[str] | None = None
    boxes: list[tuple[float, ...] | None] | None = None
    dimensions: list[str] = field(default_factory=list)  # the names of stored embeddings' columns
    skipped: list[tuple[int, str, str]] = field(default_factory=list)  # row, source, reason
    root: str = ""  # the folder that the table's paths are relative to
    contents: list[str] | None = None  # the start of each file's hash, when the run was planned
    digest: str = ""  # of all rows and their content, for the provenance
    stored: bool = False  # whether the samples are stored embeddings
    features: list[str] = field(default_factory=list)  # the columns of a source that is a row
    label_columns: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # labels, and the classes they stand for
    remarks: list[str] = field(default_factory=list)  # what reading ignored or guessed
    days: list[int | None] | None = None  # since 1970
    corrections: list[Correction] = field(default_factory=list)
    # Lines of the same sheets that were left blank. Their labels show whether the rows have moved.
    uncorrected: list[Correction] = field(default_factory=list)
    identifiers: Identifiers = field(default_factory=Identifiers)
    weights: list[float] | None = None  # how many cases each row stands for
    joined: str = ""  # the name of a second file, from which some of the attributes come

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, index: int) -> str:
        """The sample's table and row, for messages."""
        place = f"{self.table}, row {self.rows[index]}"
        return f"{place} (joined with {self.joined})" if self.joined else place

    def name(self, index: int) -> str:
        """A file's path or a text, as the table has it. A row of features has no name."""
        source = self.sources[index]
        if self.text or not source:
            return "" if self.features else source
        path = Path(source)
        if path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        return path.as_posix()

    def cells(self, index: int) -> dict[str, str]:
        """The features of a tabular model's sample, by column."""
        return dict(zip(self.features, json.loads(self.sources[index]), strict=True))

    def id_codes(self) -> Array:
        """Group numbers (n_samples,), equal for rows of one id. A row with no id stands alone."""
        if not self.ids:
            return np.arange(len(self))
        ids = comparable_ids(self.ids)
        if len(set(ids)) == len(ids):  # as in most logs, and far quicker to see
            return np.arange(len(self))
        codes: dict[str | int, int] = {}
        groups = (sample_id or index for index, sample_id in enumerate(ids))
        return np.array([codes.setdefault(group, len(codes)) for group in groups])

    def count_ids(self) -> int:
        """The number of groups in `id_codes`."""
        ids = comparable_ids(self.ids or [""] * len(self))
        return len(set(filter(None, ids))) + ids.count("")

    def check_unchanged(self, index: int) -> None:
        """Refuse a file whose content has changed since the run was planned."""
        if self.contents:
            check_content(self.contents[index], self.sources[index])

    def with_contents(self, digests: list[str]) -> Self:
        """A copy that records the digest of each sample's file."""
        return replace(
            self,
            contents=[digest[:16] for digest in digests],
            digest=text_digest([self.rows, self.sources, digests]),
        )

    def with_predictions_in(self, columns: list[str]) -> Self:
        """A new model rewrites these columns, so they must not help to recognise a row."""
        return replace(self, identifiers=replace(self.identifiers, predictions=columns))

    def attributes(self) -> list[object]:
        """What the table says about the samples. A change to any of it makes results stale."""
        return [
            self.labels,
            self.ids,
            self.subgroups,
            self.masks,
            self.boxes,
            self.remarks,
            self.corrections,
            self.days,
            self.uncorrected,
            self.identifiers,
            self.weights,
        ]

    def listing(self) -> "Samples":
        """The samples without their attributes, which is all that a model call depends on."""
        return Samples(
            table=self.table,
            rows=self.rows,
            sources=self.sources,
            text=self.text,
            features=self.features,
            root=self.root,
            contents=self.contents,
            digest=self.digest,
        )

    def take(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            rows=[self.rows[i] for i in indices],
            sources=[self.sources[i] for i in indices],
            labels=self.labels and [self.labels[i] for i in indices],
            ids=self.ids and [self.ids[i] for i in indices],
            contents=self.contents and [self.contents[i] for i in indices],
            days=self.days and [self.days[i] for i in indices],
            weights=self.weights and [self.weights[i] for i in indices],
            masks=self.masks and [self.masks[i] for i in indices],
            boxes=self.boxes and [self.boxes[i] for i in indices],
            identifiers=self.identifiers.take(indices),
            subgroups={
                name: [values[i] for i in indices] for name, values in self.subgroups.items()
            },
        )

    def relocated(self, move: Callable[[str], str]) -> Self:
        """A copy with `move` applied to every path."""
        has_files = not self.text and any(self.sources)
        return replace(
            self,
            sources=list(map(move, self.sources)) if has_files else self.sources,
            table=move(self.table),
            root=move(self.root),
            masks=self.masks and list(map(move, self.masks)),
        )

    def save(self, path: Path) -> None:
        path.write_bytes(_SAMPLES_JSON.dump_json(self.relocated(for_saving(path))))


_SAMPLES_JSON = TypeAdapter(Samples)


def load_samples(path: Path) -> Samples:
    return _SAMPLES_JSON.validate_json(path.read_bytes()).relocated(after_loading(path))
