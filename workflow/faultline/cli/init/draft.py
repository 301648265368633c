"""The config in the making, with what was guessed and what is still to be asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import yaml
from pydantic import ValidationError

from faultline.config.datasets import Dataset
from faultline.config.explaining import explain_errors
from faultline.config.models import Model
from faultline.config.schema import overlaid
from faultline.config.section import Section
from faultline.data.datasets import read_dataset_table, read_samples
from faultline.data.joins import TableReader
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing

Keys = dict[str, Any]  # a section of the config, as in its YAML
_KEYS_WITH_A_FLAG = {"path", "classes", "train", "pretrained", "table", "embeddings"}


@dataclass
class Draft:
    """The keys of the model and of the reference. Those of `--set` are laid over the guesses."""

    user_model: Keys  # from --set
    user_dataset: Keys
    declined: set[str] = field(default_factory=set)  # the dotted keys that --set gives no value
    model: Keys = field(default_factory=dict)  # guessed
    dataset: Keys = field(default_factory=lambda: {"columns": {}})
    targets: list[str] = field(default_factory=list)  # the classes that get an audit each
    spare_subgroups: list[str] = field(default_factory=list)  # more columns that would do
    prediction_columns: list[str] = field(default_factory=list)  # all that look like them
    joined_columns: list[str] = field(default_factory=list)  # which only the second file has
    are_classes_given: bool = False  # by --classes
    is_label_guessed: bool = False  # by its values alone
    notes: dict[str, str] = field(default_factory=dict)  # what was guessed and why, by topic
    questions: list[str] = field(default_factory=list)  # what the user has to settle
    _reader: TableReader | None = None

    @classmethod
    def from_settings(cls, settings: list[str]) -> "Draft":
        """`settings` are the KEY=VALUE arguments of `--set`."""
        keys: Keys = {}
        for setting in settings:
            keys = overlaid(keys, _parse_setting(setting))
        if refused := _KEYS_WITH_A_FLAG & set(keys):
            raise FaultlineError(
                f"--set cannot give {listing(refused)}. Use --model, --classes and --table."
            )
        return cls(
            declined={setting[:-1] for setting in settings if setting.endswith("=")},
            user_model={key: keys[key] for key in keys if key not in Dataset.model_fields},
            user_dataset={key: keys[key] for key in keys if key in Dataset.model_fields},
        )

    def is_settled(self, column_key: str) -> bool:
        """Whether --set names this column, such as `columns.weight`, or says that there is none."""
        role = column_key.removeprefix("columns.")
        return column_key in self.declined or role in self.user_dataset.get("columns", {})

    @property
    def names_predictions(self) -> bool:
        """Whether --set says which columns hold the predictions."""
        return bool(self.user_model.get("predictions", {}).keys() & {"scores", "label"})

    @property
    def model_keys(self) -> Keys:
        return overlaid(self.model, self.user_model)

    @property
    def dataset_keys(self) -> Keys:
        return self.dataset | overlaid(self.dataset, self.user_dataset)

    @property
    def columns(self) -> Keys:
        """The dataset's columns by role. To add a guess, write to `dataset["columns"]`."""
        return self.dataset["columns"] | self.user_dataset.get("columns", {})

    @property
    def one_hot_columns(self) -> list[str] | None:
        """The columns that together make up the label, if there is one for each class."""
        return self.dataset_keys.get("one_hot", {}).get(self.columns.get("label"))

    def checked_model(self) -> Model:
        """The model so far, with stand-ins for classes that are not known yet."""
        try:
            return Model.model_validate({"classes": ["0", "1"]} | self.model_keys)
        except ValidationError as error:
            raise _settings_error(error, Model) from error

    def checked_dataset(self) -> Dataset:
        try:
            return Dataset.model_validate(self.dataset_keys | {"columns": self.columns})
        except ValidationError as error:
            raise _settings_error(error, Dataset) from error

    def read_samples(self) -> Samples:
        dataset = self.checked_dataset()
        if self.checked_model().multi_label:  # as the run will infer
            dataset.repeated_files = dataset.repeated_files or "findings"
        files = "path" in self.model
        if not self._reader or self._reader.source != TableReader(dataset).source:
            self._reader = TableReader(dataset)
        return read_samples(
            dataset, read_dataset_table(dataset, self._reader, files=files), files=files
        )

    def reverse_classes(self, note: str) -> None:
        self.model["classes"] = self.model["classes"][::-1]
        self.notes["Classes"] = note

    @contextmanager
    def collecting_questions(self) -> Iterator[None]:
        """A step that fails adds its question, and the others go on."""
        try:
            yield
        except FaultlineError as error:
            self.questions.append(str(error))

    def raise_questions(self) -> None:
        if self.questions:
            raise FaultlineError("\n".join(dict.fromkeys(self.questions)))


def _parse_setting(setting: str) -> object:
    """`a.b=1` as {"a": {"b": "1"}}."""
    key, _, text = setting.partition("=")
    try:
        value = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise FaultlineError(f"--set {setting}: write the value as in the config.") from error
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _settings_error(error: ValidationError, section: type[Section]) -> FaultlineError:
    return FaultlineError("\n".join(f"--set {line}" for line in explain_errors(error, section)))
