"""A task in words, and the pictures that go with it."""

from dataclasses import dataclass, field

import numpy as np

from faultline.arrays import Array
from faultline.stages.mechanisms.answers import Task
from faultline.stages.mechanisms.concepts import parse_mechanism, readable
from faultline.stages.mechanisms.config import CHOICES
from faultline.stages.mechanisms.pictures import Box
from faultline.stages.mechanisms.study import Study

_SHOWN = 6
WORDING = {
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
class Gallery:
    """The audit's pictures and maps, by position."""

    pictures: Array
    maps: Array


@dataclass(frozen=True)
class Question:
    text: str
    choices: dict[str, str]
    pictures: list[tuple[int, bool]] = field(default_factory=list)  # position, and if with its map
    box: Box | None = None


def question(task: Task, study: Study) -> Question:
    """Those who annotate and verify are not told the class, which would lead them."""
    first, quoted = task.item[0], [f"“{part}”" for part in task.item]
    choices = {key: WORDING[key].format(*quoted) for key in CHOICES.get(task.operation, ())}
    pictured = {c.key: c.position for c in study.book.cases if c.position is not None}
    own = [pictured[first]] if first in pictured else []
    if task.operation == "annotate":
        text = "Draw a box on each outlined area, and name what is in it."
        return Question(text, choices, [(i, with_map) for i in own for with_map in (True, False)])
    if task.operation == "verify":
        left, top, width, height = map(float, task.item[2].split(","))
        text = f"Does the box show {quoted[1]}?"
        return Question(text, choices, [(i, False) for i in own], (left, top, width, height))
    if task.operation == "relate":
        return Question(f"How do {quoted[0]} and {quoted[1]} relate?", choices)
    if task.operation == "expect":
        cases = [case for case in study.book.cases if (case.truth or case.predicted) == first]
        text = f"What in an image should decide that it is {quoted[0]}?"
    else:
        showing = np.flatnonzero(study.evidence.present([parse_mechanism(task.item[1])])[:, 0])
        cases = [c for i in showing if (c := study.evidence.cases[i]).predicted == first]
        text = f"Is “{readable(task.item[1])}” a valid reason to call an image {quoted[0]}?"
    positions = [pictured[case.key] for case in cases if case.key in pictured][:_SHOWN]
    return Question(text, choices, [(i, task.operation == "judge") for i in positions])
