"""Changes to images, which are (height, width, 1 or 3) from 0 to 255, and their shams."""

import colorsys
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from faultline.arrays import Array

Change = Callable[[Array], Array]
_HUES = (
    "red",
    "orange",
    "yellow",
    "green",
    "green",
    "green",
    "cyan",
    "blue",
    "blue",
    "purple",
    "purple",
    "red",
)


def erased(image: Array, mask: Array) -> Array:
    """With the masked pixels filled in from the nearest others."""
    if mask.all():
        return np.full_like(image, np.median(image))
    source = scipy.ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)
    filled = image[tuple(source)]
    smooth = scipy.ndimage.uniform_filter(filled, 3, axes=(0, 1))
    return np.where(scipy.ndimage.binary_erosion(mask, border_value=1)[..., None], smooth, filled)


def opposite(image: Array, changed: Array) -> Array:
    """The change turned round. What that would push out of range is spread over the image."""
    wanted = 2 * image - changed
    kept = wanted.clip(0, 255)
    return (kept + (wanted - kept).mean(axis=(0, 1))).clip(0, 255)


def with_sham(image: Array, mask: Array, change: Change) -> tuple[Array, Array]:
    """A change within `mask`, and the same in a mirrored place, or else its opposite."""
    changed, detail = (
        change(image),
        np.abs(image - scipy.ndimage.uniform_filter(image, 3, axes=(0, 1))),
    )
    free = [a for a in ((1,), (0,), (0, 1)) if (mask & np.flip(mask, a)).sum() < 0.25 * mask.sum()]
    if not free:
        return changed, opposite(image, changed)
    axes = min(free, key=lambda own: detail[np.flip(mask, own)].sum())
    return changed, np.flip(change(np.flip(image, axes)), axes)


def chroma(image: Array) -> Array:
    return image - image.mean(axis=2, keepdims=True)


def _tones(image: Array) -> Array:
    grey = image.mean(axis=2, keepdims=True)
    return np.concatenate([np.ones_like(grey), grey / 255], axis=2)


def palette(images: Sequence[Array]) -> Array:
    """(2, 3): the usual colour of their pixels, as a linear function of the brightness."""
    few = np.concatenate([image[::3, ::3].reshape(-1, 1, 3) for image in images])
    return np.linalg.lstsq(_tones(few)[:, 0], chroma(few)[:, 0], rcond=None)[0]


def recoloured(image: Array, step: Array) -> tuple[Array, Array]:
    """Moved by a difference of palettes, and as far in a hue at right angles to it."""
    changed = (image + _tones(image) @ step).clip(0, 255).astype(image.dtype)
    across = np.cross(step, np.ones(3)) / np.sqrt(3)
    return changed, (image + _tones(image) @ across).clip(0, 255).astype(image.dtype)


def hue(colour: Array) -> str:
    own = (colour - colour.min()) / (np.ptp(colour) or 1)
    return _HUES[round(12 * colorsys.rgb_to_hsv(*own)[0]) % 12]
