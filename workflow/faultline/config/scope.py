"""One audit within its config: what it has, for the stages to decide on."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.config.schema import Audit, Config
from faultline.config.section import Section
from faultline.data.kinds import IMAGES, ROWS, AnyKind, kind_of_model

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
    def logged(self) -> bool:
        """Whether the model's predictions are read from the tables."""
        return bool(self.audit.model and self.model.predictions)

    @property
    def has_scores(self) -> bool:
        """Whether there are predictions, and they are more than hard labels."""
        return bool(self.scored and not (self.model.predictions and self.model.predictions.label))

    @property
    def one_task(self) -> bool:
        """False where all the classes of a multi-label model are audited at once."""
        return not (self.audit.model and self.model.multi_label and not self.audit.target)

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
        return [name for name in self.audit.candidates if name in self.scored]

    @property
    def input_kind(self) -> AnyKind | None:
        """What the model reads in the reference, or None where it is not called there."""
        is_called = self.audit.model and not self.logged and self.audit.reference in self.scored
        return kind_of_model(self.model) if is_called else None

    @property
    def kind(self) -> str:  # TRANSITION: use `input_kind`
        return self.input_kind.name if self.input_kind else ""

    @property
    def reads_files(self) -> bool:
        return self.input_kind is not None and self.input_kind.in_files

    @property
    def embedding(self) -> Literal["learned", "features", "scores"]:
        """What the scored datasets' embeddings are."""
        if (
            not self.audit.model
            or self.reference.embeddings
            or (self.model.embedding and not self.logged)
        ):
            return "learned"
        if self.logged:
            return "features" if self.reference.columns.features else "scores"
        return "features" if self.input_kind is ROWS else "learned"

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
        """What a stage lacks that needs predictions and labels."""
        return "" if self.labelled else "a model's predictions, and a dataset with `columns.label`"

    @property
    def training(self) -> list[str]:
        """The datasets that the model is known to be fitted on."""
        recipe = self.model.train if self.scored else None
        return list(
            dict.fromkeys(filter(None, [recipe.dataset if recipe else None, self.audit.training]))
        )

    def lacks_to_call(self, *, images_only: bool = False) -> str:
        """What a stage lacks that calls the model itself."""
        if self.logged:
            return "a model file to call, and not only its `predictions`"
        if images_only and self.input_kind is not IMAGES:
            return "a model of images"
        if self.input_kind is None:
            return "a model and its samples"
        return "" if self.one_task else "a `target`, which names one class of the multi-label model"

    def lacks_new_data(self) -> str:
        """What a stage lacks that follows one task from the reference to the candidates."""
        if not (self.scored_candidates and self.audit.reference in self.scored):
            return "a model's predictions on the reference and on `candidates`"
        return "" if self.one_task else "a `target`, which names one class of the multi-label model"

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
