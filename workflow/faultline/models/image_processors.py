"""The image preprocessing of transformers, timm and Ultralytics, as keys of `preprocess`.

Only what was compared with the library's own pixels is followed. Anything else is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from faultline.errors import FaultlineError

JsonObject = dict[str, Any]  # the content of a library's file, or keys of the config
Size = tuple[int, int]  # height, width

# All three libraries put the channels first and discard transparency.
_COMMON_KEYS = {"layout": "channels_first", "alpha": "drop"}
_BILINEAR = Image.Resampling.BILINEAR
_BICUBIC = Image.Resampling.BICUBIC
_HALF_MEAN_STD = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
_IMAGENET_MEAN_STD = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_OPENAI_MEAN_STD = {
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
_BASIC_STEPS = {
    "do_resize": True,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
}
_STEPS_WITH_CROP = _BASIC_STEPS | {"do_center_crop": True, "crop_size": 224}
_ALWAYS_SUPPORTED = {*_BASIC_STEPS, *_HALF_MEAN_STD, "size", "resample"}
# These change no pixel of a classifier's input.
_IGNORED_KEYS = {
    "image_processor_type",
    "feature_extractor_type",
    "processor_class",
    "_processor_class",
    "_valid_processor_keys",
    "do_convert_rgb",
    "do_reduce_labels",
    "reduce_labels",
    "device",
    "disable_grouping",
    "return_tensors",
    "crop_size",
    "default_to_square",
}
# These change no pixel as long as they have this value.
_IGNORED_VALUES = {
    "data_format": "channels_first",
    "do_flip_channels": True,
    "do_resize_and_center_crop": True,
    "do_center_crop": False,
    "do_pad": False,
    "use_square_size": False,
}


@dataclass(frozen=True)
class _Processor:
    """An image processor of transformers.

    A default on which versions 4 and 5 differ is left out, so the file must state it.
    """

    defaults: JsonObject
    shorter_side: bool = False  # a size of one number is the shorter side, and not a square
    further_keys: tuple[str, ...] = ()  # that it reads, but has no default for


_CLIP = _Processor(
    _STEPS_WITH_CROP | _OPENAI_MEAN_STD | {"size": 224, "resample": _BICUBIC}, shorter_side=True
)
_MOBILENET = _Processor(
    _STEPS_WITH_CROP | _HALF_MEAN_STD | {"size": 256, "resample": _BILINEAR}, shorter_side=True
)
_LEVIT = replace(_CLIP, defaults=_CLIP.defaults | _IMAGENET_MEAN_STD)
_PROCESSORS = {
    "ViT": _Processor(_BASIC_STEPS | _HALF_MEAN_STD | {"size": 224, "resample": _BILINEAR}),
    "DeiT": _Processor(_STEPS_WITH_CROP | _HALF_MEAN_STD | {"size": 256, "resample": _BICUBIC}),
    "Beit": _Processor(
        _BASIC_STEPS | _HALF_MEAN_STD | {"crop_size": 224, "resample": _BICUBIC},
        further_keys=("do_center_crop",),
    ),
    "Siglip": _Processor(
        _BASIC_STEPS
        | _HALF_MEAN_STD
        | {"size": {"height": 224, "width": 224}, "resample": _BICUBIC},
        shorter_side=True,
    ),
    "EfficientNet": _Processor(
        _BASIC_STEPS
        | _HALF_MEAN_STD
        | {"size": 346, "do_center_crop": False, "crop_size": 289}
        | {"rescale_offset": False, "include_top": True}
    ),
    "ConvNext": _Processor(
        _BASIC_STEPS | _HALF_MEAN_STD | {"size": 384, "crop_pct": 224 / 256}, shorter_side=True
    ),
    "CLIP": _CLIP,
    "Bit": _CLIP,
    "MobileNetV1": _MOBILENET,
    "MobileNetV2": _MOBILENET,
    "MobileViT": _Processor(
        _STEPS_WITH_CROP | {"size": 224, "crop_size": 256, "do_flip_channel_order": True},
        shorter_side=True,
    ),
    "PoolFormer": replace(_LEVIT, defaults=_LEVIT.defaults | {"crop_pct": 0.9}),
    "Levit": _LEVIT,
    # A file that names no processor is followed only if it spells out every step.
    "": _Processor({"rescale_factor": 1 / 255}),
}
_BY_MODEL_TYPE = {name.lower(): name for name in _PROCESSORS} | {
    "mobilenet_v1": "MobileNetV1",
    "mobilenet_v2": "MobileNetV2",
    **dict.fromkeys(("swin", "swinv2"), "ViT"),
    **dict.fromkeys(("resnet", "regnet", "convnextv2", "cvt"), "ConvNext"),
}


class _Settings(dict[str, Any]):
    """A file's settings over its processor's defaults. One that both lack is refused."""

    def __missing__(self, key: str) -> Any:
        raise FaultlineError(f"it does not state `{key}`")


def from_transformers(config: JsonObject, model_type: str = "") -> JsonObject:
    """Translate a preprocessor_config.json. `model_type` is from the config.json beside it."""
    name = _processor_name(config, model_type)
    settings = _merge_with_defaults(config, name)
    keys = _COMMON_KEYS | _geometry_keys(settings, name) | _scaling_keys(settings, name)
    if settings["do_resize"]:
        keys["resample"] = Image.Resampling(settings["resample"]).name.lower()
    if "mean" not in keys or len(keys["mean"]) == 3:  # a single mean may be that of a grey model
        keys["channels"] = "bgr" if settings.get("do_flip_channel_order") else "rgb"
    return {"preprocess": keys}


def _processor_name(config: JsonObject, model_type: str) -> str:
    class_name = config.get("image_processor_type") or config.get("feature_extractor_type")
    if not class_name:
        if model_type not in _BY_MODEL_TYPE:
            raise FaultlineError(f"it names no image processor for the model type {model_type!r}")
        return _BY_MODEL_TYPE[model_type]
    name = str(class_name)
    for suffix in ("Fast", "Pil", "ImageProcessor", "FeatureExtractor"):
        name = name.removesuffix(suffix)
    if not name or name not in _PROCESSORS:
        raise FaultlineError(f"{class_name} is not supported")
    return name


def _merge_with_defaults(config: JsonObject, name: str) -> _Settings:
    processor = _PROCESSORS[name]
    supported_keys = {*_ALWAYS_SUPPORTED, *processor.defaults, *processor.further_keys}
    settings = _Settings(processor.defaults)
    for key, value in config.items():
        if value is None:
            # One version of transformers reads null as off, and another as the default.
            if settings.get(key) is True or (name, key) == ("PoolFormer", "crop_pct"):
                del settings[key]
        elif key in supported_keys:
            settings[key] = value
        elif key not in _IGNORED_KEYS and _IGNORED_VALUES.get(key) != value:
            raise FaultlineError(f"its `{key}` is not supported")
    if isinstance(settings.get("size"), int):
        contradicts_processor = config.get("default_to_square") == processor.shorter_side
        if contradicts_processor or not name:
            raise FaultlineError("its `size` could be a square or the shorter side")
        if processor.shorter_side:
            settings["size"] = {"shortest_edge": settings["size"]}
    if "do_center_crop" not in supported_keys:
        settings["do_center_crop"] = False
    return settings


def _parse_size(size: int | Mapping[str, int] | Sequence[int]) -> Size:
    if isinstance(size, int):
        return size, size
    if isinstance(size, Mapping):
        return size["height"], size["width"]
    height, width = size
    return height, width


def _geometry_keys(settings: _Settings, name: str) -> JsonObject:
    """The keys for resizing and cropping."""
    crop_size = _parse_size(settings["crop_size"]) if settings["do_center_crop"] else None
    if not settings["do_resize"]:
        crop = {"size": crop_size, "crop": 1, "crop_as": "transformers"} if crop_size else {}
        return {"resize": False, **crop}
    size = settings["size"]
    unsupported = f"its `size` {size} is not supported"
    if isinstance(size, Mapping):
        size_keys = {key for key in size if size[key] is not None}
        if size_keys == {"shortest_edge"}:
            return _resize_shorter_side(size["shortest_edge"], crop_size, settings, name)
        if size_keys != {"height", "width"}:
            raise FaultlineError(unsupported)
    if name == "ConvNext":
        raise FaultlineError(unsupported)
    resized = _parse_size(size)
    if name == "PoolFormer":
        if resized[0] != resized[1]:
            raise FaultlineError(unsupported)
        return _resize_shorter_side(resized[0], crop_size, settings, name)
    if crop_size is None or crop_size == resized:
        return {"size": resized}
    return _central_crop(crop_size, resized) | {"squash": True}


def _resize_shorter_side(
    side: int, crop_size: Size | None, settings: _Settings, name: str
) -> JsonObject:
    if name == "ConvNext":  # which ResNet uses too
        if side >= 384:
            return {"size": (side, side)}
        crop_size = side, side
    if name in ("ConvNext", "PoolFormer"):
        side = int(side / settings["crop_pct"])
    elif name == "Levit":
        side = int(256 / 224 * side)
    if not crop_size:
        raise FaultlineError("it gives each image another shape")
    return _central_crop(crop_size, (side, side))


def _central_crop(crop_size: Size, resized: Size) -> JsonObject:
    crop_height, crop_width = crop_size
    height, width = resized
    if crop_height > height or crop_height * width != crop_width * height:
        raise FaultlineError("its crop does not lie evenly within its resized image")
    return {"size": crop_size, "crop": crop_height / height, "crop_as": "transformers"}


def _per_channel(value: float | Sequence[float]) -> list[float]:
    return list(value) if isinstance(value, Sequence) else [value]


def _scaling_keys(settings: _Settings, name: str) -> JsonObject:
    """The keys for rescaling and normalising the pixels' values."""
    factor = settings["rescale_factor"] if settings["do_rescale"] else 1
    mean = [0.0]
    std = [1.0]
    if name != "MobileViT" and settings["do_normalize"]:  # MobileViT ignores a mean in its file
        mean = _per_channel(settings["image_mean"])
        std = _per_channel(settings["image_std"])
    if name == "EfficientNet":
        if settings["do_rescale"] and settings["rescale_offset"]:  # pixels then start at −1
            mean = [value + 1 for value in mean]
        if settings["include_top"]:  # which divides once more
            power = 2 if settings["do_normalize"] else 1
            std = [value**power for value in _per_channel(settings["image_std"])]
    keys: JsonObject = {"divide_by": round(1 / factor, 6)}
    if mean != [0] or std != [1]:
        keys |= {"mean": mean, "std": std}
    return keys


