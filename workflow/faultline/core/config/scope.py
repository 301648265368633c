"""One audit within its config: what it has, for the stages to decide on."""

from dataclasses import dataclass
from typing import TypeVar

from faultline.core.config.datasets import Dataset
from faultline.core.config.models import Model
from faultline.core.config.schema import Audit, Config
from faultline.core.config.section import Section

Settings = TypeVar("Settings", bound=Section)


@dataclass(frozen=True)
class Scope:
    config: Config
    name: str

    @property
    def audit(self) -> Audit:
        return self.config.audits[self.name]

    @property
    def model(self) -> Model:
        return self.config.models[str(self.audit.model)]

    @property
    def reference(self) -> Dataset:
        return self.config.datasets[self.audit.reference]

    @property
    def scored(self) -> list[str]:
        """The datasets that the model runs on."""
        return [name for name in self.audit.datasets if not self.config.datasets[name].embeddings]

    @property
    def scored_candidates(self) -> list[str]:
        return [name for name in self.audit.candidates if name in self.scored]

    @property
    def kind(self) -> str:
        """What the model reads in the reference, or nothing where it does not run there."""
        return self.model.kind if self.audit.model and self.audit.reference in self.scored else ""

    @property
    def training(self) -> list[str]:
        """The dataset that the model is fitted on, if the workflow fits it."""
        return [self.model.train.dataset] if self.scored and self.model.train else []

    def has(self, section: type[Section]) -> bool:
        return any(isinstance(value, section) for _, value in self.audit)

    def settings(self, section: type[Settings]) -> Settings:
        """A stage's, or its defaults where the audit lacks its key."""
        return next((value for _, value in self.audit if isinstance(value, section)), section())

    def unlabelled(self) -> str:
        """A message for a stage that needs labels, if the reference has none."""
        remedy = f"needs labels. Set datasets.{self.audit.reference}.columns.label."
        return "" if self.reference.columns.label else remedy

    def unreadable(self, dataset: str) -> str:
        """A message, if the model cannot read this dataset's kind of sample."""
        return self.config.mismatch(str(self.audit.model), dataset)
