"""Corruptions with the strengths of ImageNet-C (Hendrycks and Dietterich, ICLR 2019)."""

import io

import numpy as np
import scipy
from numpy.random import Generator
from PIL import Image

from faultline.arrays import Array


def scaled(length: float, image: Array) -> float:
    """A length that was set for images of 224 pixels."""
    return length * min(image.shape[:2]) / 224


def gaussian_noise(image: Array, severity: int, rng: Generator) -> Array:
    sd = (0.08, 0.12, 0.18, 0.26, 0.38)[severity - 1]
    return image + sd * rng.standard_normal(image.shape, dtype=np.float32)


def shot_noise(image: Array, severity: int, rng: Generator) -> Array:
    photons = (60, 25, 12, 5, 3)[severity - 1]
    return rng.poisson(image * photons) / photons


def impulse_noise(image: Array, severity: int, rng: Generator) -> Array:
    share = (0.03, 0.06, 0.09, 0.17, 0.27)[severity - 1]
    hit, white = rng.random((2, *image.shape), dtype=np.float32)
    return np.where(hit < share, white < 0.5, image)


def speckle_noise(image: Array, severity: int, rng: Generator) -> Array:
    sd = (0.15, 0.2, 0.35, 0.45, 0.6)[severity - 1]
    return image * (1 + sd * rng.standard_normal(image.shape, dtype=np.float32))


def gaussian_blur(image: Array, severity: int, rng: Generator) -> Array:
    return blurred(image, scaled((1, 2, 3, 4, 6)[severity - 1], image))


def blurred(image: Array, sd: float) -> Array:
    # The discrete Gaussian keeps its variance below one pixel, where a sampled one vanishes.
    reach = int(4 * sd) + 2
    kernel = scipy.special.ive(np.arange(-reach, reach + 1), sd**2)
    for axis in (0, 1):
        image = scipy.ndimage.correlate1d(image, kernel / kernel.sum(), axis, mode="nearest")
    return image


def defocus_blur(image: Array, severity: int, rng: Generator) -> Array:
    radius = scaled((3, 4, 6, 8, 10)[severity - 1], image)
    across = np.linspace(-1, 1, 16 * int(radius + 2) + 1)
    points = np.stack(np.meshgrid(across, across), axis=-1).reshape(-1, 2)
    inside = points[np.hypot(*points.T) <= 1]
    return _smeared(image, radius * inside, np.ones(len(inside)))


def motion_blur(image: Array, severity: int, rng: Generator) -> Array:
    length, sd = ((10, 3), (15, 5), (15, 8), (15, 12), (20, 15))[severity - 1]
    angle = rng.uniform(-np.pi / 4, np.pi / 4)
    # ImageMagick, which made ImageNet-C, trails to one side for twice the nominal length.
    along = np.linspace(0, 2 * length, 400)
    offsets = scaled(1, image) * np.outer(along, [np.sin(angle), np.cos(angle)])
    return _smeared(image, offsets, np.exp(-0.5 * (along / sd) ** 2))


def _smeared(image: Array, offsets: Array, weights: Array) -> Array:
    """The weighted mean of the image moved by each offset, which may be part of a pixel."""
    reach = int(np.abs(offsets).max()) + 1
    near = np.maximum(0, 1 - np.abs(offsets[:, :, None] - np.arange(-reach, reach + 1)))
    kernel = ((near[:, 0] * weights[:, None]).T @ near[:, 1] / weights.sum()).astype(np.float32)
    padded = np.pad(image, [(reach, reach), (reach, reach), (0, 0)], mode="edge")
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
    return coarsened(image, (0.6, 0.5, 0.4, 0.3, 0.25)[severity - 1])


def coarsened(image: Array, scale: float) -> Array:
    size = image.shape[1], image.shape[0]
    small = max(1, int(size[0] * scale)), max(1, int(size[1] * scale))
    planes = (Image.fromarray(plane) for plane in image.transpose(2, 0, 1))
    box = Image.Resampling.BOX
    return np.dstack([np.asarray(plane.resize(small, box).resize(size, box)) for plane in planes])


def jpeg(image: Array, severity: int, rng: Generator) -> Array:
    return compressed(image, (25, 18, 15, 10, 7)[severity - 1])


def compressed(image: Array, quality: int) -> Array:
    pixels, file = (image * 255).round().astype(np.uint8), io.BytesIO()
    picture = Image.fromarray(pixels[..., 0] if image.shape[2] == 1 else pixels)
    picture.save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file), dtype=np.float32).reshape(image.shape) / 255
