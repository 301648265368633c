"""The config in the making, with what was guessed and what is still to be asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import yaml
from pydantic import ValidationError

from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.config.schema import overlaid
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing
from faultline.runner.config.loading import explained


@dataclass
class Draft:
    """`model` and `dataset` hold the guessed keys. Those of `--set` are laid over them."""

    set_model: dict[str, Any]
    set_dataset: dict[str, Any]
    model: dict[str, Any] = field(default_factory=dict)
    dataset: dict[str, Any] = field(default_factory=lambda: {"columns": {}})
    targets: list[str] = field(default_factory=list)  # the classes that get an audit each
    spare: list[str] = field(default_factory=list)  # more columns that could be subgroups
    notes: dict[str, str] = field(default_factory=dict)  # by topic
    questions: list[str] = field(default_factory=list)

    @staticmethod
    def of(settings: list[str]) -> "Draft":
        keys: dict[str, Any] = {}
        for setting in settings:
            key, _, text = setting.partition("=")
            try:
                value = yaml.load(text, yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise FaultlineError(
                    f"--set {setting}: write the value as in the config."
                ) from error
            for part in reversed(key.split(".")):
                value = {part: value}
            keys = overlaid(keys, value)
        if taken := {"path", "classes", "train", "pretrained", "table", "embeddings"} & set(keys):
            raise FaultlineError(
                f"--set cannot give {listing(taken)}. Use --model, --classes and --table."
            )
        dataset = {key: keys.pop(key) for key in list(keys) if key in Dataset.model_fields}
        return Draft(keys, dataset)

    @property
    def model_keys(self) -> dict[str, Any]:
        return overlaid(self.model, self.set_model)

    @property
    def dataset_keys(self) -> dict[str, Any]:
        return self.dataset | overlaid(self.dataset, self.set_dataset)

    @property
    def columns(self) -> dict[str, Any]:
        return self.dataset["columns"] | self.set_dataset.get("columns", {})

    def checked_model(self) -> Model:
        """With stand-ins for classes that are not known yet."""
        try:
            return Model.model_validate({"classes": ["0", "1"]} | self.model_keys)
        except ValidationError as error:
            raise _refusal(error, "models") from error

    def checked_dataset(self) -> Dataset:
        try:
            return Dataset.model_validate(self.dataset_keys | {"columns": self.columns})
        except ValidationError as error:
            raise _refusal(error, "datasets") from error

    def samples(self) -> Samples:
        dataset = self.checked_dataset()
        if self.checked_model().multi_label:  # as the run will infer
            dataset.repeated_files = dataset.repeated_files or "findings"
        return read_samples(dataset, files="path" in self.model)

    @contextmanager
    def asking(self) -> Iterator[None]:
        """A step that fails adds its question, and the others go on."""
        try:
            yield
        except FaultlineError as error:
            self.questions.append(str(error))

    def ask(self) -> None:
        if self.questions:
            raise FaultlineError("\n".join(dict.fromkeys(self.questions)))


def _refusal(error: ValidationError, section: str) -> FaultlineError:
    return FaultlineError("\n".join(f"--set {line}" for line in explained(error, [section])))
