"""Perturbators of images, which are float32 (height, width, channels) from 0 to 1."""

import io

import numpy as np
import scipy
from numpy.random import Generator
from PIL import Image

from faultline.arrays import Array

# Corruptions with the strengths of ImageNet-C (Hendrycks and Dietterich, ICLR 2019).


def _scale_length(length: float, image: Array) -> float:
    """Adapt a length that was set for images of 224 pixels to this image."""
    return length * min(image.shape[:2]) / 224


def gaussian_noise(image: Array, severity: int, rng: Generator) -> Array:
    sd = (0.08, 0.12, 0.18, 0.26, 0.38)[severity - 1]
    return image + sd * rng.standard_normal(image.shape, dtype=np.float32)


def shot_noise(image: Array, severity: int, rng: Generator) -> Array:
    photons = (60, 25, 12, 5, 3)[severity - 1]
    return rng.poisson(image * photons) / photons


def impulse_noise(image: Array, severity: int, rng: Generator) -> Array:
    share = (0.03, 0.06, 0.09, 0.17, 0.27)[severity - 1]
    hit_draws, colour_draws = rng.random((2, *image.shape), dtype=np.float32)
    return np.where(hit_draws < share, colour_draws < 0.5, image)


def speckle_noise(image: Array, severity: int, rng: Generator) -> Array:
    sd = (0.15, 0.2, 0.35, 0.45, 0.6)[severity - 1]
    return image * (1 + sd * rng.standard_normal(image.shape, dtype=np.float32))


def gaussian_blur(image: Array, severity: int, rng: Generator) -> Array:
    sd = (1, 2, 3, 4, 6)[severity - 1]
    return _blur(image, _scale_length(sd, image))


def _blur(image: Array, sd: float) -> Array:
    # The discrete Gaussian keeps its variance below one pixel, where a sampled one vanishes.
    half_width = int(4 * sd) + 2
    kernel = scipy.special.ive(np.arange(-half_width, half_width + 1), sd**2)
    for axis in (0, 1):
        image = scipy.ndimage.correlate1d(image, kernel / kernel.sum(), axis, mode="nearest")
    return image


def defocus_blur(image: Array, severity: int, rng: Generator) -> Array:
    radius = _scale_length((3, 4, 6, 8, 10)[severity - 1], image)
    across = np.linspace(-1, 1, 16 * int(radius + 2) + 1)
    points = np.stack(np.meshgrid(across, across), axis=-1).reshape(-1, 2)
    disc = points[np.hypot(*points.T) <= 1]
    return _smear(image, radius * disc, np.ones(len(disc)))


def motion_blur(image: Array, severity: int, rng: Generator) -> Array:
    length, sd = ((10, 3), (15, 5), (15, 8), (15, 12), (20, 15))[severity - 1]
    angle = rng.uniform(-np.pi / 4, np.pi / 4)
    # ImageMagick, which made ImageNet-C, trails to one side for twice the nominal length.
    along = np.linspace(0, 2 * length, 400)
    offsets = _scale_length(1, image) * np.outer(along, [np.sin(angle), np.cos(angle)])
    return _smear(image, offsets, np.exp(-0.5 * (along / sd) ** 2))


def _smear(image: Array, offsets: Array, weights: Array) -> Array:
    """The weighted mean of the image moved by each offset, which may be part of a pixel."""
    half_width = int(np.abs(offsets).max()) + 1
    taps = np.arange(-half_width, half_width + 1)
    bilinear = np.maximum(0, 1 - np.abs(offsets[:, :, None] - taps))  # (offsets, axes, taps)
    kernel = (bilinear[:, 0] * weights[:, None]).T @ bilinear[:, 1] / weights.sum()
    kernel = kernel.astype(np.float32)
    padded = np.pad(
        image, [(half_width, half_width), (half_width, half_width), (0, 0)], mode="edge"
    )
    return scipy.signal.fftconvolve(padded, kernel[:, :, None], mode="valid", axes=(0, 1))


def brightness(image: Array, severity: int, rng: Generator) -> Array:
    value = image.max(axis=2, keepdims=True)
    # At a fixed hue and saturation, every channel is proportional to HSV's value.
    colour = np.divide(image, value, out=np.ones_like(image), where=value > 0)
    return colour * np.minimum(value + severity / 10, 1)


def contrast(image: Array, severity: int, rng: Generator) -> Array:
    mean = image.mean(axis=(0, 1))
    return mean + (image - mean) * (0.4, 0.3, 0.2, 0.1, 0.05)[severity - 1]


