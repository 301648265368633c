"""The image preprocessing of transformers, timm and Ultralytics, as keys of `preprocess`.

Only what was compared with the library's own pixels is followed. Anything else is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from faultline.errors import FaultlineError

Keys = dict[str, Any]
Sides = tuple[int, int]  # height, width

# All three libraries put the channels first and discard transparency.
_COMMON = {"layout": "channels_first", "alpha": "drop"}
_BILINEAR, _BICUBIC = 2, 3
_STANDARD = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_OPENAI = {
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
_USUAL = {"do_resize": True, "do_rescale": True, "rescale_factor": 1 / 255, "do_normalize": True}
_CROPPED = _USUAL | {"do_center_crop": True, "crop_size": 224}
_STEPS = {*_USUAL, *_STANDARD, "size", "resample"}
# These change no pixel of a classifier's input.
_INERT = {
    "image_processor_type", "feature_extractor_type", "processor_class", "_processor_class",
    "_valid_processor_keys", "do_convert_rgb", "do_reduce_labels", "reduce_labels", "device",
    "disable_grouping", "return_tensors", "crop_size", "default_to_square",
}  # fmt: skip
# Nor do these, at this value.
_HARMLESS = {
    "data_format": "channels_first",
    "do_flip_channels": True,
    "do_resize_and_center_crop": True,
    "do_center_crop": False,
    "do_pad": False,
    "use_square_size": False,
}


@dataclass(frozen=True)
class _Processor:
    """A default on which transformers 4 and 5 differ is left out, so the file must state it."""

    defaults: Keys
    shorter_side: bool = False  # what a size of one number means; otherwise it is a square
    further_keys: tuple[str, ...] = ()


_CLIP = _Processor(_CROPPED | _OPENAI | {"size": 224, "resample": _BICUBIC}, shorter_side=True)
_MOBILENET = _Processor(
    _CROPPED | _STANDARD | {"size": 256, "resample": _BILINEAR}, shorter_side=True
)
_LEVIT = replace(_CLIP, defaults=_CLIP.defaults | _IMAGENET)
_PROCESSORS = {
    "ViT": _Processor(_USUAL | _STANDARD | {"size": 224, "resample": _BILINEAR}),
    "DeiT": _Processor(_CROPPED | _STANDARD | {"size": 256, "resample": _BICUBIC}),
    "Beit": _Processor(
        _USUAL | _STANDARD | {"crop_size": 224, "resample": _BICUBIC},
        further_keys=("do_center_crop",),
    ),
    "Siglip": _Processor(
        _USUAL | _STANDARD | {"size": {"height": 224, "width": 224}, "resample": _BICUBIC},
        shorter_side=True,
    ),
    "EfficientNet": _Processor(
        _USUAL
        | _STANDARD
        | {"size": 346, "do_center_crop": False, "crop_size": 289}
        | {"rescale_offset": False, "include_top": True}
    ),
    "ConvNext": _Processor(
        _USUAL | _STANDARD | {"size": 384, "crop_pct": 224 / 256}, shorter_side=True
    ),
    "CLIP": _CLIP,
    "Bit": _CLIP,
    "MobileNetV1": _MOBILENET,
    "MobileNetV2": _MOBILENET,
    "MobileViT": _Processor(
        _CROPPED | {"size": 224, "crop_size": 256, "do_flip_channel_order": True},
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
    def __missing__(self, key: str) -> Any:
        raise FaultlineError(f"it does not state `{key}`")


def from_transformers(given: Keys, model_type: str = "") -> Keys:
    """From a preprocessor_config.json. `model_type` is that of the config.json beside it."""
    name = _processor_name(given, model_type)
    settings = _settings(given, name)
    keys = _COMMON | _geometry(settings, name) | _scaling(settings, name)
    if settings["do_resize"]:
        keys["resample"] = Image.Resampling(settings["resample"]).name.lower()
    if len(keys.get("mean", "rgb")) == 3:  # one mean may be that of a grey model
        keys["channels"] = "bgr" if settings.get("do_flip_channel_order") else "rgb"
    return {"preprocess": keys}


def _processor_name(given: Keys, model_type: str) -> str:
    stated = given.get("image_processor_type") or given.get("feature_extractor_type")
    if not stated:
        if model_type not in _BY_MODEL_TYPE:
            raise FaultlineError(f"it names no image processor for the model type {model_type!r}")
        return _BY_MODEL_TYPE[model_type]
    name = str(stated)
    for suffix in ("Fast", "Pil", "ImageProcessor", "FeatureExtractor"):
        name = name.removesuffix(suffix)
    if not name or name not in _PROCESSORS:
        raise FaultlineError(f"{stated} is not supported")
    return name


def _settings(given: Keys, name: str) -> _Settings:
    processor = _PROCESSORS[name]
    known = {*_STEPS, *processor.defaults, *processor.further_keys}
    settings = _Settings(processor.defaults)
    for key, value in given.items():
        if value is None:
            # One version of transformers reads null as off, and another as the default.
            if settings.get(key) is True or (name, key) == ("PoolFormer", "crop_pct"):
                del settings[key]
        elif key in known:
            settings[key] = value
        elif key not in _INERT and _HARMLESS.get(key) != value:
            raise FaultlineError(f"its `{key}` is not supported")
    if isinstance(settings.get("size"), int):
        if given.get("default_to_square") == processor.shorter_side or not name:
            raise FaultlineError("its `size` could be a square or the shorter side")
        if processor.shorter_side:
            settings["size"] = {"shortest_edge": settings["size"]}
    if "do_center_crop" not in known:
        settings["do_center_crop"] = False
    return settings


def _sides(size: Any) -> Sides:
    if isinstance(size, int):
        return size, size
    height, width = (size["height"], size["width"]) if isinstance(size, Mapping) else size
    return height, width


def _geometry(settings: _Settings, name: str) -> Keys:
    cropped = _sides(settings["crop_size"]) if settings["do_center_crop"] else None
    if not settings["do_resize"]:
        crop = {"size": cropped, "crop": 1, "crop_as": "transformers"} if cropped else {}
        return {"resize": False, **crop}
    size = settings["size"]
    stated = {key for key in size if size[key] is not None} if isinstance(size, Mapping) else None
    if stated == {"shortest_edge"}:
        return _by_shorter_side(size["shortest_edge"], cropped, settings, name)
    if stated not in (None, {"height", "width"}) or name == "ConvNext":
        raise FaultlineError(f"its `size` {size} is not supported")
    resized = _sides(size)
    if name == "PoolFormer":
        if resized[0] != resized[1]:
            raise FaultlineError(f"its `size` {size} is not supported")
        return _by_shorter_side(resized[0], cropped, settings, name)
    if cropped is None or cropped == resized:
        return {"size": resized}
    return _central_crop(cropped, resized) | {"squash": True}


def _by_shorter_side(side: int, cropped: Sides | None, settings: _Settings, name: str) -> Keys:
    if name == "ConvNext":  # which ResNet uses too
        if side >= 384:
            return {"size": (side, side)}
        cropped = side, side
    if name in ("ConvNext", "PoolFormer"):
        side = int(side / settings["crop_pct"])
    elif name == "Levit":
        side = int(256 / 224 * side)
    if not cropped:
        raise FaultlineError("it gives each image another shape")
    return _central_crop(cropped, (side, side))


def _central_crop(cropped: Sides, resized: Sides) -> Keys:
    if cropped[0] > resized[0] or cropped[0] * resized[1] != cropped[1] * resized[0]:
        raise FaultlineError("its crop does not lie evenly within its resized image")
    return {"size": cropped, "crop": cropped[0] / resized[0], "crop_as": "transformers"}


def _per_channel(value: float | Sequence[float]) -> list[float]:
    return list(value) if isinstance(value, Sequence) else [value]


def _scaling(settings: _Settings, name: str) -> Keys:
    factor = settings["rescale_factor"] if settings["do_rescale"] else 1
    mean, std = [0.0], [1.0]
    if name != "MobileViT" and settings["do_normalize"]:  # MobileViT ignores a mean in its file
        mean = _per_channel(settings["image_mean"])
        std = _per_channel(settings["image_std"])
    if name == "EfficientNet":
        if settings["do_rescale"] and settings["rescale_offset"]:  # pixels then start at −1
            mean = [value + 1 for value in mean]
        if settings["include_top"]:  # which divides once more
            power = 2 if settings["do_normalize"] else 1
            std = [value**power for value in _per_channel(settings["image_std"])]
    keys: Keys = {"divide_by": round(1 / factor, 6)}
    return keys if (mean, std) == ([0], [1]) else keys | {"mean": mean, "std": std}


def from_timm(given: Keys) -> Keys:
    """From the `pretrained_cfg` of its config.json."""
    depth, height, width = given["input_size"]
    mode = given.get("crop_mode") or "center"
    if mode not in ("center", "squash"):
        raise FaultlineError(f"its crop_mode {mode!r} is not supported")
    if depth not in (1, 3):
        raise FaultlineError(f"it takes {depth} channels")
    keys = {
        "size": (height, width),
        "crop": given.get("crop_pct") or 0.875,
        "crop_as": "torchvision",
        "squash": mode == "squash",
        "resample": given.get("interpolation") or "bicubic",
        "channels": "rgb" if depth == 3 else "grey",
        "divide_by": 255,
        "mean": given["mean"],
        "std": given["std"],
    }
    return {"preprocess": _COMMON | keys}


def from_ultralytics(size: Sequence[int]) -> Keys:
    """A square classifier takes the centre square. Any other takes the whole image, stretched."""
    if not size:
        raise FaultlineError("its metadata does not state `imgsz`")
    height, width = size[0], size[-1]
    crop = {"crop": 1, "crop_as": "torchvision"} if height == width else {}
    return {"preprocess": _COMMON | {"size": (height, width), "divide_by": 255} | crop}
