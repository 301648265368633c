"""Reading answers from files: what all formats share, and SECA's (Balayn et al., 2021)."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, ValidationError

from faultline.annotation.tasks import describe_fault, refuse_faulty_import
from faultline.errors import FaultlineError
from faultline.stages.mechanisms.annotation.pages import ImageArrays
from faultline.stages.mechanisms.annotation.task_queue import ImportedAnswer
from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, Task, validate_value
from faultline.stages.mechanisms.images import ImageSet, StudyImage

Entry = TypeVar("Entry")


class ImageFinder:
    """Finds an image by its key, its path, or its file name with or without the suffix."""

    def __init__(self, image_set: ImageSet) -> None:
        self._images_by_name: dict[str, list[StudyImage]] = defaultdict(list)
        for image in image_set.images:
            path = PurePosixPath(image.name)
            for name in {image.key, image.name, path.name, path.stem}:
                self._images_by_name[name].append(image)

    def find(self, name: str) -> StudyImage:
        matches = self._images_by_name.get(name.replace("\\", "/"), [])
        if len(matches) != 1:
            raise FaultlineError(
                f"{len(matches) or 'none'} of the images in mechanisms/saliency.csv "
                f"{'are' if matches else 'is'} {name!r:.120}. It must name one, for this model"
            )
        return matches[0]


def parse_entries(
    entries: Iterable[tuple[str, Entry]], parse: Callable[[str, Entry], ImportedAnswer]
) -> list[ImportedAnswer]:
    """Takes each entry with its place in the file. The error names every faulty place."""
    records = []
    faults = []
    first_by_worker: dict[tuple[Task, str], ImportedAnswer] = {}
    first_by_task: dict[Task, ImportedAnswer] = {}
    for place, entry in entries:
        try:
            record = parse(place, entry)
            answer = record.answer
            first = first_by_worker.setdefault((answer.task, answer.worker), record)
            if first.answer != answer:
                raise FaultlineError(f"this worker answered it otherwise at {first.place}")
            first = first_by_task.setdefault(answer.task, record)
            if first.answer.labels != answer.labels:
                raise FaultlineError(f"its classes differ from those at {first.place}")
            records.append(record)
        except (ValidationError, FaultlineError) as error:
            faults.append(describe_fault(place, error))
    refuse_faulty_import(faults)
    return records


def split_attributes(text: str) -> list[str]:
    return [attribute for attribute in text.split(",") if attribute.strip()]


class _SecaModel(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _SecaBox(_SecaModel):
    """In pixels."""

    left: NonNegativeFloat
    top: NonNegativeFloat
    width: NonNegativeFloat
    height: NonNegativeFloat
    object_label: str
    attributes_label: str | None = None

    def as_shares(self, arrays: ImageArrays) -> list[float]:
        height, width = arrays.pictures.shape[1:3]
        if self.left + self.width > width + 1 or self.top + self.height > height + 1:
            raise FaultlineError(f"a box lies outside the model's {width} × {height} pixels")
        sides = self.left / width, self.top / height, self.width / width, self.height / height
        return [min(side, 1) for side in sides]


class _SecaLine(_SecaModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    image: str = Field(min_length=1)
    true_label: str = Field(min_length=1)
    predicted_label: str = Field(min_length=1)
    worker: str = "unnamed"
    boxes: list[_SecaBox]


def read_seca(
    path: Path, text: str, image_set: ImageSet | None, arrays: ImageArrays | None
) -> list[ImportedAnswer]:
    """SECA writes a line of JSON for each image, with its classes and its named boxes.

    With no pictures, the boxes stay only in the raw record, since nothing gives their scale.
    """
    finder = ImageFinder(image_set) if image_set else None

    def parse(place: str, raw: str) -> ImportedAnswer:
        line = _SecaLine.model_validate_json(raw)
        image = finder.find(line.image) if finder else None
        if image and image.predicted_class != line.predicted_label:
            raise FaultlineError(
                f"it says {line.predicted_label!r}, but this model predicts "
                f"{image.predicted_class!r}. Another model's annotations need an audit with no "
                "`model`"
            )
        mentions = [
            {
                "element": box.object_label,
                "attributes": split_attributes(box.attributes_label or ""),
                "box": box.as_shares(arrays) if arrays else None,
            }
            for box in line.boxes
        ]
        answer = Answer(
            Task("annotate", (image.key if image else line.image,)),
            f"seca {line.worker}",
            validate_value("annotate", mentions or CANNOT_TELL),
            source="seca",
            labels=None if image else (line.true_label, line.predicted_label),
        )
        return ImportedAnswer(place, answer, raw)

    entries = [
        (f"{path}, line {number}", line)
        for number, line in enumerate(text.split("\n"), start=1)
        if line.strip()
    ]
    return parse_entries(entries, parse)
