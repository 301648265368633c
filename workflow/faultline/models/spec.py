"""Everything needed to run a model, whether the user gave it or the graph did."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from faultline.config.models import Scores
from faultline.models.audio_input import AudioInput
from faultline.models.image_input import ImageInput
from faultline.models.text_input import TextInput

Input = ImageInput | AudioInput | TextInput


@dataclass(frozen=True)
class ModelSpec:
    path: str
    input: Input
    output: str
    embedding: str
    batch: int
    fixed_batch: int | None
    provider: str
    scores: Scores = "logits"
    width: int = 0  # scores per sample
    independent: bool = False  # probabilities that do not sum to 1
    # Of the model's files. It makes this file differ when they do, as Snakemake must see.
    digest: str = ""

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self, indent=1))


_FORMAT = TypeAdapter(ModelSpec)


def load_spec(path: Path) -> ModelSpec:
    return _FORMAT.validate_json(path.read_bytes())
