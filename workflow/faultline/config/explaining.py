"""Messages for the keys and values that a section refuses."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import ValidationError

from faultline.config.section import Section
from faultline.errors import suggestion

# Pydantic puts these into an error's location, though they are no keys of the config.
_NOT_KEYS = ("ClassFile", "[key]", "[given]", "[chosen]")


def explain_errors(
    error: ValidationError, root: type[Section], page: str = "config/README.md"
) -> Iterator[str]:
    """Pydantic's errors in plain words. `root` is the section that was checked."""
    for problem in error.errors():
        place = [str(part) for part in problem["loc"]]
        # `classes` has two forms, and only the one that was meant is worth a message.
        if "ClassFile" in place and problem["type"] == "model_type":
            continue
        if problem["type"] == "list_type" and place[-1].startswith("function-"):
            continue
        place = [part for part in place if part not in _NOT_KEYS and "function-" not in part]
        key = ".".join(place)
        if problem["type"] == "extra_forbidden":
            yield f"{key}: unknown key. {suggestion(place[-1], _keys_at(root, place[:-1]))}"
        elif problem["type"] == "missing":
            yield f"{key}: missing. Add it; {page} says what it holds."
        elif problem["type"] == "value_error":
            yield f"{key or 'top level'}: {problem['msg'].removeprefix('Value error, ')}."
        elif problem["type"] == "model_type":
            yield f"{key}: should hold keys, or be {{}}, not {problem['input']!r:.60}."
        else:
            yield f"{key}: {problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.60}."


def section_in(annotation: Any) -> type[Section] | None:
    """The section that a key holds, alone or under names."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _keys_at(root: type[Section], place: Sequence[str]) -> list[str]:
    """The keys that are allowed in the section at this path."""
    section = root
    for key in place:
        if key in section.model_fields:
            section = section_in(section.model_fields[key].annotation) or section
    return [field.alias or key for key, field in section.model_fields.items()]