def pixelate(image: Array, severity: int, rng: Generator) -> Array:
    return _pixelate(image, (0.6, 0.5, 0.4, 0.3, 0.25)[severity - 1])


def _pixelate(image: Array, scale: float) -> Array:
    height, width = image.shape[:2]
    size = (width, height)
    small = (max(1, int(width * scale)), max(1, int(height * scale)))
    planes = (Image.fromarray(plane) for plane in image.transpose(2, 0, 1))
    box = Image.Resampling.BOX
    return np.dstack([np.asarray(plane.resize(small, box).resize(size, box)) for plane in planes])


def jpeg(image: Array, severity: int, rng: Generator) -> Array:
    return _compress(image, (25, 18, 15, 10, 7)[severity - 1])


def _compress(image: Array, quality: int) -> Array:
    pixels = (image * 255).round().astype(np.uint8)
    file = io.BytesIO()
    picture = Image.fromarray(pixels[..., 0] if image.shape[2] == 1 else pixels)
    picture.save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file), dtype=np.float32).reshape(image.shape) / 255


# InSynth's perturbators, with its strengths at severity 3, and three more.


def _draw_sign(rng: Generator) -> float:
    return float(rng.choice([-1, 1]))


def _draw_factor(severity: int, rng: Generator) -> float:
    return 1 + (0.15, 0.3, 0.5, 0.7, 0.85)[severity - 1] * _draw_sign(rng)


def salt_and_pepper(image: Array, severity: int, rng: Generator) -> Array:
    share = (0.0025, 0.005, 0.01, 0.02, 0.04)[severity - 1]
    hit_draws, colour_draws = rng.random((2, *image.shape[:2], 1), dtype=np.float32)
    return np.where(hit_draws < share, colour_draws < 0.5, image)


def brightness_factor(image: Array, severity: int, rng: Generator) -> Array:
    return image * _draw_factor(severity, rng)


def contrast_factor(image: Array, severity: int, rng: Generator) -> Array:
    mean = image.mean()
    return mean + (image - mean) * _draw_factor(severity, rng)


def sharpness(image: Array, severity: int, rng: Generator) -> Array:
    smooth = _blur(image, 0.7)  # as wide as Pillow's smoothing, which InSynth uses
    return smooth + (image - smooth) * _draw_factor(severity, rng)


def flip(image: Array, severity: int, rng: Generator) -> Array:
    """Left to right at severities 1 and 2, top to bottom at 3 and 4, and both at 5."""
    return np.flip(image, (1, 1, 0, 0, (0, 1))[severity - 1])


def occlusion(image: Array, severity: int, rng: Generator) -> Array:
    """Black boxes on a grid, so that none overlap and the share is met."""
    share = (0.05, 0.1, 0.2, 0.3, 0.4)[severity - 1]
    side = max(1, round(_scale_length(10, image)))
    rows, columns = ((np.arange(size) + rng.integers(side)) // side for size in image.shape[:2])
    boxes = rows[:, None] * (columns[-1] + 1) + columns
    n_boxes = boxes.max() + 1
    is_visible = rng.permutation(n_boxes) >= share * n_boxes
    return image * is_visible[boxes][:, :, None]


def mild_jpeg(image: Array, severity: int, rng: Generator) -> Array:
    return _compress(image, (90, 70, 50, 40, 30)[severity - 1])


def mild_pixelate(image: Array, severity: int, rng: Generator) -> Array:
    return _pixelate(image, (0.95, 0.9, 0.8, 0.72, 0.65)[severity - 1])


def rotation(image: Array, severity: int, rng: Generator) -> Array:
    degrees = (5, 10, 15, 22, 30)[severity - 1] * _draw_sign(rng)
    return scipy.ndimage.rotate(image, degrees, reshape=False, order=1, mode="nearest")


def translation(image: Array, severity: int, rng: Generator) -> Array:
    """By whole pixels, so that it does not blur too. The edge is repeated."""
    distance = (0.03, 0.06, 0.1, 0.15, 0.2)[severity - 1] * min(image.shape[:2])
    angle = rng.uniform(0, 2 * np.pi)
    for axis, component in enumerate((np.sin(angle), np.cos(angle))):
        moved = np.arange(image.shape[axis]) - round(distance * component)
        image = image.take(moved, axis, mode="clip")
    return image


def gamma(image: Array, severity: int, rng: Generator) -> Array:
    exponent = (1.2, 1.5, 2, 2.5, 3)[severity - 1] ** _draw_sign(rng)
    return image**exponent
