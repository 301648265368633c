"""A dataset's samples and their attributes, as the stages pass them on."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.spelling import fold


@dataclass(frozen=True)
class Samples:
    table: str
    rows: list[int]
    sources: list[str]  # a file's path or a text, or empty beside stored embeddings
    labels: list[str] | None = None
    ids: list[str] | None = None
    subgroups: dict[str, list[str]] = field(default_factory=dict)
    label_is_index: bool = False
    text: bool = False
    masks: list[str] | None = None
    boxes: list[tuple[float, ...] | None] | None = None
    dimensions: list[str] = field(default_factory=list)  # the names of stored embeddings' columns
    skipped: list[tuple[int, str, str]] = field(default_factory=list)  # row, source, reason
    # Of the sources' content. It makes this file differ when they do, as Snakemake must see.
    digest: str = ""

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, index: int) -> str:
        return f"{self.table}, row {self.rows[index]}"

    def name(self, index: int) -> str:
        """A file's path as the table has it."""
        table, source = Path(self.table), Path(self.sources[index])
        folder = table if table.is_dir() else table.parent
        return (source.relative_to(folder) if source.is_relative_to(folder) else source).as_posix()

    def take(self, indices: list[int]) -> Self:
        return replace(
            self,
            rows=[self.rows[i] for i in indices],
            sources=[self.sources[i] for i in indices],
            labels=self.labels and [self.labels[i] for i in indices],
            ids=self.ids and [self.ids[i] for i in indices],
            masks=self.masks and [self.masks[i] for i in indices],
            boxes=self.boxes and [self.boxes[i] for i in indices],
            subgroups={name: [v[i] for i in indices] for name, v in self.subgroups.items()},
        )

    def id_codes(self) -> Array:
        """A number per row that is equal for rows of one id. A row with no id stands alone."""
        codes: dict[str | int, int] = {}
        ids = self.ids or [""] * len(self)
        keys = (fold(name) if name else index for index, name in enumerate(ids))
        return np.array([codes.setdefault(key, len(codes)) for key in keys])

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self))


_FORMAT = TypeAdapter(Samples)


def load_samples(path: Path) -> Samples:
    return _FORMAT.validate_json(path.read_bytes())
