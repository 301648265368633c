"""The files that go to Label Studio, and the export that comes back."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote_from_bytes

from faultline.annotation.tasks import LABEL_STUDIO, Content
from faultline.errors import FaultlineError

_FILE_BYTES = 100 * 10**6  # Label Studio takes 250 MB at a time


def data_address(content: Content) -> str:
    if content.mimetype == "audio/wav":
        # Label Studio's player adds a query to each address. That would spoil base64, but is only
        # a few idle bytes after the end of a WAV file.
        return f"data:{content.mimetype},{quote_from_bytes(content.data, safe='')}"
    return f"data:{content.mimetype};base64,{base64.b64encode(content.data).decode()}"


def write_project(
    folder: Path, name: str, tags: list[str], tasks: Iterable[dict[str, Any]]
) -> None:
    """A labelling config, and its tasks in `name.json`, then `name-2.json` and so on."""
    config = "<View>\n" + "".join(f"  {tag}\n" for tag in tags) + "</View>\n"
    (folder / f"{name}.xml").write_text(config, "utf-8")
    texts, size, number = list[str](), 0, 1

    def flush() -> None:
        (folder / f"{name}{f'-{number}' * (number > 1)}.json").write_text(f"[{','.join(texts)}]")

    for data in tasks:
        text = json.dumps({"data": data})
        if texts and size + len(text) + 2 > _FILE_BYTES:
            flush()
            texts, size, number = [], 0, number + 1
        texts.append(text)
        size += len(text) + 1
    flush()


class Submission(NamedTuple):
    place: str
    data: Any  # the task's
    annotation: dict[str, Any]  # as it came

    @property
    def operation(self) -> object:
        return self.data.get("operation") if isinstance(self.data, dict) else None

    @property
    def worker(self) -> str:
        by = self.annotation.get("completed_by")
        return f"{LABEL_STUDIO} {by.get('id') if isinstance(by, dict) else by}"

    @property
    def results(self) -> Any:
        """Without the relations, which anyone can draw between boxes and nobody asked for."""
        own = self.annotation.get("result")
        if not isinstance(own, list):
            return own
        return [one for one in own if not (isinstance(one, dict) and one.get("type") == "relation")]

    @property
    def is_empty(self) -> bool:
        """How sure somebody is of nothing is no answer."""
        return isinstance(self.results, list) and all(
            isinstance(one, dict) and one.get("from_name") == "confidence" for one in self.results
        )


def submissions(path: Path, content: Any) -> list[Submission]:
    """All that were not skipped."""
    tasks, found = content.get("tasks") if isinstance(content, dict) else content, []
    for number, task in enumerate(tasks if isinstance(tasks, list) else [None], start=1):
        task = task if isinstance(task, dict) else {}
        own = task.get("annotations")
        if not isinstance(own, list) or not all(isinstance(one, dict) for one in own):
            raise FaultlineError(
                f"{path}, task {number}: it has no `annotations`. Export from Label Studio as "
                "JSON, not JSON-MIN, or give SECA's answers one to a line."
            )
        found += [
            Submission(f"{path}, task {number}, annotation {count}", task.get("data"), one)
            for count, one in enumerate(own, start=1)
            if not one.get("was_cancelled")
        ]
    return found
