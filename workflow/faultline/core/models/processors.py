"""The preprocessing that a model's makers state, as keys of our config."""

import math
from collections.abc import Mapping
from typing import Any

from PIL import Image

from faultline.core.errors import FaultlineError

Keys = dict[str, Any]

_LAYOUT = {"layout": "channels_first"}
# Older files give one number as the size, which for these processors is the shorter side.
_BY_SHORTER_SIDE = ("ConvNext", "CLIP", "Bit", "MobileNet", "MobileViT", "PoolFormer", "Levit")
_LONGEST = 32_768  # tokens
_UNSUPPORTED = ("do_pad", "do_thumbnail", "do_color_quantize", "keep_aspect_ratio")


def _sides(size: Any) -> tuple[int, int]:
    if isinstance(size, Mapping):
        size = size.get("shortest_edge") or (size["height"], size["width"])
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def from_transformers(given: Keys) -> Keys:
    """From a preprocessor_config.json."""
    kind = str(given.get("image_processor_type") or given.get("feature_extractor_type"))
    if "sampling_rate" in given:
        if not kind.startswith("Wav2Vec2"):
            raise FaultlineError(f"{kind}'s spectrogram is not supported")
        standardise = given.get("do_normalize", True)
        return {"audio": {"rate": given["sampling_rate"], "standardise": standardise}}
    if odd := [key for key in _UNSUPPORTED if given.get(key)]:
        raise FaultlineError(f"its `{odd[0]}` is not supported")
    keys = _LAYOUT | _geometry(given, kind) | _scaling(given)
    cubic = kind.startswith(("Beit", "DeiT", "CLIP", "Bit", "PoolFormer", "Levit", "Siglip"))
    keys["resample"] = Image.Resampling(given.get("resample", 3 if cubic else 2)).name.lower()
    keys["channels"] = "bgr" if given.get("do_flip_channel_order") else "rgb"
    if len(keys.get("mean", "rgb")) == 1:
        del keys["channels"]
    return {"preprocess": keys}


def _geometry(given: Keys, kind: str) -> Keys:
    stated = given["size"]
    by_side = isinstance(stated, int) and kind.startswith(_BY_SHORTER_SIDE)
    by_side = by_side or (isinstance(stated, Mapping) and "shortest_edge" in stated)
    resized = size = _sides(stated)
    if kind.startswith("ConvNext"):  # which ResNet uses too; it stretches from 384 pixels up
        crop = (given.get("crop_pct") or 224 / 256) if size[0] < 384 else None
    else:
        cropped = given.get("do_center_crop", "crop_size" in given) and given.get("crop_size")
        size = _sides(cropped) if cropped else resized
        share = 224 / 256 if kind.startswith("Levit") else given.get("crop_pct") or 1
        crop = share * size[0] / resized[0] if cropped or by_side else None
        if crop and (crop > 1 or size[0] * resized[1] != size[1] * resized[0]):
            raise FaultlineError("its crop does not lie evenly within its resized image")
    if not crop or (crop == 1 and not by_side):
        return {"size": size}
    return {"size": size, "crop": crop, "crop_as": "transformers", "squash": not by_side}


def _scaling(given: Keys) -> Keys:
    factor = given.get("rescale_factor", 1 / 255) if given.get("do_rescale", True) else 1
    mean, std = [0.0], [1.0]
    if given.get("do_normalize", "image_mean" in given):
        mean, std = (
            own if isinstance(own, list) else [own]
            for own in (given["image_mean"], given["image_std"])
        )
    if given.get("rescale_offset"):  # EfficientNet's pixels start at −1
        mean = [value + 1 for value in mean]
    if given.get("include_top"):  # and are divided once more
        std = [value * again for value, again in zip(std * 3, given["image_std"], strict=False)]
    scaled = {"mean": mean, "std": std} if (mean, std) != ([0], [1]) else {}
    return {"divide_by": round(1 / factor, 6), **scaled}


def from_timm(given: Keys) -> Keys:
    """From the `pretrained_cfg` of its config.json."""
    depth, *size = given["input_size"]
    if (mode := given.get("crop_mode", "center")) not in ("center", "squash"):
        raise FaultlineError(f"its crop_mode {mode!r} is not supported")
    keys = {
        "size": size,
        "crop": given.get("crop_pct", 0.875),
        "crop_as": "torchvision",
        "squash": mode == "squash",
        "resample": given.get("interpolation", "bicubic"),
        "channels": "rgb" if depth == 3 else "grey",
        "divide_by": 255,
    }
    return {"preprocess": _LAYOUT | keys | {"mean": given["mean"], "std": given["std"]}}


def from_ultralytics(size: Any) -> Keys:
    """Its classifiers take the centre square, from 0 to 1."""
    keys = {"crop": 1, "crop_as": "torchvision", "divide_by": 255}
    return {"preprocess": _LAYOUT | keys | ({"size": _sides(size)} if size else {})}


def from_tokenizer(file: str, given: Keys, model: Keys) -> Keys:
    """`given` is its tokenizer_config.json, in which a huge length stands for none."""
    sides = {key: given[key] for key in ("truncation_side", "padding_side") if key in given}
    most = given.get("model_max_length") or math.inf
    places = model.get("max_position_embeddings") or math.inf
    most = min(most, places) if most <= _LONGEST or places < 512 else math.inf
    limit = {"max_tokens": int(most)} if most <= _LONGEST else {}
    return {"text": {"tokenizer": file, **sides, **limit}}
