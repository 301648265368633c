"""A dataset's samples and their attributes, as the stages pass them on."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.spelling import comparable_ids
from faultline.digests import check_content, text_digest
from faultline.relocation import after_loading, for_saving


class Correction(NamedTuple):
    row: int
    old: str  # blank where the file does not say
    new: str
    place: str  # in that file
    applied: str = ""  # the correction that was in force when a run wrote the line
    by_row: bool = False  # nothing but its row number ties the line to this sample


@dataclass(frozen=True)
class Identifiers:
    """The table's cells by which a row is recognised, so that people's work can follow it."""

    columns: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # each one's cells, as JSON
    key: str = ""  # the column that names each row
    features: list[str] = field(default_factory=list)  # among the columns, beside logged scores
    predictions: list[str] = field(default_factory=list)  # the columns that a new model changes
    part: str = ""  # the sheet or split of the table's file

    def take(self, indices: Sequence[int]) -> Self:
        return replace(self, rows=self.rows and [self.rows[i] for i in indices])

    def key_of(self, index: int) -> str:
        return json.loads(self.rows[index])[self.columns.index(self.key)] if self.key else ""


@dataclass(frozen=True)
class Samples:
    table: str
    rows: list[int]
    sources: list[str]  # a file's path, a text or a row's cells; empty beside stored embeddings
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
    stored: bool = False  # they describe stored embeddings
    features: list[str] = field(default_factory=list)  # the columns of a source that is a row
    label_columns: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # labels, and the classes they stand for
    remarks: list[str] = field(default_factory=list)  # what was passed over or guessed
    days: list[int | None] | None = None  # since 1970
    corrections: list[Correction] = field(default_factory=list)
    # Lines of those sheets that were left blank. Their labels show whether the rows have moved.
    uncorrected: list[Correction] = field(default_factory=list)
    identifiers: Identifiers = field(default_factory=Identifiers)

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, index: int) -> str:
        return f"{self.table}, row {self.rows[index]}"

    def name(self, index: int) -> str:
        """A file's path or a text, as the table has it."""
        if self.text or not self.sources[index]:
            return "" if self.features else self.sources[index]
        folder, source = Path(self.root), Path(self.sources[index])
        return (source.relative_to(folder) if source.is_relative_to(folder) else source).as_posix()

    def cells(self, index: int) -> dict[str, str]:
        """Of a tabular model's sample, by column."""
        return dict(zip(self.features, json.loads(self.sources[index]), strict=True))

    def check_unchanged(self, index: int) -> None:
        if self.contents:
            check_content(self.contents[index], self.sources[index])

    def with_contents(self, digests: list[str]) -> Self:
        whole = text_digest([self.rows, self.sources, digests])
        return replace(self, contents=[digest[:16] for digest in digests], digest=whole)

    def with_predictions_in(self, columns: list[str]) -> Self:
        """A new model rewrites these columns, so they must not help to recognise a row."""
        return replace(self, identifiers=replace(self.identifiers, predictions=columns))

    def attributes(self) -> list[object]:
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
        ]

    def listing(self) -> "Samples":
        """Without what the table says about them."""
        kept = ("table", "rows", "sources", "text", "features", "root", "contents", "digest")
        return Samples(**{key: getattr(self, key) for key in kept})

    def take(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            rows=[self.rows[i] for i in indices],
            sources=[self.sources[i] for i in indices],
            labels=self.labels and [self.labels[i] for i in indices],
            ids=self.ids and [self.ids[i] for i in indices],
            contents=self.contents and [self.contents[i] for i in indices],
            days=self.days and [self.days[i] for i in indices],
            masks=self.masks and [self.masks[i] for i in indices],
            boxes=self.boxes and [self.boxes[i] for i in indices],
            identifiers=self.identifiers.take(indices),
            subgroups={name: [v[i] for i in indices] for name, v in self.subgroups.items()},
        )

    def id_codes(self) -> Array:
        """A number per row that is equal for rows of one id. A row with no id stands alone."""
        codes: dict[str | int, int] = {}
        ids = comparable_ids(self.ids or [""] * len(self))
        keys = (name or index for index, name in enumerate(ids))
        return np.array([codes.setdefault(key, len(codes)) for key in keys])

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self.relocated(for_saving(path))))

    def relocated(self, move: Callable[[str], str]) -> Self:
        sources = self.sources if self.text else list(map(move, self.sources))
        paths: dict[str, Any] = {"table": move(self.table), "root": move(self.root)}
        return replace(
            self, sources=sources, masks=self.masks and [*map(move, self.masks)], **paths
        )


_FORMAT = TypeAdapter(Samples)


def load_samples(path: Path) -> Samples:
    return _FORMAT.validate_json(path.read_bytes()).relocated(after_loading(path))
