"""Tasks for Label Studio, a project per operation, and its answers. Its boxes are percentages."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw
from pydantic import BaseModel, Field

from faultline.annotation.label_studio import Submission, data_url, write_project
from faultline.annotation.tasks import LABEL_STUDIO, Media
from faultline.data.images import render_image
from faultline.errors import FaultlineError, listing
from faultline.stages.mechanisms.annotation.desk import Record
from faultline.stages.mechanisms.annotation.questions import WORDING, Gallery, Question, question
from faultline.stages.mechanisms.annotation.records import case_finder, collect
from faultline.stages.mechanisms.answers import CANNOT_TELL, CONFIDENCE, Answer, Task, checked_value
from faultline.stages.mechanisms.cases import Casebook
from faultline.stages.mechanisms.concepts import parse_concept
from faultline.stages.mechanisms.config import CHOICES, Operation
from faultline.stages.mechanisms.pictures import encoded
from faultline.stages.mechanisms.study import Study

_LABELS = {key: text.format("the first", "the second") for key, text in WORDING.items()}
_PARTS = {"expect": 1, "annotate": 1, "verify": 3, "relate": 2, "judge": 2}


def _choices(name: str, values: list[str], required: bool = False) -> str:
    listed = "".join(f'<Choice value="{value}"/>' for value in values)
    needed = ' required="true"' * required
    return f'<Choices name="{name}" toName="question" choice="single"{needed}>{listed}</Choices>'


def _header(text: str) -> str:
    return f'<Header value="{text}" size="5"/>'


def _tags(operation: str) -> list[str]:
    """They hold no user's text. That comes in through each task's data."""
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
    answers = [*map(_LABELS.__getitem__, CHOICES.get(operation, ())), CANNOT_TELL]
    return [
        *tags,
        _choices("answer", answers, required=operation in CHOICES),
        _header("How sure are you?"),
        _choices("confidence", list(CONFIDENCE)),
    ]


def _embedded(asked: Question, pictures: list[tuple[int, bool]], gallery: Gallery | None) -> str:
    side = 448 if len(pictures) == 1 else 160
    images = [
        render_image(gallery.pictures[i], gallery.maps[i] if own else None, side)
        for i, own in pictures
        if gallery
    ]
    width, height = images[0].size if images else (1, 1)
    strip = Image.new("RGB", (width * max(len(images), 1), height), "white")
    for place, image in enumerate(images):
        strip.paste(image, (place * width, 0))
    if asked.box:
        x, y, across, down = asked.box
        corners = x * width, y * height, (x + across) * width, (y + down) * height
        ImageDraw.Draw(strip).rectangle(corners, outline="#F0E442", width=3)
    return data_url(Media(encoded(strip), "image/png"))


def write_tasks(
    folder: Path, tasks: Mapping[Task, int], study: Study, gallery: Gallery | None
) -> None:
    def described(task: Task) -> dict[str, Any]:
        asked = question(task, study)
        data = {
            "operation": task.operation,
            "item_id": json.dumps(task.item),
            "question": asked.text,
        }
        if task.operation == "annotate":
            data["overlay"], data["image"] = (
                _embedded(asked, [p], gallery) for p in asked.pictures
            )
        elif task.operation != "relate":
            data["image"] = _embedded(asked, asked.pictures, gallery)
        return data | {"answers_wanted": tasks[task]}

    for operation in dict.fromkeys(task.operation for task in tasks):
        own = (described(task) for task in tasks if task.operation == operation)
        write_project(folder, operation, _tags(operation), own)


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
    completed_by: int | str | dict[str, Any]
    result: list[_Result]


def _box(result: _Result) -> list[float] | None:
    """The upright box around one that may be turned about its top left corner."""
    value, aspect = result.value, result.original_width / result.original_height
    if value.x is None:
        return None
    cos, sin = math.cos(turn := math.radians(value.rotation)), math.sin(turn)
    corners = [(a, d) for a in (0, value.width) for d in (0, value.height)]
    xs = [(value.x + a * cos - d * sin / aspect) / 100 for a, d in corners]
    ys = [(value.y + a * sin * aspect + d * cos) / 100 for a, d in corners]
    if not value.rotation and not (min(xs + ys) > -0.01 and max(xs + ys) < 1.01):
        raise FaultlineError("a box lies outside the image. Give its sides in percent")
    left, top, right, bottom = (min(max(v, 0), 1) for v in (min(xs), min(ys), max(xs), max(ys)))
    return [left, top, right - left, bottom - top]


def _value(operation: str, results: list[_Result]) -> object:
    def texts(name: str, region: str | None = None) -> list[str]:
        own = (r.value for r in results if r.from_name == name and region in (None, r.id))
        return [text for value in own for text in (*value.text, *value.choices)]

    if said := texts("answer"):
        return next((key for key, label in _LABELS.items() if label == said[0]), said[0])
    if operation == "expect":
        lines = (line for text in texts("concepts") for line in text.splitlines())
        return [parse_concept(line)._asdict() for line in lines if line.strip()]
    if operation != "annotate":
        raise FaultlineError("no answer was chosen")
    boxes = {r.id: _box(r) for r in results if r.value.x is not None}
    return [
        {
            "element": element,
            "attributes": [
                a for a in ",".join(texts("attributes", region)).split(",") if a.strip()
            ],
            "box": box,
        }
        for region, box in boxes.items()
        for element in texts("element", region) or [""]
    ]


def read_label_studio(given: Iterable[Submission], book: Casebook) -> list[Record]:
    find = case_finder(book)

    def parse(place: str, part: Submission) -> Record:
        own = {"data": part.data, "result": part.results}
        one = _Annotation.model_validate(part.annotation | own)
        operation, name = one.data.operation, one.data.item_id
        try:
            item = [str(word) for word in json.loads(name)] if name.startswith('["') else [name]
        except ValueError:
            item = []
        if len(item) != _PARTS[operation]:
            raise FaultlineError(f"the item_id {name!r:.80} is not as it was exported")
        if operation in ("annotate", "verify"):
            item[0] = find(item[0]).key
        if operation in ("expect", "judge") and item[0] not in book.classes:
            raise FaultlineError(
                f"{item[0]!r:.80} is none of the classes under study ({listing(book.classes)})"
            )
        sure = [c for r in one.result if r.from_name == "confidence" for c in r.value.choices]
        if sure and sure[0] not in CONFIDENCE:
            raise FaultlineError(
                f"the confidence {sure[0]!r:.40} is none of {', '.join(CONFIDENCE)}"
            )
        answer = Answer(
            Task(operation, tuple(item)),
            part.worker,
            checked_value(operation, _value(operation, one.result)),
            CONFIDENCE[sure[0]] if sure else 1.0,
            source=LABEL_STUDIO,
        )
        return Record(place, answer, json.dumps(part.annotation))

    return collect(((one.place, one) for one in given if not one.is_empty), parse)
