"""An audit's finished results, as its findings and its report see them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from faultline.auditing.tables import TableFile
from faultline.config.scope import Scope


class ModelRecord(BaseModel, frozen=True, extra="allow"):
    """How the model was called. The other fields of its `ModelSpec` are recorded as extras."""

    path: str
    input: dict[str, object]
    output: str
    embedding: str
    scores: str


class Hashes(BaseModel, frozen=True):
    model: str | None = None
    datasets: dict[str, dict[str, str]] = {}  # by dataset, then by what was hashed


class Remarks(BaseModel, frozen=True):
    """What was guessed or passed over in reading the files of each model and dataset."""

    models: dict[str, list[str]] = {}
    datasets: dict[str, list[str]] = {}


class Provenance(BaseModel, frozen=True):
    """What an audit was made from: the content of provenance.json."""

    format_version: int = 1
    config: dict[str, Any] = {}  # as JSON. `Results.scope` has it typed
    model: ModelRecord | None = None  # None where no model file was called
    samples: dict[str, int] = {}  # each dataset's size
    hashes: Hashes = Hashes()
    packages: dict[str, str] = {}  # versions
    remarks: Remarks = Remarks()


@dataclass(frozen=True)
class Results:
    """Only what a rule has declared as an input can be read, so nothing here is stale."""

    scope: Scope  # the audit within its config
    provenance: Provenance
    tables: dict[str, TableFile | pd.DataFrame]
    folder: Path = Path()
    cache: Path = Path()
    files: Collection[Path] = ()  # the declared inputs that are not tables
    is_anonymous: bool = False  # what is made from them is handed on, and may name no sample

    @property
    def name(self) -> str:
        return self.scope.name

    @property
    def reference(self) -> str:
        return self.scope.audit.reference

    @property
    def n_samples(self) -> dict[str, int]:
        """By dataset, with the reference first."""
        return self.provenance.samples

    @property
    def has_model_file(self) -> bool:
        """Whether a model was called, as it is not for logged predictions or stored embeddings."""
        return self.provenance.model is not None

    def class_filter(self, name: str) -> str:
        """The filter for a link to a class's samples.

        It is blank for a multi-label model, of which the explorer knows only sets of classes.
        """
        return name if self.scope.one_task else ""

    def has(self, table: str) -> bool:
        return table in self.tables

    def table(self, name: str) -> pd.DataFrame:
        """A copy of the table, whose file is read only once."""
        table = self.tables[name]
        if isinstance(table, TableFile):
            table = table.read()
            self.tables[name] = table
        return table.copy()

    def figure(self, name: str) -> Path | None:
        return self._if_declared(self.folder / f"{name}.png")

    def cache_file(self, name: str) -> Path | None:
        return self._if_declared(self.cache / name)

    def _if_declared(self, path: Path) -> Path | None:
        return path if path in self.files else None
