"""The samples to label as Label Studio projects, one for each kind of sample, and their labels."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from faultline.annotation.label_studio import Submission, data_url, write_project
from faultline.annotation.tasks import EXPORT_MINUTES, LABEL_STUDIO, Media
from faultline.data.identity import format_key
from faultline.data.kinds import IMAGES, ROWS, SOUNDS, TEXTS, AnyKind
from faultline.errors import FaultlineError
from faultline.stages.labelling.entry.batch import UNSURE, Batch, show_sample
from faultline.stages.labelling.entry.intake import ImportedLabel, collect_labels
from faultline.stages.labelling.store import Answer, open_store

OPERATION = "label"
_TAGS: dict[AnyKind, str] = {IMAGES: "Image", SOUNDS: "Audio", TEXTS: "Text", ROWS: "Table"}
_MAX_BUTTONS = 12


def _escape_choice(name: str) -> str:
    """In a choice, Label Studio takes `$50k` for a variable, and shows nothing for it."""
    return name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _tags(kind: AnyKind, n_classes: int) -> list[str]:
    """They hold no user's text. That comes in through each task's data."""
    layout = "select" if n_classes > _MAX_BUTTONS else "vertical"
    return [
        f'<{_TAGS[kind]} name="sample" value="$sample"/>',
        '<Header value="Which class is this?" size="5"/>',
        '<Choices name="label" toName="sample" value="$classes" choice="single" required="true" '
        f'layout="{layout}"/>',
    ]


def write_tasks(folder: Path, batch: Batch) -> int:
    """Those that nobody has or is working on, which the pages then leave to Label Studio."""
    task = batch.request.task
    classes = batch.request.classes
    with open_store(batch.store) as store:
        held = {key for key, worker in store.holders(task).items() if worker != LABEL_STUDIO}
        taken = held | store.labels(task).keys()
    free = [sample for key, sample in batch.wanted.items() if key not in taken]
    choices = [{"value": _escape_choice(name)} for name in dict.fromkeys([*classes, UNSURE])]
    projects: dict[AnyKind, list[dict[str, object]]] = {}
    for sample in free:
        shown = show_sample(batch, sample)
        projects.setdefault(shown.kind, []).append(
            {
                "operation": OPERATION,
                "dataset": sample.dataset,
                "key": format_key(sample.key),
                "sample": _as_json(shown.content),
                "classes": choices,
            }
        )
    for kind, tasks in projects.items():
        write_project(folder, f"{OPERATION}-{kind.noun}", _tags(kind, len(classes)), tasks)
    with open_store(batch.store) as store:
        for sample in free:
            store.hold(sample.key, task, LABEL_STUDIO, EXPORT_MINUTES)
    return len(free)


def _as_json(content: Media | str | list[tuple[str, str]]) -> str | dict[str, str]:
    if isinstance(content, Media):
        return data_url(content)
    return content if isinstance(content, str) else dict(content)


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


def read_label_studio(submissions: Iterable[Submission], batch: Batch) -> list[ImportedLabel]:
    samples = {format_key(key): (name, key) for name, keys in batch.keys.items() for key in keys}
    classes = {_escape_choice(name): name for name in batch.request.classes}

    def parse(place: str, submission: Submission) -> ImportedLabel:
        fields = submission.annotation | {"data": submission.data, "result": submission.results}
        annotation = _Annotation.model_validate(fields)
        if annotation.data.key not in samples:
            raise FaultlineError(
                f"no candidate of this audit has the sample {annotation.data.key!r:.40} any more. "
                "If it is another audit's, use --audit"
            )
        dataset, key = samples[annotation.data.key]
        (choice,) = annotation.result[0].value.choices
        label = batch.label(dataset, classes.get(choice, choice))
        answer = Answer(label, submission.worker, annotation.updated_at or "")
        return ImportedLabel(place, key, answer)

    answered = (submission for submission in submissions if not submission.is_empty)
    return collect_labels(((submission.place, submission) for submission in answered), parse)
