"""The part of an image that its row's mask or box marks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from faultline.arrays import Array
from faultline.data.images import open_image
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput


def marked_region(samples: Samples, index: int, image_input: ImageInput) -> Array | None:
    """How much of each of the model's pixels the row's mask or box covers. None with neither."""
    mask_path = samples.masks[index] if samples.masks else ""
    box = samples.boxes[index] if samples.boxes else None
    if not mask_path and not box:
        return None
    width, height = open_image(Path(samples.sources[index])).size
    try:
        if box and not mask_path:
            marked = _box_as_mask(box, width, height)
        else:
            marked = _read_mask(Path(mask_path), width, height)
    except FaultlineError as error:
        raise FaultlineError(
            f"{samples.place(index)}: {mask_path or 'its box'}: {error}. Mend it, or blank the "
            "cell."
        ) from error
    fit = replace(image_input.fit, resample="bilinear")
    return np.asarray(fit.apply(Image.fromarray(marked.astype(np.float32)), image_input.size))


def _read_mask(path: Path, width: int, height: int) -> Array:
    mask = open_image(path)
    if abs(mask.width * height / (mask.height * width) - 1) > 0.02:
        raise FaultlineError(
            f"it is {mask.width} × {mask.height}, and the image {width} × {height}"
        )
    values = np.atleast_3d(np.asarray(mask, dtype=np.float32)).max(axis=2)
    # A JPEG rings around its edges, while in other formats a label of 1 counts beside one of 255.
    threshold = values.max() / 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0
    return values > threshold


def _box_as_mask(box: tuple[float, ...], width: int, height: int) -> Array:
    left, top, box_width, box_height = box
    if max(box) <= 1 and min(box_width, box_height) < 1:
        raise FaultlineError("it looks like shares of the image, and must be in pixels")
    x = np.arange(width) + 0.5
    y = np.arange(height)[:, None] + 0.5
    mask = (x >= left) & (x <= left + box_width) & (y >= top) & (y <= top + box_height)
    if not mask.any():
        raise FaultlineError(f"it covers none of the image's {width} × {height} pixels")
    return mask
