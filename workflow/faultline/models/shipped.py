"""Settings that come with an ONNX file: in Hugging Face's or timm's files, or in its metadata."""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from faultline.data.label_formats import class_names_from_json, make_names_unique
from faultline.errors import FaultlineError, listing
from faultline.models import image_processors
from faultline.models.graph import Graph, stored_classes
from faultline.models.hub import NotCached, fetch, find_in_cache, hub_name
from faultline.models.image_processors import JsonObject

_CONFIG = "config.json"
_PREPROCESSOR_CONFIG = "preprocessor_config.json"
_PROCESSOR_CONFIG = "processor_config.json"  # where transformers 5 may nest the preprocessor's
_TOKENIZER = "tokenizer.json"
_TOKENIZER_CONFIG = "tokenizer_config.json"
_SPECIAL_TOKENS = "special_tokens_map.json"
_SHIPPED_FILES = (
    _CONFIG,
    _PREPROCESSOR_CONFIG,
    _PROCESSOR_CONFIG,
    _TOKENIZER,
    _TOKENIZER_CONFIG,
    _SPECIAL_TOKENS,
)

_NO_TOKEN_LIMIT = 1e20  # transformers reads a larger `model_max_length` as none
_ROTARY_KEYS = ("rope_theta", "rope_parameters", "global_rope_theta", "rotary_dim", "rotary_pct")
# These number their positions from 2, so they have two fewer than their config says.
_MODELS_COUNTING_FROM_TWO = (
    "camembert",
    "data2vec-text",
    "ibert",
    "longformer",
    "mpnet",
    "roberta",
    "xlm-roberta",
    "xmod",
)
# These pad on the left unless their file says otherwise.
_LEFT_PADDING_TOKENIZERS = ("Llama", "CodeLlama", "Gemma", "Cohere", "XLNet")
_WAVEFORM_KEYS = {
    "do_normalize",
    "feature_extractor_type",
    "feature_size",
    "padding_side",
    "padding_value",
    "processor_class",
    "return_attention_mask",
    "sampling_rate",
}


# Finding the files


def find_onnx_file(path: str) -> str:
    """Return the path of a file as it is, and for a folder the ONNX file that it holds."""
    folder = Path(path)
    if not folder.is_dir():
        return path
    files = sorted(folder.glob("*.onnx")) or sorted(folder.glob("onnx/*.onnx"))
    files = [file for file in files if file.name == "model.onnx"] or files
    if not files:
        raise FaultlineError(f"{path} holds no ONNX files. Export the model to ONNX.")
    if len(files) > 1:
        raise FaultlineError(
            f"{path} holds {len(files)} ONNX files. Name one of {listing(map(str, files))}."
        )
    return files[0].as_posix()


class _ShippedFile(NamedTuple):
    address: str  # as a config would name it
    local_copy: Path


class _ModelFolder:
    """The files beside `path`, on disk or on the hub."""

    def __init__(self, path: str, *, offline: bool = False) -> None:
        folder = posixpath.dirname(path)
        self._folders = [folder]
        if Path(folder).name == "onnx":  # a repository may keep its ONNX files in a subfolder
            self._folders.append(posixpath.dirname(folder))
        self.offline = offline  # the hub gave no answer on some file

    def locate(self, name: str) -> _ShippedFile | None:
        for folder in self._folders:
            address = posixpath.join(folder, name)
            name_on_hub = hub_name(address)
            local_copy = self._fetch(name_on_hub) if name_on_hub else Path(address)
            if local_copy and local_copy.is_file():
                return _ShippedFile(address, local_copy)
        return None

    def _fetch(self, name_on_hub: str) -> Path | None:
        if self.offline:  # the client would wait and retry for each file
            return find_in_cache(name_on_hub)
        try:
            return fetch(name_on_hub, optional=True)
        except NotCached:
            self.offline = True
            return None

    def read_json(self, name: str) -> JsonObject:
        """Return the file's content, which is empty if there is no such file."""
        file = self.locate(name)
        if not file:
            return {}
        try:
            content = json.loads(file.local_copy.read_bytes())
        except (OSError, ValueError) as error:
            raise FaultlineError(
                f"{file.address} cannot be read ({error}). Copy it again."
            ) from error
        return content if isinstance(content, dict) else {}


def shipped_addresses(path: str) -> dict[str, Path]:
    """The files that say how to feed and read the ONNX file at `path`, as a config names them."""
    files = map(_ModelFolder(path).locate, _SHIPPED_FILES)
    return {file.address: file.local_copy for file in files if file}