def from_timm(config: JsonObject) -> JsonObject:
    """Translate the `pretrained_cfg` of timm's config.json."""
    n_channels, height, width = config["input_size"]
    mode = config.get("crop_mode") or "center"
    if mode not in ("center", "squash"):
        raise FaultlineError(f"its crop_mode {mode!r} is not supported")
    if n_channels not in (1, 3):
        raise FaultlineError(f"it takes {n_channels} channels")
    keys = {
        "size": (height, width),
        "crop": config.get("crop_pct") or 0.875,
        "crop_as": "torchvision",
        "squash": mode == "squash",
        "resample": config.get("interpolation") or "bicubic",
        "channels": "rgb" if n_channels == 3 else "grey",
        "divide_by": 255,
        "mean": config["mean"],
        "std": config["std"],
    }
    return {"preprocess": _COMMON_KEYS | keys}


def from_ultralytics(size: Sequence[int]) -> JsonObject:
    """A square classifier takes the centre square. Any other takes the whole image, stretched."""
    if not size:
        raise FaultlineError("its metadata does not state `imgsz`")
    height = size[0]
    width = size[-1]  # a single number is the side of a square
    crop = {"crop": 1, "crop_as": "torchvision"} if height == width else {}
    return {"preprocess": _COMMON_KEYS | {"size": (height, width), "divide_by": 255} | crop}
