"""InSynth's image perturbators, with its strengths at severity 3, and three more."""

import numpy as np
import scipy
from numpy.random import Generator

from faultline.arrays import Array
from faultline.stages.robustness.perturbators.corruptions import (
    blurred,
    coarsened,
    compressed,
    scaled,
)


def _factor(severity: int, rng: Generator) -> float:
    return 1 + (0.15, 0.3, 0.5, 0.7, 0.85)[severity - 1] * float(rng.choice([-1, 1]))


def salt_and_pepper(image: Array, severity: int, rng: Generator) -> Array:
    share = (0.0025, 0.005, 0.01, 0.02, 0.04)[severity - 1]
    hit, white = rng.random((2, *image.shape[:2], 1), dtype=np.float32)
    return np.where(hit < share, white < 0.5, image)


def brightness_factor(image: Array, severity: int, rng: Generator) -> Array:
    return image * _factor(severity, rng)


def contrast_factor(image: Array, severity: int, rng: Generator) -> Array:
    mean = image.mean()
    return mean + (image - mean) * _factor(severity, rng)


def sharpness(image: Array, severity: int, rng: Generator) -> Array:
    smooth = blurred(image, 0.7)  # as wide as Pillow's smoothing, which InSynth uses
    return smooth + (image - smooth) * _factor(severity, rng)


def flip(image: Array, severity: int, rng: Generator) -> Array:
    """Left to right at severities 1 and 2, top to bottom at 3 and 4, and both at 5."""
    return np.flip(image, (1, 1, 0, 0, (0, 1))[severity - 1])


def occlusion(image: Array, severity: int, rng: Generator) -> Array:
    """Black boxes on a grid, so that none overlap and the share is met."""
    share = (0.05, 0.1, 0.2, 0.3, 0.4)[severity - 1]
    side = max(1, round(scaled(10, image)))
    rows, columns = ((np.arange(size) + rng.integers(side)) // side for size in image.shape[:2])
    boxes = rows[:, None] * (columns[-1] + 1) + columns
    count = boxes.max() + 1
    return image * (rng.permutation(count) >= share * count)[boxes][:, :, None]


def mild_jpeg(image: Array, severity: int, rng: Generator) -> Array:
    return compressed(image, (90, 70, 50, 40, 30)[severity - 1])


def mild_pixelate(image: Array, severity: int, rng: Generator) -> Array:
    return coarsened(image, (0.95, 0.9, 0.8, 0.72, 0.65)[severity - 1])


def rotation(image: Array, severity: int, rng: Generator) -> Array:
    degrees = (5, 10, 15, 22, 30)[severity - 1] * float(rng.choice([-1, 1]))
    return scipy.ndimage.rotate(image, degrees, reshape=False, order=1, mode="nearest")


def translation(image: Array, severity: int, rng: Generator) -> Array:
    """By whole pixels, so that it does not blur too. The edge is repeated."""
    distance = (0.03, 0.06, 0.1, 0.15, 0.2)[severity - 1] * min(image.shape[:2])
    angle = rng.uniform(0, 2 * np.pi)
    for axis, part in enumerate((np.sin(angle), np.cos(angle))):
        moved = np.arange(image.shape[axis]) - round(distance * part)
        image = image.take(moved, axis, mode="clip")
    return image


def gamma(image: Array, severity: int, rng: Generator) -> Array:
    return image ** ((1.2, 1.5, 2, 2.5, 3)[severity - 1] ** float(rng.choice([-1, 1])))