def shipped_files(path: str) -> dict[str, Path]:
    """The same, by their names."""
    return {posixpath.basename(address): file for address, file in shipped_addresses(path).items()}


# Reading them as keys of a model in the config


class ShippedSettings:
    """The keys of a model in the config, as far as what comes with the model settles them.

    `tokenizer` is a tokenizer that the config names. `with_classes` asks for the class names too.
    """

    def __init__(self, path: str, tokenizer: str = "", *, with_classes: bool = True) -> None:
        self.keys: JsonObject = {}
        self.sources: dict[str, str] = {}  # where each key is from
        self.unsupported = ""  # why the model's preprocessing cannot be followed
        self._folder = _ModelFolder(path)
        self._graph = None if hub_name(path) else Graph(Path(path))
        config = self._folder.read_json(_CONFIG)

        refusal = f"The preprocessing that comes with {path} cannot be followed"
        try:
            self._read_preprocessing(config, tokenizer)
        except FaultlineError as error:
            self.unsupported = f"{refusal}: {str(error).rstrip('.')}."
        except (LookupError, TypeError, ValueError) as error:
            self.unsupported = f"{refusal}: a value is missing or of the wrong type ({error})."
        if with_classes:
            self._read_classes(config, path)
        if config.get("problem_type") == "multi_label_classification":
            self._add({"multi_label": len(config.get("id2label", {})) != 1}, _CONFIG)

    def source_remarks(self, user_keys: JsonObject) -> list[str]:
        """Say where each key is from, given the keys that the user has set."""
        remarks = []
        for key, source in self.sources.items():
            if key not in self.keys:
                continue
            if key not in user_keys:
                remarks.append(f"`{key}` is read from {source}.")
            elif isinstance(user_keys[key], dict):
                remarks.append(f"`{key}` is read from {source}, where you do not set it.")

        user_preprocess = user_keys.get("preprocess", {})
        overruled = [
            f"`{key}: {json.dumps(value)}`"
            for key, value in self.keys.get("preprocess", {}).items()
            if key in user_preprocess and user_preprocess[key] != value
        ]
        if overruled:
            source = self.sources["preprocess"]
            remarks.append(
                f"Your `preprocess` overrules {source}, which has {', '.join(overruled)}."
            )
        return remarks

    def _add(self, keys: JsonObject, source: str) -> None:
        self.keys |= keys
        self.sources |= dict.fromkeys(keys, source)

    def _read_classes(self, config: JsonObject, path: str) -> None:
        if config.get("id2label") or config.get("label_names"):
            try:
                names = make_names_unique(class_names_from_json(config))
            except (LookupError, TypeError) as error:
                raise FaultlineError(
                    f"The {_CONFIG} beside {path} has a gap in its classes. Set `classes`."
                ) from error
            if len(names) == 1:  # one score, for the positive class
                names.insert(0, f"not {names[0]}")
            self._add({"classes": names}, _CONFIG)
        elif self._graph and (names := stored_classes(self._graph)):
            self._add({"classes": names}, "the model's metadata")

    def _read_preprocessing(self, config: JsonObject, tokenizer: str) -> None:
        """A folder may hold several models, so only what fits this model's inputs is taken."""
        if tokenizer:
            self._read_tokenizer(tokenizer, config)
            return
        if self._graph and (keys := ultralytics_keys(self._graph)):
            self._add(keys, "Ultralytics' metadata")
            return

        # The inputs of a model on the hub are not known yet, so everything fits them.
        ports = self._graph.inputs if self._graph else []
        ranks = {len(port.shape) for port in ports if port.shape}
        fits_tokens = all("int" in port.dtype for port in ports) and ranks <= {2}
        fits_images = all(rank > 2 for rank in ranks)
        fits_sounds = not ports or not fits_tokens

        timm_config = config.get("pretrained_cfg", config)  # optimum saves these keys at the top
        if fits_images and {"input_size", "mean", "std"} <= set(timm_config):
            self._add(image_processors.from_timm(timm_config), _CONFIG)
            return
        processor = self._read_processor()
        is_for_sounds = _is_audio_processor(processor)
        if is_for_sounds and fits_sounds:
            self._add(_audio_keys(processor), _PREPROCESSOR_CONFIG)
        elif processor and not is_for_sounds and fits_images:
            keys = image_processors.from_transformers(processor, config.get("model_type", ""))
            self._add(keys, _PREPROCESSOR_CONFIG)
        elif fits_tokens and (file := self._folder.locate(_TOKENIZER)):
            self._read_tokenizer(file.address, config)
        elif self._folder.offline and _may_be_from_transformers(config):
            raise FaultlineError(
                "Hugging Face cannot be reached, and its cache does not show what comes with the "
                "model. One run with a connection mends that"
            )

    def _read_processor(self) -> JsonObject:
        if processor := self._folder.read_json(_PREPROCESSOR_CONFIG):
            return processor
        nested = self._folder.read_json(_PROCESSOR_CONFIG)
        return nested.get("image_processor") or nested.get("feature_extractor") or {}

    def _read_tokenizer(self, address: str, config: JsonObject) -> None:
        folder = _ModelFolder(address, offline=self._folder.offline)
        tokenizer_config = folder.read_json(_TOKENIZER_CONFIG)
        if not tokenizer_config.get("pad_token"):
            tokenizer_config["pad_token"] = folder.read_json(_SPECIAL_TOKENS).get("pad_token")
        keys = _text_keys(tokenizer_config, config or folder.read_json(_CONFIG))
        self._add({"text": {"tokenizer": address, **keys}}, _TOKENIZER)


