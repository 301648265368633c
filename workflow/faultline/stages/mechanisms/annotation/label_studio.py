"""Tasks for Label Studio, a project per operation, and its answers. Its boxes are percentages."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from PIL import Image, ImageDraw
from pydantic import BaseModel, Field

from faultline.annotation.label_studio import Submission, data_url, write_project
from faultline.annotation.tasks import LABEL_STUDIO
from faultline.data.images import render_image
from faultline.errors import FaultlineError, listing
from faultline.stages.mechanisms.annotation.importing import (
    ImageFinder,
    parse_entries,
    split_attributes,
)
from faultline.stages.mechanisms.annotation.pages import (
    CHOICE_WORDING,
    ImageArrays,
    ShownPicture,
    as_png,
    question_for,
)
from faultline.stages.mechanisms.annotation.task_queue import ImportedAnswer
from faultline.stages.mechanisms.answers import (
    CANNOT_TELL,
    CONFIDENCE,
    Answer,
    Task,
    validate_value,
)
from faultline.stages.mechanisms.concepts import parse_concept
from faultline.stages.mechanisms.config import CHOICES, Operation
from faultline.stages.mechanisms.images import Box, ImageSet
from faultline.stages.mechanisms.study import Study

_CHOICE_LABELS = {
    choice: text.format("the first", "the second") for choice, text in CHOICE_WORDING.items()
}
_CHOICES_BY_LABEL = {label: choice for choice, label in _CHOICE_LABELS.items()}
_ITEM_LENGTHS = {"expect": 1, "annotate": 1, "verify": 3, "relate": 2, "judge": 2}


def write_tasks(
    folder: Path, tasks: Mapping[Task, int], study: Study, arrays: ImageArrays | None
) -> None:
    """`tasks` has the number of answers that each should get."""
    for operation in dict.fromkeys(task.operation for task in tasks):
        data = (
            _task_data(task, study, arrays) | {"answers_wanted": n_answers}
            for task, n_answers in tasks.items()
            if task.operation == operation
        )
        write_project(folder, operation, _labelling_config(operation), data)


def _task_data(task: Task, study: Study, arrays: ImageArrays | None) -> dict[str, object]:
    question = question_for(task, study)
    data: dict[str, object] = {
        "operation": task.operation,
        "item_id": json.dumps(task.item),
        "question": question.text,
    }
    if task.operation == "annotate":
        with_map, plain = question.pictures
        data["overlay"] = _picture_strip_url([with_map], arrays)
        data["image"] = _picture_strip_url([plain], arrays)
    elif task.operation != "relate":
        data["image"] = _picture_strip_url(question.pictures, arrays, question.box)
    return data


def _picture_strip_url(
    pictures: list[ShownPicture], arrays: ImageArrays | None, box: Box | None = None
) -> str:
    """The pictures side by side as one PNG, with the box on the first."""
    side = 448 if len(pictures) == 1 else 160
    images = []
    if arrays:
        for position, with_map in pictures:
            saliency_map = arrays.maps[position] if with_map else None
            images.append(render_image(arrays.pictures[position], saliency_map, side))
    width, height = images[0].size if images else (1, 1)
    strip = Image.new("RGB", (width * max(len(images), 1), height), "white")
    for index, image in enumerate(images):
        strip.paste(image, (index * width, 0))
    if box:
        x, y, box_width, box_height = box
        corners = x * width, y * height, (x + box_width) * width, (y + box_height) * height
        ImageDraw.Draw(strip).rectangle(corners, outline="#F0E442", width=3)
    return data_url(as_png(strip))


def _labelling_config(operation: str) -> list[str]:
    """Its tags hold no user's text. That comes in through each task's data."""
    tags = ['<Text name="question" value="$question"/>']
    if operation == "annotate":
        tags += [
            '<View style="display: grid; grid-template-columns: 1fr 1fr; gap: 8px">',
            '<View><Image name="img" value="$overlay"/></View>',
            '<View><Image name="orig" value="$image"/></View></View>',
            '<Rectangle name="box" toName="img" canRotate="false"/>',
            _header("Draw on the left image, and click a box to name it."),
            '<View visibleWhen="region-selected">',
            _header("Element, such as claw"),
            '<TextArea name="element" toName="img" perRegion="true" required="true"/>',
            _header("Attributes, such as red, long"),
            '<TextArea name="attributes" toName="img" perRegion="true"/></View>',
        ]
    elif operation != "relate":
        tags.append('<Image name="img" value="$image"/>')
    if operation == "expect":
        tags += [
            _header("One concept at a time, with any attributes in brackets"),
            '<TextArea name="concepts" toName="question" placeholder="claw (red)"/>',
        ]
    labels = [_CHOICE_LABELS[choice] for choice in CHOICES.get(operation, ())]
    return [
        *tags,
        _choices("answer", [*labels, CANNOT_TELL], required=operation in CHOICES),
        _header("How sure are you?"),
        _choices("confidence", list(CONFIDENCE)),
    ]


def _choices(name: str, values: list[str], required: bool = False) -> str:
    options = "".join(f'<Choice value="{value}"/>' for value in values)
    flag = ' required="true"' if required else ""
    return f'<Choices name="{name}" toName="question" choice="single"{flag}>{options}</Choices>'


def _header(text: str) -> str:
    return f'<Header value="{text}" size="5"/>'


# The parts of Label Studio's export that are read.
class _Value(BaseModel, allow_inf_nan=False):
    x: float | None = None
    y: float = 0
    width: float = Field(default=0, ge=0)
    height: float = Field(default=0, ge=0)
    rotation: float = 0
    text: list[str] = []
    choices: list[str] = []


class _Result(BaseModel):
    id: str = ""
    from_name: str
    original_width: float = Field(default=1, gt=0)
    original_height: float = Field(default=1, gt=0)
    value: _Value


class _Data(BaseModel, coerce_numbers_to_str=True):
    operation: Operation = "annotate"
    item_id: str


class _Annotation(BaseModel):
    data: _Data
    completed_by: int | str | dict[str, object]
    result: list[_Result]


def read_label_studio(
    submissions: Iterable[Submission], image_set: ImageSet
) -> list[ImportedAnswer]:
    finder = ImageFinder(image_set)

    def parse(place: str, submission: Submission) -> ImportedAnswer:
        annotation = _Annotation.model_validate(
            submission.annotation | {"data": submission.data, "result": submission.results}
        )
        task = _parse_task(annotation.data, finder, image_set.classes)
        confidence = _parse_confidence(annotation.result)
        value = validate_value(task.operation, _parse_value(task.operation, annotation.result))
        answer = Answer(task, submission.worker, value, confidence, source=LABEL_STUDIO)
        return ImportedAnswer(place, answer, json.dumps(submission.annotation))

    entries = ((entry.place, entry) for entry in submissions if not entry.is_empty)
    return parse_entries(entries, parse)


def _parse_task(data: _Data, finder: ImageFinder, classes: list[str]) -> Task:
    """The item_id is a JSON list as it was exported, or an image's name alone."""
    item = [data.item_id]
    if data.item_id.startswith('["'):
        try:
            item = [str(part) for part in json.loads(data.item_id)]
        except ValueError:
            item = []
    if len(item) != _ITEM_LENGTHS[data.operation]:
        raise FaultlineError(f"the item_id {data.item_id!r:.80} is not as it was exported")
    if data.operation in ("annotate", "verify"):
        item[0] = finder.find(item[0]).key
    if data.operation in ("expect", "judge") and item[0] not in classes:
        raise FaultlineError(
            f"{item[0]!r:.80} is none of the classes under study ({listing(classes)})"
        )
    return Task(data.operation, tuple(item))


