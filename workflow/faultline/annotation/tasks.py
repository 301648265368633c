"""What a stage with tasks for people gives the pages, and how an import of answers ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pydantic import ValidationError

from faultline.errors import FaultlineError

LABEL_STUDIO = "label_studio"  # the name of the worker who holds the exported tasks
EXPORT_MINUTES = 14 * 24 * 60  # how long it holds them
_MAX_FAULTS_SHOWN = 10


class Expired(FaultlineError):
    """The task went to somebody else, so the page moves on."""


class Progress(NamedTuple):
    done: int  # by this worker
    waiting: int  # for anyone
    exported: int
    remark: str = ""  # why this worker gets none of the waiting tasks


class Media(NamedTuple):
    """A picture or a sound, encoded for a browser."""

    data: bytes
    mimetype: str


class TaskSource(Protocol):
    def offer(self, worker: str) -> Mapping[str, object] | None:
        """The worker's next task, as page.js shows it. Its `task` comes back with the answer."""

    def progress(self, worker: str) -> Progress: ...

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        """Return once the answer is on disk, or return False at once for another stage's task."""

    def content(self, kind: str, name: str) -> Media | None:
        """A picture or sound that an offer names as `kind/name`."""


@dataclass
class ImportReceipt:
    """What became of a file's answers. The lists name places in the file."""

    new: int = 0
    unpaid: int = 0  # new answers that were not asked for
    outdated: list[str] = field(default_factory=list)  # answers that have been corrected since
    conflicts: list[str] = field(default_factory=list)  # with somebody else's answer, which stands
    replaced: list[str] = field(default_factory=list)  # new answers that correct an earlier one


def describe_fault(place: str, error: FaultlineError | ValidationError) -> str:
    """One sentence on what is wrong with the answer at this place in a file."""
    if isinstance(error, FaultlineError):
        return f"{place}: {error}."
    problem = error.errors()[0]
    if key := ".".join(map(str, problem["loc"])):
        return f"{place}: {key}: {problem['msg']}."
    return f"{place}: {problem['msg']}."


def refuse_faulty_import(faults: list[str]) -> None:
    """A file is imported whole or not at all."""
    if not faults:
        return
    message = "\n".join(faults[:_MAX_FAULTS_SHOWN])
    if len(faults) > _MAX_FAULTS_SHOWN:
        message += f" {len(faults) - _MAX_FAULTS_SHOWN:,} more are faulty."
    raise FaultlineError(f"{message} Nothing was imported. Correct or remove these.")
