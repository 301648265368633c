"""Tasks and answers. Their JSON is what users' stores hold, so fields may only be added."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from faultline.errors import FaultlineError
from faultline.stages.mechanisms.concepts import Concept, make_concept
from faultline.stages.mechanisms.config import CHOICES, Operation

CANNOT_TELL = "cannot tell"
MODEL_SOURCE = "model"  # of the vision-language model's answers
CONFIDENCE = {"sure": 1.0, "fairly sure": 0.7, "guessing": 0.3}

Word = Annotated[str, StringConstraints(max_length=200)]
Share = Annotated[float, Field(ge=0, le=1)]


class Task(NamedTuple):
    """A question for a worker. What the item holds depends on the operation.

    expect: (class,). What should decide this class?
    annotate: (image,). What lies in its salient areas?
    verify: (image, concept, box). Does the box show the concept?
    relate: (term, term). Is one a synonym, a kind or a part of the other?
    judge: (class, mechanism). Is the mechanism a valid reason for the class?
    """

    operation: Operation
    item: tuple[str, ...]


class Mention(BaseModel):
    """A concept as a worker typed it. The box is left, top, width and height, as shares."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    element: Annotated[Word, StringConstraints(pattern=r"\S")]
    attributes: tuple[Word, ...] = Field(default=(), max_length=20)
    box: tuple[Share, Share, Share, Share] | None = None

    def as_concept(self) -> Concept:
        return make_concept(self.element, self.attributes)


Value = str | tuple[Mention, ...]
_MENTIONS = TypeAdapter(Annotated[tuple[Mention, ...], Field(max_length=200)])


@dataclass(frozen=True)
class Answer:
    task: Task
    worker: str
    value: Value
    confidence: float = 1.0
    price: Decimal = Decimal(0)
    source: str = "page"  # or label_studio, seca, simulated, model
    time: str = ""
    # With no model, the true and predicted class come with the answer.
    labels: tuple[str, str] | None = None

    @property
    def mentions(self) -> tuple[Mention, ...]:
        """Empty for a vote, and for "cannot tell"."""
        return () if isinstance(self.value, str) else self.value


AnswersByTask = dict[Task, list[Answer]]


def latest_by_task(answers: list[Answer]) -> AnswersByTask:
    """Each worker's latest answer to each task."""
    latest: dict[Task, dict[str, Answer]] = {}
    for answer in answers:
        latest.setdefault(answer.task, {})[answer.worker] = answer
    return {task: list(by_worker.values()) for task, by_worker in latest.items()}


def validate_value(operation: str, value: object) -> Value:
    """An answer's value, from the JSON of a page, a file or the store."""
    if operation not in CHOICES and value != CANNOT_TELL:
        return _validate_mentions(value)
    allowed = (*CHOICES.get(operation, ()), CANNOT_TELL)
    if not isinstance(value, str) or value not in allowed:
        raise FaultlineError(f"the answer {value!r:.40} is none of {', '.join(allowed)}")
    return value


def _validate_mentions(value: object) -> tuple[Mention, ...]:
    try:
        mentions: tuple[Mention, ...] = _MENTIONS.validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(
            f"concept {key + 1}" if isinstance(key, int) else key for key in problem["loc"][:2]
        )
        is_blank = problem["type"] == "string_pattern_mismatch"
        cause = "must not be blank" if is_blank else problem["msg"]
        raise FaultlineError(f"{place or 'the answer'}: {cause}") from error
    if not mentions:
        raise FaultlineError(f"it names no concept. Name one, or answer {CANNOT_TELL!r}")
    return mentions
