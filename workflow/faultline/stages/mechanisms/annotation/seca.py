"""SECA's JSON lines (Balayn et al., 2021): an image's classes, and named boxes in pixels."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from faultline.errors import FaultlineError
from faultline.stages.mechanisms.annotation.desk import Record
from faultline.stages.mechanisms.annotation.questions import Gallery
from faultline.stages.mechanisms.annotation.records import case_finder, collect
from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, Task, checked_value
from faultline.stages.mechanisms.cases import Casebook


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Box(_Part):
    left: NonNegativeFloat
    top: NonNegativeFloat
    width: NonNegativeFloat
    height: NonNegativeFloat
    object_label: str
    attributes_label: str | None = None


class _Line(_Part):
    model_config = ConfigDict(str_strip_whitespace=True)
    image: str = Field(min_length=1)
    true_label: str = Field(min_length=1)
    predicted_label: str = Field(min_length=1)
    worker: str = "unnamed"
    boxes: list[_Box]


def read_seca(
    path: Path, text: str, book: Casebook | None, gallery: Gallery | None
) -> list[Record]:
    """With no images, boxes stay only in the raw record, since nothing gives their scale."""
    find = case_finder(book) if book else None

    def shares(box: _Box) -> list[float] | None:
        if not gallery:
            return None
        height, width = gallery.pictures.shape[1:3]
        if box.left + box.width > width + 1 or box.top + box.height > height + 1:
            raise FaultlineError(f"a box lies outside the model's {width} × {height} pixels")
        sides = box.left / width, box.top / height, box.width / width, box.height / height
        return [min(side, 1) for side in sides]

    def parse(place: str, raw: str) -> Record:
        line = _Line.model_validate_json(raw)
        case = find(line.image) if find else None
        if case and case.predicted != line.predicted_label:
            raise FaultlineError(
                f"it says {line.predicted_label!r}, but this model predicts {case.predicted!r}. "
                "Another model's annotations need an audit with no `model`"
            )
        mentions = [
            {
                "element": box.object_label,
                "attributes": [
                    one for one in (box.attributes_label or "").split(",") if one.strip()
                ],
                "box": shares(box),
            }
            for box in line.boxes
        ]
        answer = Answer(
            Task("annotate", (case.key if case else line.image,)),
            f"seca {line.worker}",
            checked_value("annotate", mentions or CANNOT_TELL),
            source="seca",
            labels=None if case else (line.true_label, line.predicted_label),
        )
        return Record(place, answer, raw)

    lines = enumerate(text.split("\n"), start=1)
    return collect(((f"{path}, line {n}", line) for n, line in lines if line.strip()), parse)
