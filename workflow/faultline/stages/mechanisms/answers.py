"""Tasks and answers. Their JSON is what users' stores hold, so fields may only be added."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from faultline.errors import FaultlineError
from faultline.stages.mechanisms.config import CHOICES, Operation

CANNOT_TELL = "cannot tell"
CONFIDENCE = {"sure": 1.0, "fairly sure": 0.7, "guessing": 0.3}

Word = Annotated[str, StringConstraints(max_length=200)]
Share = Annotated[float, Field(ge=0, le=1)]


class Task(NamedTuple):
    """The item is, for expect: (class); annotate: (image); verify: (image, concept, box);
    relate: (term, term); judge: (class, mechanism)."""

    operation: Operation
    item: tuple[str, ...]


class Mention(BaseModel):
    """A concept as a worker typed it. The box is left, top, width and height, as shares."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    element: Annotated[Word, StringConstraints(pattern=r"\S")]
    attributes: tuple[Word, ...] = Field(default=(), max_length=20)
    box: tuple[Share, Share, Share, Share] | None = None


Value = str | tuple[Mention, ...]
_MENTIONS = TypeAdapter(Annotated[tuple[Mention, ...], Field(max_length=200)])


@dataclass(frozen=True)
class Answer:
    task: Task
    worker: str
    value: Value
    confidence: float = 1.0
    price: Decimal = Decimal(0)
    source: str = "page"  # or label_studio, seca, simulated
    time: str = ""
    # With no model, the true and predicted class come with the answer.
    labels: tuple[str, str] | None = None


def checked_value(operation: str, value: Any) -> Value:
    if operation in CHOICES or value == CANNOT_TELL:
        allowed = (*CHOICES.get(operation, ()), CANNOT_TELL)
        if not isinstance(value, str) or value not in allowed:
            raise FaultlineError(f"the answer {value!r:.40} is none of {', '.join(allowed)}")
        return value
    try:
        mentions: tuple[Mention, ...] = _MENTIONS.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"concept {p + 1}" if isinstance(p, int) else p for p in first["loc"][:2])
        cause = "must not be blank" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise FaultlineError(f"{place or 'the answer'}: {cause}") from error
    if not mentions:
        raise FaultlineError(f"it names no concept. Name one, or answer {CANNOT_TELL!r}")
    return mentions


def by_task(answers: list[Answer]) -> dict[Task, list[Answer]]:
    """Each worker's latest answer to each task."""
    latest: dict[Task, dict[str, Answer]] = {}
    for answer in answers:
        latest.setdefault(answer.task, {})[answer.worker] = answer
    return {task: list(own.values()) for task, own in latest.items()}
