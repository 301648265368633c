"""From a YAML file, or Snakemake's reading of one, to a checked config."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from faultline.config.references import reference_problems
from faultline.config.schema import Config
from faultline.config.section import Section
from faultline.errors import FaultlineError, suggestion


class _TextLoader(yaml.SafeLoader):
    """Leaves `No` and `007` as text, for the schema to type, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} is set twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _kind in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Check the config's path.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FaultlineError(
            f"{path}{line}: {error.problem}. Correct the YAML: indent with spaces, "
            "and quote values that start with a brace."
        ) from error
    except yaml.YAMLError as error:
        raise FaultlineError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(content, dict):
        raise FaultlineError(f"{path} holds no keys. `faultline init` writes a config.")
    return content


def respell(parsed: Any, text: Any) -> Any:
    """Give values that Snakemake parsed their spelling in the file, where they came from it."""
    if isinstance(parsed, Mapping) and isinstance(text, Mapping):
        keys = {_typed(key): key for key in text} | {key: key for key in text}
        return {keys.get(k, k): respell(v, text.get(keys.get(k))) for k, v in parsed.items()}
    if isinstance(parsed, list) and isinstance(text, list) and len(parsed) == len(text):
        return [respell(*pair) for pair in zip(parsed, text, strict=True)]
    scalar = not isinstance(parsed, str | list | Mapping | None)
    return text if scalar and isinstance(text, str) and _typed(text) == parsed else parsed


def _typed(text: Any) -> Any:
    try:
        value = yaml.safe_load(str(text))
    except (yaml.YAMLError, ValueError):
        return text
    return text if isinstance(value, list | dict) else value


def parse_config(raw: Mapping[str, Any], source: str = "config") -> Config:
    """The checked config, or an error that lists every problem."""
    try:
        config = Config.model_validate(raw)
        problems = list(reference_problems(config))
    except ValidationError as error:
        problems = list(dict.fromkeys(_explain(error)))
    if problems:
        raise FaultlineError("\n".join(f"{source}: {problem}" for problem in problems))
    return config


def salvage(raw: Mapping[str, Any]) -> tuple[Config | None, list[str]]:
    """What holds together once the faulty keys and audits are dropped, and the audits' problems.

    With it, `faultline check` can go on to the files that a faulty config names.
    """
    rest = copy.deepcopy(dict(raw))
    for _ in range(4):  # dropping a required key shows as a new fault, one level up
        try:
            config = Config.model_validate(rest)
        except ValidationError as error:
            for problem in error.errors():
                _drop(rest, problem["loc"][:-1] if problem["type"] == "missing" else problem["loc"])
            continue
        sound = {
            name: audit
            for name, audit in config.audits.items()
            if not any(reference_problems(config.model_copy(update={"audits": {name: audit}})))
        }
        # A name that was dropped here is not undefined in the user's file.
        whole = all(
            set(raw.get(key) or {}) == set(rest.get(key) or {}) for key in ("models", "datasets")
        )
        problems = [p for p in reference_problems(config) if whole and "is not defined" in p]
        return config.model_copy(update={"audits": sound}), problems
    return None, []


def _drop(holder: Any, place: Sequence[str | int]) -> None:
    if place and isinstance(holder, dict):
        if len(place) > 1 and isinstance(inner := holder.get(place[0]), dict) and place[1] in inner:
            _drop(inner, place[1:])
        else:
            holder.pop(place[0], None)


def _explain(error: ValidationError) -> Iterator[str]:
    for problem in error.errors():
        place = [str(part) for part in problem["loc"]]
        # `classes` has two forms, and only the one that was meant is worth a message.
        if "ClassFile" in place and problem["type"] == "model_type":
            continue
        if problem["type"] == "list_type" and place[-1].startswith("function-"):
            continue
        place = [p for p in place if p not in ("ClassFile", "[key]") and "function-" not in p]
        key = ".".join(place)
        if problem["type"] == "extra_forbidden":
            yield f"{key}: unknown key. {suggestion(place[-1], _keys_at(place[:-1]))}"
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
    return list(section.model_fields)
