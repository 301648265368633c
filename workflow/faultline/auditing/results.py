"""An audit's finished results, as its findings and its report see them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from faultline.auditing.tables import TableFile


@dataclass(frozen=True)
class Results:
    """Only what a rule has declared as an input can be read, so nothing here is stale."""

    name: str
    record: dict[str, Any]  # provenance.json
    tables: dict[str, TableFile | pd.DataFrame]
    folder: Path = Path()
    cache: Path = Path()
    files: Collection[Path] = ()
    is_anonymous: bool = False  # what is made from them is handed on, and may name no sample

    @property
    def audit(self) -> dict[str, Any]:
        return self.record["config"]["audits"][self.name]

    @property
    def reference(self) -> str:
        return self.audit["reference"]

    @property
    def model(self) -> dict[str, Any]:
        """Its config, which is empty where the audit has none."""
        return self.record["config"].get("models", {}).get(self.audit.get("model"), {})

    def class_filter(self, name: str) -> str:
        """For a link to a class's samples. Of a multi-label model, the explorer has only sets."""
        return "" if self.model.get("multi_label") and not self.audit["target"] else name

    def has(self, table: str) -> bool:
        return table in self.tables

    def table(self, name: str) -> pd.DataFrame:
        if isinstance(own := self.tables[name], TableFile):
            self.tables[name] = own = own.read()
        return own.copy()

    def figure(self, name: str) -> Path | None:
        return path if (path := self.folder / f"{name}.png") in self.files else None

    def handover(self, name: str) -> Path | None:
        return path if (path := self.cache / name) in self.files else None
