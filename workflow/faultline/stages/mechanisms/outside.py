"""The share of saliency that falls outside a table's masks or boxes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from faultline.arrays import Array
from faultline.data.images import open_image
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput


def region(samples: Samples, index: int, form: ImageInput) -> Array | None:
    """How much of each of the model's pixels is marked, or None where the row marks nothing."""
    path = samples.masks[index] if samples.masks else ""
    box = samples.boxes[index] if samples.boxes else None
    if not path and not box:
        return None
    width, height = open_image(Path(samples.sources[index])).size
    try:
        marked = (
            _from_box(box, width, height) if box and not path else _from_mask(path, width, height)
        )
    except FaultlineError as error:
        raise FaultlineError(
            f"{samples.place(index)}: {path or 'its box'}: {error}. Mend it, or blank the cell."
        ) from error
    fit = replace(form.fit, resample="bilinear")
    return np.asarray(fit.apply(Image.fromarray(marked.astype(np.float32)), form.size))


def _from_mask(path: str, width: int, height: int) -> Array:
    image = open_image(Path(path))
    if abs(image.width * height / (image.height * width) - 1) > 0.02:
        raise FaultlineError(
            f"it is {image.width} × {image.height}, and the image {width} × {height}"
        )
    values = np.atleast_3d(np.asarray(image, dtype=np.float32)).max(axis=2)
    # A JPEG rings around its edges, while in other formats a label of 1 counts beside one of 255.
    return values > (values.max() / 2 if Path(path).suffix.lower() in (".jpg", ".jpeg") else 0)


def _from_box(box: tuple[float, ...], width: int, height: int) -> Array:
    left, top, across, down = box
    if max(box) <= 1 and min(across, down) < 1:
        raise FaultlineError("it looks like shares of the image, and must be in pixels")
    x, y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    marked = (x >= left) & (x <= left + across) & (y >= top) & (y <= top + down)
    if not marked.any():
        raise FaultlineError(f"it covers none of the image's {width} × {height} pixels")
    return marked


def outside(heat: Array, marked: Array | None) -> tuple[float, float]:
    """The shares of saliency and of area that are not marked. An even map makes them equal."""
    if marked is None or not marked.any() or not heat.any():
        return np.nan, np.nan
    return 1 - float((heat * marked).sum() / heat.sum()), 1 - float(marked.mean())
