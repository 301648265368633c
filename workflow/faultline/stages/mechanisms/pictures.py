"""An image and its saliency as a worker sees them."""

import io
from collections.abc import Iterator

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array
from faultline.data.images import SALIENCY_THRESHOLD

_MOST_AREAS = 6
Box = tuple[float, float, float, float]


def hot_areas(heat: Array) -> Iterator[tuple[Array, Box]]:
    """Each connected hot area's mask and box, the hottest first."""
    labels, count = scipy.ndimage.label(heat >= SALIENCY_THRESHOLD)
    boxes, (height, width) = scipy.ndimage.find_objects(labels), heat.shape
    totals = np.bincount(labels.ravel(), heat.ravel(), count + 1)[1:]
    for index in np.argsort(-totals, kind="stable")[:_MOST_AREAS]:
        y, x = boxes[index]
        size = (x.stop - x.start) / width, (y.stop - y.start) / height
        yield labels == index + 1, (x.start / width, y.start / height, *size)


def encoded(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
