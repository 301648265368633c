"""The whole config: every key's type, default and meaning. Unknown keys are refused."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from faultline.config.datasets import Dataset
from faultline.config.models import ClassFile, Model
from faultline.config.regions import Regions
from faultline.config.robustness import Robustness
from faultline.config.section import DefaultsIfBare, Distinct, Name, Section, Text
from faultline.config.shift import Shift


class Audit(Section):
    model: Text | None = None
    """The model under audit. Shift tests on stored embeddings need none."""
    target: Text | None = None
    """The one class of a multi-label model that this audit is about."""
    reference: Text
    """The dataset that stands for the development data."""
    candidates: Distinct[Text] = []
    """The datasets to compare with it. They need no labels."""
    regions: Annotated[Regions | None, DefaultsIfBare] = None
    """Runs the decision-region stage; `{}` takes the defaults."""
    shift: Annotated[Shift | None, DefaultsIfBare] = None
    """Runs the shift tests; `{}` takes the defaults."""
    robustness: Annotated[Robustness | None, DefaultsIfBare] = None
    """Runs the robustness tests on the reference; `{}` takes the defaults."""

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys([self.reference, *self.candidates]))


class Config(Section):
    version: Annotated[Literal["1"], BeforeValidator(str)] = "1"
    """The version of the config's format."""
    results: str = Field(default="results", min_length=1)
    """The folder to write to. `{results}` in a path stands for it."""
    data: str = "data"
    """A folder that `{data}` stands for in paths."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""
    models: dict[Name, Model] = {}
    """The models, by name."""
    datasets: dict[Name, Dataset]
    """The datasets, by name."""
    audits: dict[Name, Audit] = Field(min_length=1)
    """The audits, by name. Each writes to `<results>/<name>/`."""

    @model_validator(mode="after")
    def _fill_paths(self) -> Self:
        if re.search("[{}]", self.results):
            raise ValueError("`results` cannot hold braces, which Snakemake reads as wildcards")
        self.results = self.results.rstrip("/") or "/"
        for dataset in self.datasets.values():
            self._fill(dataset, "table", "embeddings")
        for model in self.models.values():
            self._fill(model, "path", "pretrained")
            self._fill(model.train, "backbone")
            self._fill(model.text, "tokenizer")
            self._fill(model.classes if isinstance(model.classes, ClassFile) else None, "file")
        for stage in filter(None, (audit.robustness for audit in self.audits.values())):
            self._fill(stage.recordings, *type(stage.recordings).model_fields)
            for custom in stage.custom.values():
                self._fill(custom, "function")
        return self

    def _fill(self, section: Any, *keys: str) -> None:
        for key in keys:
            if path := getattr(section, key, None):
                filled = path.replace("{data}", self.data).replace("{results}", self.results)
                setattr(section, key, filled.replace("\\", "/"))
