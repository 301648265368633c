"""One audit within its config: what it has, for the stages to decide on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from faultline.config.datasets import Dataset
from faultline.config.models import LoggedPredictions, Model
from faultline.config.schema import Audit, Config
from faultline.config.section import Section
from faultline.data.kinds import IMAGES, ROWS, AnyKind, kind_of_model

Settings = TypeVar("Settings", bound=Section)
_TARGET = "a `target`, which names one class of the multi-label model"


@dataclass(frozen=True)
class Scope:
    """The audit `name` of a config.

    Each `lacks_` method returns the words that follow "needs" in a message, or "" if all is there.
    """

    config: Config
    name: str

    @property
    def audit(self) -> Audit:
        return self.config.audits[self.name]

    @property
    def model(self) -> Model:
        """The model under audit. Only ask where `audit.model` is set."""
        return self.config.models[str(self.audit.model)]

    @property
    def reference(self) -> Dataset:
        return self.config.datasets[self.audit.reference]

    @property
    def logged(self) -> bool:
        """Whether the model's predictions are read from the tables."""
        return bool(self.audit.model and self.model.predictions)

    @property
    def log(self) -> LoggedPredictions | None:
        """The columns of those predictions."""
        return self.model.predictions if self.audit.model else None

    @property
    def has_scores(self) -> bool:
        """Whether there are predictions, and they are more than hard labels."""
        if not self.scored:
            return False
        logged = self.model.predictions
        return not logged or logged.has_scores

    @property
    def weighted(self) -> list[str]:
        """The datasets whose rows have sampling weights."""
        weighted = {name for name, data in self.config.datasets.items() if data.columns.weight}
        return [name for name in self.audit.datasets if name in weighted]

    @property
    def one_task(self) -> bool:
        """False where all the classes of a multi-label model are audited at once."""
        return not (self.audit.model and self.model.multi_label and not self.audit.target)

    @property
    def may_be_binary(self) -> bool:
        """Whether the model answers yes-or-no questions. A file of classes is not read for this."""
        if not self.scored:
            return False
        classes = self.model.classes
        return bool(self.model.multi_label) or not isinstance(classes, list) or len(classes) == 2

    @property
    def scored(self) -> list[str]:
        """The datasets that the model has predictions for."""
        return [
            name
            for name in self.audit.datasets
            if self.logged or not self.config.datasets[name].embeddings
        ]

    @property
    def scored_candidates(self) -> list[str]:
        """The candidates that the model has predictions for."""
        return [name for name in self.audit.candidates if name in self.scored]

    @property
    def input_kind(self) -> AnyKind | None:
        """What the model reads in the reference, or None where it is not called there."""
        is_called = self.audit.model and not self.logged and self.audit.reference in self.scored
        return kind_of_model(self.model) if is_called else None

    @property
    def reads_files(self) -> bool:
        """Whether the model is called on images or sounds."""
        return self.input_kind is not None and self.input_kind.in_files

    @property
    def embedding(self) -> Literal["learned", "features", "scores"]:
        """What serves as the scored datasets' embeddings."""
        if not self.audit.model or self.reference.embeddings:
            return "learned"
        if self.logged:
            return "features" if self.reference.columns.features else "scores"
        if self.input_kind is ROWS and not self.model.embedding:
            return "features"
        return "learned"

    @property
    def features(self) -> list[str]:
        """The columns that stand in for an embedding, if any do."""
        if self.embedding != "features":
            return []
        return self.reference.columns.features if self.logged else self.model.features

    @property
    def labelled(self) -> list[str]:
        """The scored datasets that have a column of labels."""
        return [name for name in self.scored if self.config.datasets[name].columns.label]

    def lacks_labels(self) -> str:
        """What is missing for a stage that needs predictions and labels."""
        return "" if self.labelled else "a model's predictions, and a dataset with `columns.label`"

    @property
    def training(self) -> list[str]:
        """The datasets that the model is known to be fitted on."""
        recipe = self.model.train if self.scored else None
        names = [recipe.dataset if recipe else None, self.audit.training]
        return list(dict.fromkeys(filter(None, names)))

    def lacks_to_call(self, *, images_only: bool = False) -> str:
        """What is missing for a stage that calls the model itself."""
        if self.logged:
            return "a model file to call, and not only its `predictions`"
        if images_only and self.input_kind is not IMAGES:
            return "a model of images"
        if self.input_kind is None:
            return "a model and its samples"
        return "" if self.one_task else _TARGET

    def lacks_new_data(self) -> str:
        """What is missing for a stage that follows one task from reference to candidates."""
        if not (self.scored_candidates and self.audit.reference in self.scored):
            return "a model's predictions on the reference and on `candidates`"
        return "" if self.one_task else _TARGET

    def has(self, section: type[Section]) -> bool:
        """Whether the audit has the key of the stage with this class of settings."""
        return any(isinstance(value, section) for _, value in self.audit)

    def settings(self, section: type[Settings]) -> Settings:
        """The audit's settings of this class, or their defaults if it lacks the stage's key."""
        return next((value for _, value in self.audit if isinstance(value, section)), section())

    def missing_labels_message(self) -> str:
        """A message for a stage that needs labels, if the reference has none."""
        remedy = f"needs labels. Set datasets.{self.audit.reference}.columns.label."
        return "" if self.reference.columns.label else remedy

    def mismatch_message(self, dataset: str) -> str:
        """A message, if the model cannot read this dataset's kind of sample."""
        return self.config.mismatch(str(self.audit.model), dataset)

    def substitute_problems(self, name: str) -> Iterator[str]:
        """Why the model `name` cannot be run in place of the audited one, if it cannot."""
        audited = self.model
        other = self.config.models[name]
        is_called = not other.predictions
        if other.classes != audited.classes or bool(other.multi_label) != bool(audited.multi_label):
            yield (
                "both models must have the same `classes`, in one order, and the same "
                "`multi_label`."
            )
        elif is_called and self.input_kind not in (None, kind_of_model(other)):
            yield "both models must read the same kind of input."
        elif is_called and any(self.config.datasets[dataset].embeddings for dataset in self.scored):
            yield f"{name!r} needs samples, and not stored embeddings."
        else:
            yield from filter(
                None, (self.config.mismatch(name, dataset) for dataset in self.scored)
            )
