"""A config's YAML, with each value spelled as in the file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from faultline import limits
from faultline.errors import FaultlineError

_ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u3000]"


class _TextLoader(yaml.SafeLoader):
    """Leaves `No` and `007` as text, for the schema to type, and refuses a repeated key."""

    def construct_document(self, node: yaml.Node) -> Any:
        # A few lines of aliases can stand for billions of values, so count before expanding them.
        level, count = [node], 0
        for _ in range(limits.CONFIG_DEPTH):
            inner = [one.value for one in level if isinstance(one, yaml.CollectionNode)]
            if (count := count + sum(map(len, inner))) > limits.CONFIG_VALUES:
                raise OverflowError
            entries = (entry for values in inner for entry in values)
            level = [one for e in entries for one in (e if isinstance(e, tuple) else [e])]
        if level:
            raise RecursionError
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
        bare = re.sub(r"([\"']).*?\1|#.*", "", line)
        if re.search(
            f"^[ -]*{_ODD_SPACE}|{_ODD_SPACE}:|(^[ -]*|[{{,] *)[\\w.]*:{_ODD_SPACE}", bare
        ):
            raise FaultlineError(
                f"{path}, line {number}: it has a no-break space, or another that YAML does not "
                "take for one. Type the line's spaces again."
            )


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        _refuse_odd_spaces(path, raw := path.read_bytes())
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
