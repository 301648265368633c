"""The samples to label as Label Studio projects, one for each kind of sample, and their labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from faultline.annotation.label_studio import Submission, data_url, write_project
from faultline.annotation.tasks import EXPORT_MINUTES, LABEL_STUDIO, Media
from faultline.data.identity import format_key
from faultline.errors import FaultlineError
from faultline.stages.labelling.entry.batch import UNSURE, Batch
from faultline.stages.labelling.entry.intake import Label, collect
from faultline.stages.labelling.entry.showing import shown
from faultline.stages.labelling.store import Given, opened

OPERATION = "label"
_TAGS = {"image": "Image", "sound": "Audio", "text": "Text", "row": "Table"}
_MOST_BUTTONS = 12


def _offered(name: str) -> str:
    """In a choice, Label Studio takes `$50k` for a variable, and shows nothing for it."""
    return name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _tags(kind: str, classes: int) -> list[str]:
    """They hold no user's text. That comes in through each task's data."""
    layout = "select" if classes > _MOST_BUTTONS else "vertical"
    return [
        f'<{_TAGS[kind]} name="sample" value="$sample"/>',
        '<Header value="Which class is this?" size="5"/>',
        '<Choices name="label" toName="sample" value="$classes" choice="single" required="true" '
        f'layout="{layout}"/>',
    ]


def write_tasks(folder: Path, batch: Batch) -> int:
    """Those that nobody has or is working on, which the pages then leave to Label Studio."""
    task, classes = batch.request.task, batch.request.classes
    with opened(batch.store) as store:
        people = {key for key, worker in store.holders(task).items() if worker != LABEL_STUDIO}
        taken = people | store.labels(task).keys()
    wanted = [one for key, one in batch.wanted.items() if key not in taken]
    choices = [{"value": _offered(name)} for name in dict.fromkeys([*classes, UNSURE])]
    projects: dict[str, list[dict[str, Any]]] = {}
    for one in wanted:
        sample = shown(batch, one)
        part = getattr(sample, sample.kind)
        part = data_url(part) if isinstance(part, Media) else part
        projects.setdefault(sample.kind, []).append(
            {
                "operation": OPERATION,
                "dataset": one.dataset,
                "key": format_key(one.key),
                "sample": dict(part) if isinstance(part, list) else part,
                "classes": choices,
            }
        )
    for kind, tasks in projects.items():
        write_project(folder, f"{OPERATION}-{kind}", _tags(kind, len(classes)), tasks)
    with opened(batch.store) as store:
        for one in wanted:
            store.hold(one.key, task, LABEL_STUDIO, EXPORT_MINUTES)
    return len(wanted)


class _Value(BaseModel, coerce_numbers_to_str=True):
    choices: list[str] = Field(min_length=1, max_length=1)


class _Result(BaseModel):
    value: _Value


class _Data(BaseModel):
    key: str


class _Annotation(BaseModel):
    data: _Data
    result: list[_Result] = Field(max_length=1)
    updated_at: str | None = None


def read_label_studio(given: Iterable[Submission], batch: Batch) -> list[Label]:
    known = {format_key(key): (name, key) for name, own in batch.keys.items() for key in own}
    classes = {_offered(name): name for name in batch.request.classes}

    def parse(place: str, part: Submission) -> Label:
        own = {"data": part.data, "result": part.results}
        one = _Annotation.model_validate(part.annotation | own)
        if one.data.key not in known:
            raise FaultlineError(
                f"no candidate of this audit has the sample {one.data.key!r:.40} any more. If it "
                "is another audit's, use --audit"
            )
        dataset, key = known[one.data.key]
        (choice,) = one.result[0].value.choices
        label = batch.label(dataset, classes.get(choice, choice))
        return Label(place, key, Given(label, part.worker, one.updated_at or ""))

    return collect(((one.place, one) for one in given if not one.is_empty), parse)
