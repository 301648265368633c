"""A config's YAML, with each value spelled as in the file."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from faultline import limits
from faultline.errors import FaultlineError

_ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u3000]"
# At the start of a line, before a colon, or after a key's colon.
_ODD_SPACE_IN_SYNTAX = re.compile(
    f"^[ -]*{_ODD_SPACE}|{_ODD_SPACE}:|(^[ -]*|[{{,] *)[\\w.]*:{_ODD_SPACE}"
)
_QUOTE_OR_COMMENT = re.compile(r"([\"']).*?\1|#.*")


def _check_size(root: yaml.Node) -> None:
    """A few lines of aliases can stand for billions of values, so count before expanding them."""
    level = [root]
    n_values = 0
    for _ in range(limits.CONFIG_DEPTH):
        collections = [node for node in level if isinstance(node, yaml.CollectionNode)]
        n_values += sum(len(node.value) for node in collections)
        if n_values > limits.CONFIG_VALUES:
            raise OverflowError
        level = []
        for node in collections:
            is_mapping = isinstance(node, yaml.MappingNode)
            level.extend(chain.from_iterable(node.value) if is_mapping else node.value)
    if level:
        raise RecursionError


class _TextLoader(yaml.SafeLoader):
    """Leaves `No` and `007` as text, for the schema to type, and refuses a repeated key."""

    def construct_document(self, node: yaml.Node) -> object:
        _check_size(node)
        return super().construct_document(node)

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


def _refuse_odd_spaces(path: Path, raw: bytes) -> None:
    """Text copied from a web page has them, and YAML takes them for letters."""
    for number, line in enumerate(raw.decode(errors="replace").split("\n"), start=1):
        if _ODD_SPACE_IN_SYNTAX.search(_QUOTE_OR_COMMENT.sub("", line)):
            raise FaultlineError(
                f"{path}, line {number}: it has a no-break space, or another that YAML does not "
                "take for one. Type the line's spaces again."
            )


def read_yaml(path: Path, if_empty: str = "`faultline init` writes a config.") -> dict[str, Any]:
    """Read a config file, leaving its numbers, booleans and dates as text."""
    try:
        raw = path.read_bytes()
        _refuse_odd_spaces(path, raw)
        content = yaml.load(raw, _TextLoader)
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Check the config's path.") from error
    except (OverflowError, RecursionError) as error:
        raise FaultlineError(
            f"{path}: with its aliases written out, it has over {limits.CONFIG_VALUES:,} values or "
            f"{limits.CONFIG_DEPTH} levels. Shorten it."
        ) from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FaultlineError(
            f"{path}{line}: {error.problem}. Correct the YAML: indent with spaces, "
            "and quote values that start with a brace."
        ) from error
    except yaml.YAMLError as error:
        raise FaultlineError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(content, dict):
        raise FaultlineError(f"{path} holds no keys. {if_empty}")
    return content


def read_versioned_yaml(path: Path, newest_version: int, if_empty: str) -> dict[str, Any]:
    """Refuses a later format, whose keys the schema would only call unknown."""
    raw = read_yaml(path, if_empty)
    if str(raw.get("version")).isdecimal() and int(raw["version"]) > newest_version:
        raise FaultlineError(f"{path} is from a newer Faultline. Upgrade to read it.")
    return raw


def read_config(path: Path, overrides: Iterable[str]) -> dict[str, Any]:
    """`overrides` are the values of `--config`, which set keys of the top level."""
    raw = read_yaml(path)
    for override in overrides:
        key, is_pair, value = override.partition("=")
        if not is_pair:
            raise FaultlineError(
                f"--config {override}: write it as KEY=VALUE, such as data=FOLDER."
            )
        raw[key] = value
    return raw


def respell(parsed: Any, spelled: object) -> Any:
    """Give values that Snakemake parsed their spelling in the file, where they came from it.

    `spelled` is the same part of the config, as `read_yaml` returns it.
    """
    if isinstance(parsed, Mapping) and isinstance(spelled, Mapping):
        spellings = {_parse_scalar(key): key for key in spelled} | {key: key for key in spelled}
        return {
            spellings.get(key, key): respell(value, spelled.get(spellings.get(key)))
            for key, value in parsed.items()
        }
    if isinstance(parsed, list) and isinstance(spelled, list) and len(parsed) == len(spelled):
        return [respell(*pair) for pair in zip(parsed, spelled, strict=True)]
    was_converted = not isinstance(parsed, str | list | Mapping | None)
    if was_converted and isinstance(spelled, str) and _parse_scalar(spelled) == parsed:
        return spelled
    return parsed


def _parse_scalar(text: object) -> object:
    """The value that plain YAML makes of the text, such as False of `No`."""
    try:
        value = yaml.safe_load(str(text))
    except (yaml.YAMLError, ValueError):
        return text
    return text if isinstance(value, list | dict) else value
