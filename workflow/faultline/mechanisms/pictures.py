"""An image and its saliency as a worker sees them."""

import io
from collections.abc import Iterator

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array

HOT = 0.5  # of the map's peak
_MOST_AREAS = 6
Box = tuple[float, float, float, float]


def hot_areas(heat: Array) -> Iterator[tuple[Array, Box]]:
    """Each connected hot area's mask and box, the hottest first."""
    labels, count = scipy.ndimage.label(heat >= HOT)
    boxes, (height, width) = scipy.ndimage.find_objects(labels), heat.shape
    totals = np.bincount(labels.ravel(), heat.ravel(), count + 1)[1:]
    for index in np.argsort(-totals, kind="stable")[:_MOST_AREAS]:
        y, x = boxes[index]
        size = (x.stop - x.start) / width, (y.stop - y.start) / height
        yield labels == index + 1, (x.start / width, y.start / height, *size)


def shown(picture: Array, heat: Array | None = None, side: int = 448) -> Image.Image:
    """Enlarged to `side`. With `heat`, tinted by it and with the hot areas outlined."""
    image = Image.fromarray(
        np.asarray(picture).squeeze(axis=2) if picture.shape[2] == 1 else picture
    )
    size = [max(1, round(length * side / max(image.size))) for length in image.size]
    image = image.convert("RGB").resize((size[0], size[1]), Image.Resampling.BILINEAR)
    if heat is None:
        return image
    warmth = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(image.size))
    share = 0.55 * warmth.clip(0, 1)[..., None]
    pixels = np.asarray(image) * (1 - share) + share * np.array([230, 120, 0])
    hot = warmth >= HOT
    pixels[hot & ~scipy.ndimage.binary_erosion(hot, iterations=2 + side // 400)] = 86, 180, 233
    return Image.fromarray(pixels.round().astype(np.uint8))


def encoded(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
