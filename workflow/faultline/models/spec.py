"""Everything needed to run a model, whether the user gave it or the graph did."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from faultline.config.models import Scores
from faultline.models.audio_input import AudioInput
from faultline.models.image_input import ImageInput
from faultline.models.row_input import RowInput
from faultline.models.text_input import TextInput
from faultline.relocation import after_loading, for_saving

Input = ImageInput | AudioInput | TextInput | RowInput


@dataclass(frozen=True)
class ModelSpec:
    path: str
    input: Input
    output: str
    embedding: str  # blank where it is a tabular model's features
    batch: int
    fixed_batch: int | None
    provider: str
    scores: Scores = "logits"
    width: int = 0  # scores per sample
    independent: bool = False  # probabilities that do not sum to 1
    digest: str = ""  # of the model's files, when the run was planned
    device: int | None = None
    turned: bool = False  # its two scores come in the opposite order of its classes
    label: str = ""  # the output with the graph's own verdict
    names: list[str] = field(default_factory=list)  # the classes, as the graph names them
    repaired: bool = False  # its metadata says what a repair was fitted on
    remarks: list[str] = field(default_factory=list)  # what was guessed

    def described_input(self) -> dict[str, Any]:
        """For people to read. It holds no value of any sample."""
        if not isinstance(form := self.input, RowInput):
            return to_jsonable_python(form)
        blanks = [column.name for column in form.columns if column.takes_blanks]
        return {"features": [c.name for c in form.columns], "blanks": blanks, "kind": form.kind}

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self.relocated(for_saving(path)), indent=1))

    def relocated(self, move: Callable[[str], str]) -> Self:
        form = self.input
        if isinstance(form, TextInput):
            form = replace(form, tokenizer=move(str(Path(form.tokenizer))))
        return replace(self, path=move(self.path), input=form)


_FORMAT = TypeAdapter(ModelSpec)


def load_spec(path: Path) -> ModelSpec:
    return _FORMAT.validate_json(path.read_bytes()).relocated(after_loading(path))
