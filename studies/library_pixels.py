# mypy: disable-error-code="import-not-found, import-untyped"
"""Whether Faultline gives a model the pixels that transformers, timm or Ultralytics would.

The benchmark compares them at full size, on photos of many shapes. Run as
`python -m studies.library_pixels`, this rewrites the record that the tests compare with.
"""

import json
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import transformers
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.datasets import load_sample_image
from ultralytics.data.augment import classify_transforms

from faultline import FaultlineError
from faultline.arrays import Array
from faultline.config.inputs import Preprocessing
from faultline.models import image_processors
from faultline.models.image_input import infer_image_input
from faultline.models.port import Port
from studies.common.design import Keys
from studies.common.results import Measurements, Row
from studies.common.timing import CHECKOUT, Workspace
from studies.config import LibraryPixels

_RECORD = CHECKOUT / "tests/library_pixels.json"
_FAMILIES = (
    *("ViT", "DeiT", "Beit", "Siglip", "EfficientNet", "ConvNext", "CLIP", "Bit"),
    *("MobileNetV1", "MobileNetV2", "MobileViT", "PoolFormer", "Levit"),
)
_VARIANTS: tuple[Keys, ...] = (
    {},
    {"do_normalize": False},
    {"do_rescale": False},
    {"do_center_crop": False},
    {"do_center_crop": True, "crop_size": 160},
    {"do_resize": False},
    {"size": 288, "crop_size": 256},
    {"size": {"height": 256, "width": 256}},
    {"size": {"height": 256, "width": 320}},
    {"size": {"shortest_edge": 251}},
    {"rescale_offset": True, "rescale_factor": 1 / 127.5},
)
_PHOTO_SIZES = ((640, 427), (301, 500), (333, 333), (227, 611))  # width, height
_TOLERANCE = 1e-5  # of the pixels' range


def _library_transform(library: str, settings: Keys) -> Callable[[Image.Image], ArrayLike]:
    if library == "ultralytics":
        return classify_transforms(tuple(settings["imgsz"]))
    if library == "timm":
        return timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    processor_class = getattr(transformers, settings["image_processor_type"] + "Pil")
    processor = processor_class.from_dict(dict(settings))
    return lambda image: processor(image)["pixel_values"][0]


def _faultline_pixels(library: str, settings: Keys, file: Path, shape: tuple[int, ...]) -> Array:
    if library == "ultralytics":
        keys = image_processors.from_ultralytics(settings["imgsz"])
    elif library == "timm":
        keys = image_processors.from_timm(settings)
    else:
        keys = image_processors.from_transformers(settings)
    port = Port("pixels", "float32", (None, *shape))
    image_input = infer_image_input([port], Preprocessing(**keys["preprocess"]))
    return image_input.tensors([image_input.load(str(file))])[0]


def _cases() -> Iterator[tuple[str, Keys]]:
    """Each processor with only the stated keys in its file, and as it saves itself."""
    for family, variant in product(_FAMILIES, _VARIANTS):
        yield "transformers", {"image_processor_type": f"{family}ImageProcessor", **variant}
        processor = getattr(transformers, f"{family}ImageProcessorPil")(**variant)
        yield "transformers", json.loads(processor.to_json_string())
    normalisation = {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}
    for size in ([224, 224], [256, 192], [160, 288]):
        yield "ultralytics", {"imgsz": size}
        for share, mode in product((0.875, 0.95, 1.0), ("center", "squash")):
            geometry = {"input_size": [3, *size], "crop_pct": share, "crop_mode": mode}
            yield "timm", {**geometry, **normalisation}


def _compare(library: str, settings: Keys, files: list[Path]) -> Row:
    try:
        transform = _library_transform(library, settings)
        expected = [np.asarray(transform(Image.open(file))) for file in files]
    except (ValueError, TypeError, KeyError, AttributeError):
        return {"outcome": "failed in the library"}
    error = 0.0
    for file, theirs in zip(files, expected, strict=True):
        try:
            ours = _faultline_pixels(library, settings, file, theirs.shape)
        except FaultlineError:
            return {"outcome": "refused"}
        error = max(error, np.abs(ours - theirs).max() / np.ptp(theirs))
    return {"outcome": "equal" if error < _TOLERANCE else "different", "error": error}


def measure(_settings: LibraryPixels, workspace: Workspace) -> Measurements:
    photo = Image.fromarray(load_sample_image("china.jpg"))
    files = [workspace.scratch / f"{width}.png" for width, _ in _PHOTO_SIZES]
    for file, size in zip(files, _PHOTO_SIZES, strict=True):
        photo.resize(size).save(file)
    table = pd.DataFrame(
        {"library": library, "settings": json.dumps(settings), **_compare(library, settings, files)}
        for library, settings in _cases()
    )
    counts = table["outcome"].value_counts()
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    return Measurements(table, [f"Of {len(table)} settings: {summary}."])


def record_for_tests() -> None:
    """Fill in each case's `shape` and `expected`, for the test's photo and its linear head."""
    sys.path.append(str(_RECORD.parent))
    inputs = import_module("library_inputs")
    cases = json.loads(_RECORD.read_bytes())
    for case in cases.values():
        transform = _library_transform(case["library"], case["settings"])
        pixels = np.asarray(transform(inputs.photo().convert("RGB")), dtype=float)
        case["version"] = sys.modules[case["library"]].__version__
        case["shape"] = pixels.shape
        case["expected"] = (pixels.ravel() @ inputs.head(pixels.size)).round(5).tolist()
    lines = (f" {json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    _RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record_for_tests()
