"""What comes with an ONNX file: Hugging Face's or timm's files beside it, or its own metadata."""

import json
import posixpath
import re
from pathlib import Path

from faultline.core.data.classes import names_in, told_apart
from faultline.core.errors import FaultlineError, listing
from faultline.core.models import processors
from faultline.core.models.graph import Graph
from faultline.core.models.hub import fetch, hub_name
from faultline.core.models.own_labels import stored_classes
from faultline.core.models.processors import Keys

_PROCESSOR, _CONFIG, _TOKENIZER = "preprocessor_config.json", "config.json", "tokenizer.json"
_NESTED = "processor_config.json"  # where transformers 5 may save the first
_TOKENIZER_CONFIG, _SPECIAL_TOKENS = "tokenizer_config.json", "special_tokens_map.json"
_FILES = (_CONFIG, _PROCESSOR, _NESTED, _TOKENIZER, _TOKENIZER_CONFIG, _SPECIAL_TOKENS)


def onnx_file(path: str) -> str:
    """The file itself, or the one in this folder."""
    if not Path(path).is_dir():
        return path
    files = sorted(Path(path).glob("*.onnx")) or sorted(Path(path).glob("onnx/*.onnx"))
    files = [file for file in files if file.name == "model.onnx"] or files
    if len(files) != 1:
        remedy = (
            f"Name one of {listing(map(str, files))}." if files else "Export the model to ONNX."
        )
        raise FaultlineError(f"{path} holds {len(files) or 'no'} ONNX files. {remedy}")
    return files[0].as_posix()


def shipped_files(path: str) -> dict[str, Path]:
    """The files that say how to feed and read the ONNX file at `path`, by their names."""
    located = {name: beside(path, name) for name in _FILES}
    return {name: place[1] for name, place in located.items() if place}


def beside(path: str, name: str) -> tuple[str, Path] | None:
    """Its address and its file. A repository may keep the ONNX files in a folder of theirs."""
    folder = posixpath.dirname(path)
    for place in (folder, *[posixpath.dirname(folder)] * (Path(folder).name == "onnx")):
        address = posixpath.join(place, name)
        file = fetch(remote, optional=True) if (remote := hub_name(address)) else Path(address)
        if file and file.is_file():
            return address, file
    return None


class Shipped:
    """`keys` are those of a model in the config, and `sources` says where each is from."""

    def __init__(self, path: str) -> None:
        self._path, self.keys, self.sources = path, Keys(), dict[str, str]()
        self.unsupported = ""  # why its preprocessing cannot be followed
        config = self._read(_CONFIG)
        try:
            self._preprocessing(config)
        except (FaultlineError, LookupError, TypeError, ValueError) as error:
            cause = f"a value is missing or of the wrong type ({error})"
            cause = str(error).rstrip(".") if isinstance(error, FaultlineError) else cause
            self.unsupported = (
                f"The preprocessing that comes with {path} cannot be followed: {cause}."
            )
        if config.get("id2label") or config.get("label_names"):
            try:
                self._take({"classes": told_apart(names_in(config))}, _CONFIG)
            except (LookupError, TypeError) as error:
                raise FaultlineError(
                    f"The {_CONFIG} beside {path} has a gap in its classes. Set `classes`."
                ) from error
            if config.get("problem_type") == "multi_label_classification":
                self._take({"multi_label": len(self.keys["classes"]) > 1}, _CONFIG)
            if len(self.keys["classes"]) == 1:  # one score, for the positive class
                self.keys["classes"].insert(0, f"not {self.keys['classes'][0]}")
        if not hub_name(path) and not self.keys.get("classes"):
            self._metadata(Graph(Path(path)))

    def remarks_beside(self, given: Keys) -> list[str]:
        """Where each key is from, if the user has `given` these."""
        return [
            f"`{key}` is read from {source}{', where you do not set it' * (key in given)}."
            for key, source in self.sources.items()
            if isinstance(given.get(key, {}), dict) and (key, key in given) != ("classes", True)
        ]

    def _read(self, name: str) -> Keys:
        if not (found := beside(self._path, name)):
            return {}
        try:
            content = json.loads(found[1].read_bytes())
        except (OSError, ValueError) as error:
            raise FaultlineError(f"{found[0]} cannot be read ({error}). Copy it again.") from error
        return content if isinstance(content, dict) else {}

    def _take(self, keys: Keys, source: str) -> None:
        self.keys |= keys
        self.sources |= dict.fromkeys(keys, source)

    def _preprocessing(self, config: Keys) -> None:
        timm = config.get("pretrained_cfg", config)  # optimum saves those keys at the top
        if {"input_size", "mean", "std"} <= set(timm):
            self._take(processors.from_timm(timm), _CONFIG)
        elif processor := self._read(_PROCESSOR) or self._read(_NESTED).get("image_processor"):
            self._take(processors.from_transformers(processor), _PROCESSOR)
        elif found := beside(self._path, _TOKENIZER):
            settings = self._read(_TOKENIZER_CONFIG)
            self._take(processors.from_tokenizer(found[0], settings, config), _TOKENIZER)

    def _metadata(self, graph: Graph) -> None:
        if names := stored_classes(graph):
            self._take({"classes": names}, "the model's metadata")
        said = {entry.key: entry.value for entry in graph.model.metadata_props}
        if said.get("task") == "classify" and "preprocess" not in self.keys:
            size = re.findall(r"\d+", said.get("imgsz", ""))
            self._take(processors.from_ultralytics([*map(int, size)] * 2), "Ultralytics' metadata")
