"""Everything needed to run a model, whether it comes from the config or from the graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from faultline.config.models import Scores
from faultline.data.kinds import Sample
from faultline.layout import after_loading, for_saving
from faultline.models.audio_input import AudioInput
from faultline.models.image_input import ImageInput
from faultline.models.row_input import RowInput
from faultline.models.text_input import TextInput

Input = ImageInput | AudioInput | TextInput | RowInput


@dataclass(frozen=True)
class ModelSpec:
    path: str
    input: Input
    output: str  # the tensor with the scores
    embedding: str  # a tensor, or blank where a tabular model's features are its embedding
    batch: int
    fixed_batch: int | None  # the batch size that the graph declares
    provider: str
    scores: Scores = "logits"
    width: int = 0  # the number of scores per sample
    independent: bool = False  # the scores are probabilities that do not sum to 1
    digest: str = ""  # of the model's files, when the run was planned
    device: int | None = None
    turned: bool = False  # its two scores come in the opposite order of its classes
    label: str = ""  # the output that holds the predicted label, if there is one
    names: list[str] = field(default_factory=list)  # the classes, as the graph names them
    repaired: bool = False  # its metadata says what a repair was fitted on
    remarks: list[str] = field(default_factory=list)  # what was guessed

    def input_summary(self) -> dict[str, object]:
        """Describe the input for people to read, with no value of any sample."""
        return self.input.describe()

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self.relocated(for_saving(path)), indent=1))

    def relocated(self, move: Callable[[str], str]) -> Self:
        """Return a copy with `move` applied to every path."""
        return replace(self, path=move(self.path), input=self.input.relocated(move))


_FORMAT = TypeAdapter(ModelSpec)


def load_spec(path: Path) -> ModelSpec:
    return _FORMAT.validate_json(path.read_bytes()).relocated(after_loading(path))


def example_samples(model_input: Input, n_samples: int) -> list[Sample]:
    """Make up samples for a trial run. Every call gives the same ones."""
    rng = np.random.default_rng(0)
    return [model_input.example(rng) for _ in range(n_samples)]
