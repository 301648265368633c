"""What comes with an ONNX file: Hugging Face's or timm's files beside it, or its own metadata."""

import json
import posixpath
import re
from pathlib import Path

from faultline.data.classes import names_in, told_apart
from faultline.errors import FaultlineError, listing
from faultline.models import image_processors, processors
from faultline.models.graph import Graph
from faultline.models.hub import NotCached, cached, fetch, hub_name
from faultline.models.image_processors import Keys
from faultline.models.own_labels import stored_classes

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


class _Folder:
    """The files beside `path`. A repository may keep its ONNX files in a folder of their own."""

    def __init__(self, path: str) -> None:
        folder = posixpath.dirname(path)
        self._places = [folder]
        if Path(folder).name == "onnx":
            self._places.append(posixpath.dirname(folder))
        self.offline = False  # the hub gave no answer on some file

    def locate(self, name: str) -> tuple[str, Path] | None:
        for place in self._places:
            address = posixpath.join(place, name)
            remote = hub_name(address)
            file = self._fetch(remote) if remote else Path(address)
            if file and file.is_file():
                return address, file
        return None

    def _fetch(self, name: str) -> Path | None:
        if self.offline:  # the client would wait and retry for each file
            return cached(name)
        try:
            return fetch(name, optional=True)
        except NotCached:
            self.offline = True
            return None

    def read(self, name: str) -> Keys:
        if not (located := self.locate(name)):
            return {}
        address, file = located
        try:
            content = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise FaultlineError(f"{address} cannot be read ({error}). Copy it again.") from error
        return content if isinstance(content, dict) else {}


def beside(path: str, name: str) -> tuple[str, Path] | None:
    """The address and the local copy of the file of this name that comes with `path`."""
    return _Folder(path).locate(name)


def shipped_files(path: str) -> dict[str, Path]:
    """The files that say how to feed and read the ONNX file at `path`, by their names."""
    folder = _Folder(path)
    located = {name: folder.locate(name) for name in _FILES}
    return {name: place[1] for name, place in located.items() if place}


def ultralytics_keys(graph: Graph) -> Keys:
    """Empty for any other model."""
    metadata = {entry.key: entry.value for entry in graph.model.metadata_props}
    if metadata.get("task") != "classify":
        return {}
    size = [int(side) for side in re.findall(r"\d+", metadata.get("imgsz", ""))]
    return image_processors.from_ultralytics(size)


class Shipped:
    """`keys` are those of a model in the config, and `sources` says where each is from.

    `tokenizer` is one that the config names, and `with_classes` is whether they are wanted.
    """

    def __init__(self, path: str, tokenizer: str = "", *, with_classes: bool = True) -> None:
        self.keys = Keys()
        self.sources = dict[str, str]()
        self.unsupported = ""  # why its preprocessing cannot be followed
        self._folder = _Folder(path)
        self._graph = None if hub_name(path) else Graph(Path(path))
        config = self._folder.read(_CONFIG)
        try:
            self._preprocessing(config, tokenizer)
        except (FaultlineError, LookupError, TypeError, ValueError) as error:
            cause = f"a value is missing or of the wrong type ({error})"
            cause = str(error).rstrip(".") if isinstance(error, FaultlineError) else cause
            self.unsupported = (
                f"The preprocessing that comes with {path} cannot be followed: {cause}."
            )
        if with_classes:
            self._classes(config, path)
        if config.get("problem_type") == "multi_label_classification":
            self._take({"multi_label": len(config.get("id2label", {})) != 1}, _CONFIG)

    def remarks_beside(self, given: Keys) -> list[str]:
        """Where each key is from, if the user has `given` these."""
        return [
            f"`{key}` is read from {source}{', where you do not set it' if key in given else ''}."
            for key, source in self.sources.items()
            if key in self.keys and isinstance(given.get(key, {}), dict)
        ] + self._overruled(given.get("preprocess", {}))

    def _overruled(self, given: Keys) -> list[str]:
        differing = [
            f"`{key}: {json.dumps(value)}`"
            for key, value in self.keys.get("preprocess", {}).items()
            if key in given and given[key] != value
        ]
        if not differing:
            return []
        source = self.sources["preprocess"]
        return [f"Your `preprocess` overrules {source}, which has {', '.join(differing)}."]

    def _take(self, keys: Keys, source: str) -> None:
        self.keys |= keys
        self.sources |= dict.fromkeys(keys, source)

    def _classes(self, config: Keys, path: str) -> None:
        if config.get("id2label") or config.get("label_names"):
            try:
                names = told_apart(names_in(config))
            except (LookupError, TypeError) as error:
                raise FaultlineError(
                    f"The {_CONFIG} beside {path} has a gap in its classes. Set `classes`."
                ) from error
            if len(names) == 1:  # one score, for the positive class
                names.insert(0, f"not {names[0]}")
            self._take({"classes": names}, _CONFIG)
        elif self._graph and (names := stored_classes(self._graph)):
            self._take({"classes": names}, "the model's metadata")

    def _preprocessing(self, config: Keys, tokenizer: str) -> None:
        """A folder may hold several models, so only what fits this one's inputs is taken."""
        ports = self._graph.inputs if self._graph else []
        ranks = [len(port.shape) for port in ports if port.shape]
        takes_tokens = all("int" in port.dtype for port in ports) and set(ranks) <= {2}
        takes_images = all(rank > 2 for rank in ranks)
        if tokenizer:
            return self._tokenizer(tokenizer, config)
        if self._graph and (keys := ultralytics_keys(self._graph)):
            return self._take(keys, "Ultralytics' metadata")
        timm = config.get("pretrained_cfg", config)  # optimum saves those keys at the top
        if takes_images and {"input_size", "mean", "std"} <= set(timm):
            return self._take(image_processors.from_timm(timm), _CONFIG)
        processor = self._folder.read(_PROCESSOR) or self._nested_processor()
        if processors.is_for_sounds(processor):
            if not ports or not takes_tokens:
                return self._take(processors.from_feature_extractor(processor), _PROCESSOR)
        elif processor and takes_images:
            keys = image_processors.from_transformers(processor, config.get("model_type", ""))
            return self._take(keys, _PROCESSOR)
        if takes_tokens and (located := self._folder.locate(_TOKENIZER)):
            return self._tokenizer(located[0], config)
        if self._folder.offline and (not config or {"model_type", "architectures"} & set(config)):
            raise FaultlineError(
                "Hugging Face cannot be reached, and its cache does not show what comes with the "
                "model. One run with a connection mends that"
            )
        return None

    def _nested_processor(self) -> Keys:
        nested = self._folder.read(_NESTED)
        return nested.get("image_processor") or nested.get("feature_extractor") or {}

    def _tokenizer(self, address: str, config: Keys) -> None:
        folder = _Folder(address)
        folder.offline = self._folder.offline
        settings = folder.read(_TOKENIZER_CONFIG)
        if not settings.get("pad_token"):
            settings["pad_token"] = folder.read(_SPECIAL_TOKENS).get("pad_token")
        keys = processors.from_tokenizer(settings, config or folder.read(_CONFIG))
        self._take({"text": {"tokenizer": address, **keys}}, _TOKENIZER)
