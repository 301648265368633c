"""The files that go to Label Studio, and the export that comes back."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote_from_bytes

from faultline.annotation.tasks import LABEL_STUDIO, Media
from faultline.errors import FaultlineError

_FILE_BYTES = 100 * 10**6  # the most in a file of tasks. Label Studio takes 250 MB at a time


def data_url(media: Media) -> str:
    if media.mimetype == "audio/wav":
        # Label Studio's player adds a query to each URL. That would spoil base64, but here it is
        # only a few unread bytes after the end of a WAV file.
        return f"data:{media.mimetype},{quote_from_bytes(media.data, safe='')}"
    return f"data:{media.mimetype};base64,{base64.b64encode(media.data).decode()}"


def write_project(
    folder: Path, name: str, tags: list[str], tasks: Iterable[Mapping[str, object]]
) -> None:
    """Write a labelling config, and its tasks to `name.json`, then `name-2.json` and so on."""
    lines = ["<View>", *(f"  {tag}" for tag in tags), "</View>"]
    (folder / f"{name}.xml").write_text("\n".join(lines) + "\n", "utf-8")
    for number, encoded_tasks in enumerate(_split_into_files(tasks), start=1):
        stem = name if number == 1 else f"{name}-{number}"
        (folder / f"{stem}.json").write_text(f"[{','.join(encoded_tasks)}]")


def _split_into_files(tasks: Iterable[Mapping[str, object]]) -> Iterator[list[str]]:
    """Each file's tasks, as JSON. There is always at least one file."""
    encoded_tasks: list[str] = []
    n_bytes = 0
    for data in tasks:
        encoded = json.dumps({"data": data})
        if encoded_tasks and n_bytes + len(encoded) + len("[]") > _FILE_BYTES:
            yield encoded_tasks
            encoded_tasks = []
            n_bytes = 0
        encoded_tasks.append(encoded)
        n_bytes += len(encoded) + len(",")
    yield encoded_tasks


class Submission(NamedTuple):
    """One person's annotation of one task, as JSON that has not been validated yet."""

    place: str  # in the export, for messages
    data: Any  # the task's
    annotation: dict[str, Any]

    @property
    def operation(self) -> object:
        return _get(self.data, "operation")

    @property
    def worker(self) -> str:
        user = self.annotation.get("completed_by")
        user_id = user.get("id") if isinstance(user, dict) else user
        return f"{LABEL_STUDIO} {user_id}"

    @property
    def results(self) -> Any:
        """Without the relations, which anyone can draw between boxes and nobody asked for."""
        results = self.annotation.get("result")
        if not isinstance(results, list):
            return results
        return [result for result in results if _get(result, "type") != "relation"]

    @property
    def is_empty(self) -> bool:
        """Whether it holds no answer. A confidence alone is not one."""
        if not isinstance(self.results, list):
            return False
        return all(_get(result, "from_name") == "confidence" for result in self.results)


def parse_export(path: Path, content: object) -> list[Submission]:
    """The annotations in an export's JSON, except those of skipped tasks."""
    tasks = content.get("tasks") if isinstance(content, dict) else content
    if not isinstance(tasks, list):
        raise _not_an_export(f"{path}, task 1")
    submissions = []
    for task_number, task in enumerate(tasks, start=1):
        place = f"{path}, task {task_number}"
        annotations = _get(task, "annotations")
        if not isinstance(annotations, list):
            raise _not_an_export(place)
        for number, annotation in enumerate(annotations, start=1):
            if not isinstance(annotation, dict):
                raise _not_an_export(place)
            if not annotation.get("was_cancelled"):
                submission = Submission(
                    f"{place}, annotation {number}", task.get("data"), annotation
                )
                submissions.append(submission)
    return submissions


def _not_an_export(place: str) -> FaultlineError:
    return FaultlineError(
        f"{place}: it has no `annotations`. Export from Label Studio as JSON, not JSON-MIN, or "
        "give SECA's answers one to a line."
    )


def _get(value: object, key: str) -> object:
    """A member of what should be a JSON object, or None."""
    return value.get(key) if isinstance(value, dict) else None
