"""The tasks on mechanisms as a worker sees them: a question, and the pictures that go with it."""

import io
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from faultline.annotation.tasks import LABEL_STUDIO, Media, Progress
from faultline.arrays import Array
from faultline.data.images import render_image
from faultline.errors import counted
from faultline.stages.mechanisms.annotation.store import Store, transaction
from faultline.stages.mechanisms.annotation.task_queue import TaskQueue
from faultline.stages.mechanisms.answers import CONFIDENCE, Task
from faultline.stages.mechanisms.budget import format_money
from faultline.stages.mechanisms.concepts import normalise_term, parse_mechanism, readable
from faultline.stages.mechanisms.config import CHOICES
from faultline.stages.mechanisms.images import Box, StudyImage, salient_areas
from faultline.stages.mechanisms.study import Study

_MAX_EXAMPLE_PICTURES = 6
_MAX_SUGGESTIONS = 300
CHOICE_WORDING = {
    "yes": "Yes",
    "no": "No",
    "same": "{0} and {1} are the same",
    "kind_of": "{0} is a kind of {1}",
    "has_kind": "{1} is a kind of {0}",
    "part_of": "{0} is a part of {1}",
    "has_part": "{1} is a part of {0}",
    "unrelated": "None of these",
}


@dataclass(frozen=True)
class ImageArrays:
    """The audit's pictures and saliency maps, by each image's position."""

    pictures: Array
    maps: Array


class ShownPicture(NamedTuple):
    position: int
    with_map: bool


@dataclass(frozen=True)
class Question:
    text: str
    choices: dict[str, str]  # the wording of each possible answer
    pictures: list[ShownPicture] = field(default_factory=list)
    box: Box | None = None  # to draw on the picture


def question_for(task: Task, study: Study) -> Question:
    """Those who annotate and verify are not told the class, which would lead them."""
    quoted = [f"“{part}”" for part in task.item]
    choices = {key: CHOICE_WORDING[key].format(*quoted) for key in CHOICES.get(task.operation, ())}
    all_images = study.image_set.images

    if task.operation == "relate":
        return Question(f"How do {quoted[0]} and {quoted[1]} relate?", choices)
    if task.operation == "expect":
        (class_name,) = task.item
        examples = [
            image
            for image in all_images
            if (image.true_class or image.predicted_class) == class_name
        ]
        text = f"What in an image should decide that it is “{class_name}”?"
        return Question(text, choices, _pictures_of(examples, with_map=False))
    if task.operation == "judge":
        class_name, mechanism = task.item
        examples = study.matrix.images_showing(parse_mechanism(mechanism), class_name)
        text = f"Is “{readable(mechanism)}” a valid reason to call an image “{class_name}”?"
        return Question(text, choices, _pictures_of(examples, with_map=True))

    subject = [image for image in all_images if image.key == task.item[0]]
    plain_picture = _pictures_of(subject, with_map=False)
    if task.operation == "annotate":
        text = "Draw a box on each outlined area, and name what is in it."
        return Question(text, choices, _pictures_of(subject, with_map=True) + plain_picture)
    _, concept, box = task.item
    left, top, width, height = map(float, box.split(","))
    text = f"Does the box show “{concept}”?"
    return Question(text, choices, plain_picture, (left, top, width, height))


def _pictures_of(images: list[StudyImage], *, with_map: bool) -> list[ShownPicture]:
    positions = [image.position for image in images if image.position is not None]
    return [ShownPicture(position, with_map) for position in positions[:_MAX_EXAMPLE_PICTURES]]


def as_png(image: Image.Image) -> Media:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return Media(file.getvalue(), "image/png")


@dataclass(frozen=True)
class MechanismTasks:
    """The stage's `TaskSource` for the annotation server."""

    queue: TaskQueue
    arrays: ImageArrays | None

    def offer(self, worker: str) -> dict[str, object] | None:
        lease, study = self.queue.next_task(worker)
        if not lease:
            return None
        operation = lease.task.operation
        question = question_for(lease.task, study)
        areas = []
        if self.arrays and operation == "annotate" and question.pictures:
            saliency_map = self.arrays.maps[question.pictures[0].position]
            areas = [box for _, box in salient_areas(saliency_map)]
        return {
            "task": lease.id,
            "operation": operation,
            "text": question.text,
            "choices": question.choices,
            "pictures": [
                f"{'map' if with_map else 'image'}/{position}.png"
                for position, with_map in question.pictures
            ],
            "box": question.box,
            "areas": areas,
            "confidence": CONFIDENCE,
            **_suggested_terms(study, operation),
        }

    def progress(self, worker: str) -> Progress:
        with transaction(self.queue.path) as store:
            study = self.queue.study(store)
            exported = {lease.task for lease in store.open_leases() if lease.worker == LABEL_STUDIO}
            remark = self.explain_standstill(store)
        return Progress(
            done=len(self.queue.tasks_done_by(worker)),
            waiting=sum(study.wanted.values()),
            exported=len(exported),
            remark=remark,
        )

    def explain_standstill(self, store: Store) -> str:
        """Why open tasks get no answer, if that is so, and what would mend it."""
        if self.queue.is_budget_spent(store):
            return (
                f"The budget of {format_money(self.queue.settings.budget)} is spent. Whoever runs "
                "this audit can now run it again, or raise “mechanisms.budget”."
            )
        if advice := self.queue.study(store).advice_if_stuck():
            return advice
        if n_stuck := self.queue.needs_somebody_new(store):
            return (
                f"Everybody who still has a link has answered {counted(n_stuck, 'open task')}, so "
                "somebody new is needed. Whoever runs this audit can add a person: faultline "
                "annotate CONFIG --worker NAME"
            )
        return ""

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        if not isinstance(task, int):  # it is another stage's
            return False
        self.queue.submit(worker, task, value, confidence)
        return True

    def content(self, kind: str, name: str) -> Media | None:
        match = re.fullmatch(r"([0-9]{1,9})\.png", name)
        if kind not in ("image", "map") or not match or not self.arrays:
            return None
        position = int(match[1])
        if position >= len(self.arrays.pictures):
            return None
        saliency_map = self.arrays.maps[position] if kind == "map" else None
        return as_png(render_image(self.arrays.pictures[position], saliency_map))


def _suggested_terms(study: Study, operation: str) -> dict[str, list[str]]:
    """From the same operation only, so that what the model uses does not shape expectations."""
    elements: Counter[str] = Counter()
    attributes: Counter[str] = Counter()
    for task, answers in study.answers.items():
        if task.operation != operation:
            continue
        for answer in answers:
            for mention in answer.mentions:
                elements[normalise_term(mention.element)] += 1
                attributes.update(map(normalise_term, mention.attributes))
    return {
        "elements": [term for term, _ in elements.most_common(_MAX_SUGGESTIONS)],
        "attributes": [term for term, _ in attributes.most_common(_MAX_SUGGESTIONS)],
    }
