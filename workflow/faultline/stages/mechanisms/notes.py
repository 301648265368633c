"""The expected concepts in a file of notes that the report exported."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from faultline.errors import FaultlineError


class _Class(BaseModel):
    name: str
    expected: list[str]


class _Notes(BaseModel):
    format: Literal["faultline-notes"]
    version: Literal[1]
    classes: list[_Class]


def read_expected(path: Path, classes: list[str] | None) -> dict[str, list[str]]:
    try:
        notes = _Notes.model_validate_json(path.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise FaultlineError(f"{path} cannot be read ({error}). Correct `knowledge`.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise FaultlineError(
            f"{path}: {place}: {first['msg']}. Export it again from the report's Knowledge view."
        ) from error
    expected = {entry.name: entry.expected for entry in notes.classes if entry.expected}
    for name in (name for name in expected if classes and name not in classes):
        raise FaultlineError(
            f"{path}: {name!r} is not one of the model's classes. Remove it from that file, or "
            "export the notes of this audit's report."
        )
    return expected
