"""The files that come with the original model, which the repaired one needs beside it too."""

import json
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import JsonValue

from faultline.models.shipped import shipped_files
from faultline.models.spec import ModelSpec
from faultline.models.text_input import TextInput

_CONFIG, _TOKENIZER = "config.json", "tokenizer.json"
# A config.json with none of these is some other program's, and may hold anything.
_MODEL_KEYS = {"model_type", "architectures", "id2label", "label_names", "pretrained_cfg", "mean"}


def companions_of(spec: ModelSpec, shipped: dict[str, Path]) -> dict[str, bytes]:
    """Each one's content, by its name. The tokenizer is the one that was audited."""
    contents = {}
    for name, file in shipped.items():
        content = file.read_bytes()
        if name == _TOKENIZER:
            contents[name] = content
            continue
        try:
            settings = json.loads(content)
        except ValueError:  # no library could have read it
            continue
        if name != _CONFIG or (isinstance(settings, dict) and _MODEL_KEYS & settings.keys()):
            cleared = _without_paths(settings)
            contents[name] = content if cleared == settings else _as_json(cleared)
    if isinstance(spec.input, TextInput):
        contents[_TOKENIZER] = Path(spec.input.tokenizer).read_bytes()
    return contents


def remove_companions(model: Path) -> None:
    """Those of an earlier repair, which may have been of another model."""
    for file in shipped_files(model.as_posix()).values():
        file.unlink()


def _as_json(settings: JsonValue) -> bytes:
    return (json.dumps(settings, indent=2) + "\n").encode()


def _without_paths(settings: JsonValue) -> JsonValue:
    """transformers notes where it loaded a model from, under keys such as `_name_or_path`."""
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_paths(value)
        for key, value in settings.items()
        if not (key.endswith(("_path", "_file", "_dir")) and _is_absolute_path(value))
    }


def _is_absolute_path(value: JsonValue) -> bool:
    styles = (PurePosixPath, PureWindowsPath)
    return isinstance(value, str) and any(style(value).is_absolute() for style in styles)
