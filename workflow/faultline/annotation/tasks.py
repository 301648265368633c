"""What the pages need from a stage that has tasks for people."""

from typing import Any, NamedTuple, Protocol

from faultline.errors import FaultlineError

LABEL_STUDIO = "label_studio"  # as the worker who holds the exported tasks
EXPORT_MINUTES = 14 * 24 * 60


class Expired(FaultlineError):
    """The task went to somebody else, so the page moves on."""


class Progress(NamedTuple):
    done: int  # by this worker
    waiting: int  # for anyone
    exported: int
    remark: str = ""  # why this worker gets none of those that wait


class Content(NamedTuple):
    data: bytes
    mimetype: str


class Tasks(Protocol):
    def offer(self, worker: str) -> dict[str, Any] | None:
        """The worker's next task, as page.js shows it. Its `task` comes back with the answer."""

    def progress(self, worker: str) -> Progress: ...

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        """Returns once the answer is on disk, or False at once for another stage's task."""

    def content(self, kind: str, name: str) -> Content | None:
        """A picture or sound that an offer names as `kind/name`."""