def _may_be_from_transformers(config: JsonObject) -> bool:
    return not config or "model_type" in config or "architectures" in config


def ultralytics_keys(graph: Graph) -> JsonObject:
    """Read the preprocessing of an Ultralytics classifier. It is empty for any other model."""
    metadata = {entry.key: entry.value for entry in graph.model.metadata_props}
    if metadata.get("task") != "classify":
        return {}
    size = [int(side) for side in re.findall(r"\d+", metadata.get("imgsz", ""))]
    return image_processors.from_ultralytics(size)


def _is_audio_processor(processor: JsonObject) -> bool:
    extractor = str(processor.get("feature_extractor_type"))
    return "sampling_rate" in processor or "Wav2Vec2" in extractor


def _audio_keys(processor: JsonObject) -> JsonObject:
    """Translate the preprocessor_config.json of a model of sounds into the key `audio`."""
    extractor = str(processor.get("feature_extractor_type"))
    if extractor != "Wav2Vec2FeatureExtractor":
        raise FaultlineError(f"{extractor}'s spectrogram is not supported")
    if unsupported := set(processor) - _WAVEFORM_KEYS:
        raise FaultlineError(f"its `{min(unsupported)}` is not supported")
    rate = processor.get("sampling_rate", 16_000)
    return {"audio": {"rate": rate, "standardise": processor.get("do_normalize", True)}}


def _text_keys(tokenizer_config: JsonObject, model_config: JsonObject) -> JsonObject:
    """Translate a tokenizer_config.json and a config.json into keys of `text`."""
    keys = {
        key: tokenizer_config[key]
        for key in ("truncation_side", "padding_side")
        if tokenizer_config.get(key)
    }
    family = str(tokenizer_config.get("tokenizer_class")).partition("Tokenizer")[0]
    if family in _LEFT_PADDING_TOKENIZERS:
        keys.setdefault("padding_side", "left")
    if limit := _token_limit(tokenizer_config, model_config):
        keys["max_tokens"] = limit
    pad_token = tokenizer_config.get("pad_token")
    pad_id = model_config.get("pad_token_id")
    if pad_token:
        keys["pad_token"] = pad_token["content"] if isinstance(pad_token, Mapping) else pad_token
    elif isinstance(pad_id, int) and pad_id >= 0:
        keys["pad_id"] = pad_id
    return keys


def _token_limit(tokenizer_config: JsonObject, model_config: JsonObject) -> int | str | None:
    """Where transformers cuts a text, or where the model's table of positions ends if sooner."""
    limits = []
    max_length = tokenizer_config.get("model_max_length")
    if max_length and max_length <= _NO_TOKEN_LIMIT:
        limits.append(int(max_length))
    is_rotary = any(key in model_config for key in _ROTARY_KEYS)
    if is_rotary or model_config.get("position_biased_input") is False:  # it has no such table
        return limits[0] if limits else "unlimited"
    n_positions = model_config.get("max_position_embeddings") or model_config.get("n_positions")
    if n_positions and n_positions > 0:
        if model_config.get("model_type") in _MODELS_COUNTING_FROM_TWO:
            n_positions -= 2
        limits.append(n_positions)
    return min(limits, default=None)
