"""Whether Faultline gives a model the pixels that transformers, timm or Ultralytics would.

pip install transformers timm ultralytics
python benchmarks/library_pixels.py            # compares at full size, on photos of many shapes
python benchmarks/library_pixels.py --record   # rewrites tests/library_pixels.json
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import timm
import transformers
from PIL import Image
from sklearn.datasets import load_sample_image
from ultralytics.data.augment import classify_transforms

from faultline.config.inputs import Preprocessing
from faultline.errors import FaultlineError
from faultline.models import image_processors
from faultline.models.image_input import infer_image_input
from faultline.models.port import Port

RECORD = Path(__file__).parents[1] / "tests/library_pixels.json"
FAMILIES = (
    "ViT", "DeiT", "Beit", "Siglip", "EfficientNet", "ConvNext", "CLIP", "Bit", "MobileNetV1",
    "MobileNetV2", "MobileViT", "PoolFormer", "Levit",
)  # fmt: skip
VARIANTS = (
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
SHAPES = ((640, 427), (301, 500), (333, 333), (227, 611))  # width, height
Settings = dict[str, Any]
Transform = Callable[[Image.Image], Any]


def library_transform(library: str, settings: Settings) -> Transform:
    if library == "ultralytics":
        return classify_transforms(tuple(settings["imgsz"]))
    if library == "timm":
        return timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    name = settings["image_processor_type"] + "Pil"
    processor = getattr(transformers, name).from_dict(dict(settings))
    return lambda image: processor(image)["pixel_values"][0]


def our_pixels(library: str, settings: Settings, file: Path, shape: tuple[int, ...]) -> np.ndarray:
    if library == "ultralytics":
        keys = image_processors.from_ultralytics(settings["imgsz"])
    elif library == "timm":
        keys = image_processors.from_timm(settings)
    else:
        keys = image_processors.from_transformers(settings)
    port = Port("pixels", "float32", (None, *shape))
    form = infer_image_input([port], Preprocessing(**keys["preprocess"]))
    return form.tensors([form.load(str(file))])[0]


def cases() -> Iterator[tuple[str, Settings]]:
    """Each processor as it saves itself, and with only the stated keys in its file."""
    for family in FAMILIES:
        for variant in VARIANTS:
            stated = {"image_processor_type": f"{family}ImageProcessor", **variant}
            yield "transformers", stated
            processor = getattr(transformers, f"{family}ImageProcessorPil")(**variant)
            yield "transformers", json.loads(processor.to_json_string())
    for size in ([224, 224], [256, 192], [160, 288]):
        yield "ultralytics", {"imgsz": size}
        for share in (0.875, 0.95, 1.0):
            for mode in ("center", "squash"):
                geometry = {"input_size": [3, *size], "crop_pct": share, "crop_mode": mode}
                yield "timm", geometry | {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}


def compare(folder: Path) -> None:
    photo = Image.fromarray(load_sample_image("china.jpg"))
    files = [folder / f"{width}.png" for width, _ in SHAPES]
    for file, shape in zip(files, SHAPES, strict=True):
        photo.resize(shape).save(file)
    counts = dict.fromkeys(("equal", "refused", "different", "failed in the library"), 0)
    for library, settings in cases():
        try:
            transform = library_transform(library, settings)
            expected = [np.asarray(transform(Image.open(file))) for file in files]
        except (ValueError, TypeError, KeyError, AttributeError):
            counts["failed in the library"] += 1
            continue
        try:
            errors = [
                np.abs(our_pixels(library, settings, file, pixels.shape) - pixels).max()
                / np.ptp(pixels)
                for file, pixels in zip(files, expected, strict=True)
            ]
        except FaultlineError:
            counts["refused"] += 1
            continue
        counts["equal" if max(errors) < 1e-5 else "different"] += 1
        if max(errors) >= 1e-5:
            print(f"{library} {settings}: off by {max(errors):.1%} of the range")
    print(counts)


def record() -> None:
    """Fills in each case's `shape` and `expected`, for the picture and the head of the test."""
    sys.path.append(str(RECORD.parent))
    from library_inputs import head, photo

    cases = json.loads(RECORD.read_bytes())
    for case in cases.values():
        transform = library_transform(case["library"], case["settings"])
        pixels = np.asarray(transform(photo().convert("RGB")), dtype=float)
        case["version"] = sys.modules[case["library"]].__version__
        case["shape"] = pixels.shape
        case["expected"] = (pixels.ravel() @ head(pixels.size)).round(5).tolist()
    lines = (f" {json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if "--record" in sys.argv:
        record()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch))
