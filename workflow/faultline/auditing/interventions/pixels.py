"""Changes to images, and sham changes of the same size as their controls.

An image has the shape (height, width, 1 or 3), with values from 0 to 255.
"""

import colorsys
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from faultline.arrays import Array

Change = Callable[[Array], Array]
# One name for every 30 degrees of hue.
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


def inpaint(image: Array, mask: Array) -> Array:
    """Fill in the masked pixels from the nearest unmasked ones."""
    if mask.all():
        return np.full_like(image, np.median(image))
    source = scipy.ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)
    filled = image[tuple(source)]
    interior = scipy.ndimage.binary_erosion(mask, border_value=1)
    return np.where(interior[..., None], _blur(filled), filled)


def _blur(image: Array) -> Array:
    return scipy.ndimage.uniform_filter(image, 3, axes=(0, 1))


def opposite_change(image: Array, changed: Array) -> Array:
    """Apply the change in reverse. What that would push out of range is spread over the image."""
    unclipped = 2 * image - changed
    clipped = unclipped.clip(0, 255)
    return (clipped + (unclipped - clipped).mean(axis=(0, 1))).clip(0, 255)


def change_with_sham(image: Array, mask: Array, change: Change) -> tuple[Array, Array]:
    """The image after a change within `mask`, and after its sham.

    The sham is the same change in the mirrored place that has the least detail. If every mirrored
    place overlaps the mask, it is the opposite change.
    """
    changed = change(image)
    mirrors = [
        axes
        for axes in ((1,), (0,), (0, 1))
        if (mask & np.flip(mask, axes)).sum() < 0.25 * mask.sum()
    ]
    if not mirrors:
        return changed, opposite_change(image, changed)
    detail = np.abs(image - _blur(image))
    mirror = min(mirrors, key=lambda axes: detail[np.flip(mask, axes)].sum())
    return changed, np.flip(change(np.flip(image, mirror)), mirror)


def chroma(image: Array) -> Array:
    """Each pixel's colour, without its brightness."""
    return image - image.mean(axis=2, keepdims=True)


def _brightness_features(image: Array) -> Array:
    """(height, width, 2): a constant, and each pixel's brightness from 0 to 1."""
    grey = image.mean(axis=2, keepdims=True)
    return np.concatenate([np.ones_like(grey), grey / 255], axis=2)


def fit_palette(images: Sequence[Array]) -> Array:
    """(2, 3): the usual chroma of the images' pixels, as a linear function of their brightness."""
    pixels = np.concatenate([image[::3, ::3].reshape(-1, 1, 3) for image in images])
    return np.linalg.lstsq(_brightness_features(pixels)[:, 0], chroma(pixels)[:, 0], rcond=None)[0]


def recolour_with_sham(image: Array, palette_shift: Array) -> tuple[Array, Array]:
    """The image moved by a difference of palettes, and as far in a hue at right angles to that."""
    features = _brightness_features(image)

    def recolour(shift: Array) -> Array:
        return (image + features @ shift).clip(0, 255).astype(image.dtype)

    sham_shift = np.cross(palette_shift, np.ones(3)) / np.sqrt(3)
    return recolour(palette_shift), recolour(sham_shift)


def hue_name(colour: Array) -> str:
    """Of an RGB colour on any scale."""
    rgb = (colour - colour.min()) / (np.ptp(colour) or 1)
    hue = colorsys.rgb_to_hsv(*rgb)[0]
    return _HUES[round(len(_HUES) * hue) % len(_HUES)]
