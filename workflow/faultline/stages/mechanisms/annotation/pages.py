"""The tasks on mechanisms, as the annotation pages show them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from faultline.annotation.tasks import LABEL_STUDIO, Media, Progress
from faultline.data.images import render_image
from faultline.stages.mechanisms.annotation.desk import Desk
from faultline.stages.mechanisms.annotation.questions import Gallery, question
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.answers import CONFIDENCE, Task
from faultline.stages.mechanisms.concepts import term
from faultline.stages.mechanisms.pictures import encoded, hot_areas
from faultline.stages.mechanisms.study import Study

_SUGGESTED = 300


def _suggestions(study: Study, task: Task) -> dict[str, list[str]]:
    """From the same operation only, so that what the model uses does not shape expectations."""
    answers = (a for t, own in study.answered.items() if t.operation == task.operation for a in own)
    mentions = [m for answer in answers if not isinstance(answer.value, str) for m in answer.value]
    words = {
        "elements": Counter(term(m.element) for m in mentions),
        "attributes": Counter(term(one) for m in mentions for one in m.attributes),
    }
    return {key: [word for word, _ in own.most_common(_SUGGESTED)] for key, own in words.items()}


@dataclass(frozen=True)
class MechanismTasks:
    desk: Desk
    gallery: Gallery | None

    def offer(self, worker: str) -> dict[str, Any] | None:
        lease, study = self.desk.next_task(worker)
        if not lease:
            return None
        asked, areas = question(lease.task, study), []
        if self.gallery and lease.task.operation == "annotate" and asked.pictures:
            areas = [box for _, box in hot_areas(self.gallery.maps[asked.pictures[0][0]])]
        return {
            "task": lease.id,
            "operation": lease.task.operation,
            "text": asked.text,
            "choices": asked.choices,
            "pictures": [f"{'map' if own else 'image'}/{i}.png" for i, own in asked.pictures],
            "box": asked.box,
            "areas": areas,
            "confidence": CONFIDENCE,
            **_suggestions(study, lease.task),
        }

    def progress(self, worker: str) -> Progress:
        with transaction(self.desk.path) as store:
            study, held = self.desk.study(store), store.open_leases()
        done, exported = self.desk.done(worker), {o.task for o in held if o.worker == LABEL_STUDIO}
        return Progress(len(done), sum(study.wanted.values()), len(exported), study.lacks_people())

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        if isinstance(task, int):
            self.desk.submit(worker, task, value, confidence)
        return isinstance(task, int)

    def content(self, kind: str, name: str) -> Media | None:
        found, gallery = (
            re.fullmatch(r"(image|map)/([0-9]{1,9})\.png", f"{kind}/{name}"),
            self.gallery,
        )
        if not found or not gallery or (position := int(found[2])) >= len(gallery.pictures):
            return None
        heat = gallery.maps[position] if kind == "map" else None
        return Media(encoded(render_image(gallery.pictures[position], heat)), "image/png")