def _parse_confidence(results: list[_Result]) -> float:
    chosen = [
        choice
        for result in results
        if result.from_name == "confidence"
        for choice in result.value.choices
    ]
    if not chosen:
        return 1.0
    if chosen[0] not in CONFIDENCE:
        raise FaultlineError(f"the confidence {chosen[0]!r:.40} is none of {', '.join(CONFIDENCE)}")
    return CONFIDENCE[chosen[0]]


def _parse_value(operation: str, results: list[_Result]) -> object:
    """The answer as JSON that has not been validated yet."""
    if chosen := _entered_in(results, "answer"):
        return _CHOICES_BY_LABEL.get(chosen[0], chosen[0])
    if operation == "expect":
        lines = [line for text in _entered_in(results, "concepts") for line in text.splitlines()]
        return [parse_concept(line)._asdict() for line in lines if line.strip()]
    if operation != "annotate":
        raise FaultlineError("no answer was chosen")
    boxes = {result.id: _upright_box(result) for result in results if result.value.x is not None}
    mentions = []
    for region_id, box in boxes.items():
        attributes = split_attributes(",".join(_entered_in(results, "attributes", region_id)))
        for element in _entered_in(results, "element", region_id) or [""]:
            mentions.append({"element": element, "attributes": attributes, "box": box})
    return mentions


def _entered_in(results: list[_Result], control: str, region_id: str | None = None) -> list[str]:
    """What was typed or chosen in this control, for one region or for any."""
    entries = []
    for result in results:
        if result.from_name == control and region_id in (None, result.id):
            entries += [*result.value.text, *result.value.choices]
    return entries


def _upright_box(result: _Result) -> list[float] | None:
    """The upright box around one that may be turned about its top left corner, as shares."""
    box = result.value
    if box.x is None:
        return None
    aspect = result.original_width / result.original_height
    cos = math.cos(math.radians(box.rotation))
    sin = math.sin(math.radians(box.rotation))
    corners = [(dx, dy) for dx in (0, box.width) for dy in (0, box.height)]
    xs = [(box.x + dx * cos - dy * sin / aspect) / 100 for dx, dy in corners]
    ys = [(box.y + dx * sin * aspect + dy * cos) / 100 for dx, dy in corners]
    is_inside = min(xs + ys) > -0.01 and max(xs + ys) < 1.01
    if not box.rotation and not is_inside:
        raise FaultlineError("a box lies outside the image. Give its sides in percent")
    edges = (min(xs), min(ys), max(xs), max(ys))
    left, top, right, bottom = (min(max(edge, 0), 1) for edge in edges)
    return [left, top, right - left, bottom - top]
