"""An audit's finished results, as its findings and its report see them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.config.scope import Scope


@dataclass(frozen=True)
class Results:
    """Only what a rule has declared as an input can be read, so nothing here is stale."""

    scope: Scope  # the audit within its config
    record: dict[str, Any]  # provenance.json
    tables: dict[str, TableFile | pd.DataFrame]
    folder: Path = Path()
    cache: Path = Path()
    files: Collection[Path] = ()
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
        return self.record["samples"]

    @property
    def has_model_file(self) -> bool:
        """Whether a model was called, as it is not for logged predictions or stored embeddings."""
        return bool(self.record["model"])

    @property
    def audit(self) -> dict[str, Any]:  # TRANSITION: use `scope`
        return self.record["config"]["audits"][self.name]

    @property
    def model(self) -> dict[str, Any]:  # TRANSITION: use `scope`
        return self.record["config"].get("models", {}).get(self.audit.get("model"), {})

    def class_filter(self, name: str) -> str:
        """For a link to a class's samples. Of a multi-label model, the explorer has only sets."""
        return name if self.scope.one_task else ""

    def has(self, table: str) -> bool:
        return table in self.tables

    def table(self, name: str) -> pd.DataFrame:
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
