"""From a config's keys and values to a checked config, or to messages that name each fault."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import ValidationError

from faultline.config.section import Section
from faultline.errors import FaultlineError, suggestion
from faultline.runner.config.completion import complete
from faultline.runner.config.references import reference_problems, undefined_names
from faultline.stages.config import Config

STUDIES_KEY = "experiments"  # which a checkout's Snakefile reads


def _without_studies(raw: Mapping[str, Any]) -> dict[str, Any]:
    keys = {key: value for key, value in raw.items() if key != STUDIES_KEY}
    if isinstance(quick_keys := keys.get("if_quick"), Mapping) and STUDIES_KEY in quick_keys:
        keys["if_quick"] = _without_studies(quick_keys) or {"quick": True}
    return keys


def parse_config(raw: Mapping[str, Any], source: str = "config") -> Config:
    """The checked config, or an error that lists every problem."""
    try:
        config = Config.model_validate(_without_studies(raw))
        problems = list(complete(config)) or list(reference_problems(config))
        if not config.audits and STUDIES_KEY not in raw:
            problems.insert(0, "audits: missing. Add it; config/README.md says what it holds.")
    except ValidationError as error:
        problems = list(dict.fromkeys(explained(error)))
    if problems:
        raise FaultlineError("\n".join(f"{source}: {problem}" for problem in problems))
    return config


def salvage(raw: Mapping[str, Any]) -> tuple[Config | None, list[str]]:
    """What holds together once the faulty keys and audits are dropped, and the audits' problems.

    With it, `faultline check` can go on to the files that a faulty config names.
    """
    rest = copy.deepcopy(_without_studies(raw))
    for _ in range(4):  # dropping a required key shows as a new fault, one level up
        try:
            config = Config.model_validate(rest)
        except ValidationError as error:
            for problem in error.errors():
                _drop(rest, problem["loc"][:-1] if problem["type"] == "missing" else problem["loc"])
            continue
        list(complete(config))
        unknown = {name for name, model in config.models.items() if not model.classes}
        sound = {
            name: audit
            for name, audit in config.audits.items()
            if not unknown.intersection(audit.models)
            and not any(reference_problems(config.model_copy(update={"audits": {name: audit}})))
        }
        # A name that was dropped here is not undefined in the user's file.
        whole = all(
            set(raw.get(key) or {}) == set(rest.get(key) or {}) for key in ("models", "datasets")
        )
        problems = list(undefined_names(config)) if whole else []
        return config.model_copy(update={"audits": sound}), problems
    return None, []


def _drop(holder: Any, place: Sequence[str | int]) -> None:
    if place and isinstance(holder, dict):
        if len(place) > 1 and isinstance(inner := holder.get(place[0]), dict) and place[1] in inner:
            _drop(inner, place[1:])
        else:
            holder.pop(place[0], None)


def explained(error: ValidationError, within: Sequence[str] = ()) -> Iterator[str]:
    """`within` are the keys above the section that was checked."""
    for problem in error.errors():
        place = [str(part) for part in problem["loc"]]
        # `classes` has two forms, and only the one that was meant is worth a message.
        if "ClassFile" in place and problem["type"] == "model_type":
            continue
        if problem["type"] == "list_type" and place[-1].startswith("function-"):
            continue
        place = [
            p
            for p in place
            if p not in ("ClassFile", "[key]", "[given]", "[chosen]") and "function-" not in p
        ]
        key = ".".join(place)
        if problem["type"] == "extra_forbidden":
            yield f"{key}: unknown key. {suggestion(place[-1], _keys_at([*within, *place[:-1]]))}"
        elif problem["type"] == "missing":
            yield f"{key}: missing. Add it; config/README.md says what it holds."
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


def _keys_at(place: Sequence[str]) -> list[str]:
    section: type[Section] = Config
    for key in place:
        if key in section.model_fields:
            section = section_in(section.model_fields[key].annotation) or section
    return [field.alias or key for key, field in section.model_fields.items()]
