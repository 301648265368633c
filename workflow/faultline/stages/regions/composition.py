"""The share of a triplet's triangle that a model gives to each class.

A point of the triangle is three barycentric weights, and its virtual image is the mean of the
triplet's images with those weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.parallel import batches
from faultline.stages.regions.adaptive import adaptive_shares

Predict = Callable[[Array], Array]

_MAX_VALUES_IN_BATCH = 2**21


@dataclass(frozen=True, kw_only=True)
class Composition:
    shares: Array
    """(n_classes,), summing to 1."""
    model_calls: int
    """The number of virtual images scored."""


def composition(
    predict: Predict,
    images: ArrayLike,
    *,
    grid: Literal["adaptive", "lattice", "dragen"] = "adaptive",
    tolerance: float = 0.01,
    steps: int = 25,
    shape: Literal["triangle", "rectangle"] = "triangle",
) -> Composition:
    """The composition of one triplet's vicinal distribution (Burgon et al., 2024).

    `images` is (3, ...), ready for the model. `predict` maps a batch (n, ...) to logits
    (n, n_classes), or to one logit each, which is above 0 for the second class. For `dragen` the
    images are (3, height, width, channels) in [0, 1]. The options are those of the config.

    >>> result = composition(lambda batch: batch @ [1, -1, -1], np.eye(3))
    >>> result.shares.round(6).tolist()
    [0.75, 0.25]
    """
    corners = np.asarray(images)
    if corners.dtype != np.float64:
        corners = corners.astype(np.float32)
    if corners.shape[:1] != (3,):
        raise FaultlineError(f"images has the shape {corners.shape}. Give three, along axis 0.")
    if tolerance <= 0 or steps < 1 or shape not in ("triangle", "rectangle"):
        raise FaultlineError(
            "tolerance and steps must be positive, and shape triangle or rectangle."
        )

    if grid == "adaptive":
        shares, model_calls = adaptive_shares(partial(logits_at, predict, corners), tolerance)
        return Composition(shares=shares, model_calls=model_calls)
    if grid == "lattice":
        logits = logits_at(predict, corners, lattice(steps))
    elif grid == "dragen":
        weights = _dragen_grid(corners, steps, shape)
        logits = logits_at(lambda batch: predict(_stretch_contrast(batch)), corners, weights)
    else:
        raise FaultlineError(f"There is no grid {grid!r}. Use adaptive, lattice or dragen.")
    counts = np.bincount(logits.argmax(axis=1), minlength=logits.shape[1])
    return Composition(shares=counts / len(logits), model_calls=len(logits))


def virtual_images(images: Array, weights: Array) -> Array:
    """Mix three images by each row of `weights` (n_points, 3), in one matrix product."""
    mixed = weights.astype(images.dtype) @ images.reshape(3, -1)
    return mixed.reshape(len(weights), *images.shape[1:])


def logits_at(predict: Predict, images: Array, weights: Array) -> Array:
    """(n_points, n_classes) for the virtual images at these weights, mixed a batch at a time."""
    batch_size = max(1, _MAX_VALUES_IN_BATCH // images[0].size)
    outputs = [
        np.asarray(predict(virtual_images(images, weights[batch])))
        for batch in batches(len(weights), batch_size)
    ]
    logits = np.concatenate(outputs).reshape(len(weights), -1).astype(np.float64)
    if not np.isfinite(logits).all():
        raise FaultlineError("The model gave NaN or infinity for a virtual image. Check its input.")
    if logits.shape[1] == 1:
        return np.hstack([np.zeros_like(logits), logits])
    return logits


def lattice(steps: int) -> Array:
    """(n_points, 3): every (i, j, k) / steps with i + j + k = steps."""
    points = [(steps - j - k, j, k) for j in range(steps + 1) for k in range(steps + 1 - j)]
    return np.array(points) / steps


def _dragen_grid(images: Array, steps: int, shape: str) -> Array:
    """(n_points, 3): those of the FDA's DRAGen, which include some outside an obtuse triangle."""
    # In the images' plane, the corners are (0, 0), (base, 0) and (apex_x, height).
    first, second, third = images.reshape(3, -1).astype(np.float64)
    base = float(np.linalg.norm(second - first))
    apex_x = float((third - first) @ (second - first)) / (base or 1)
    height = np.sqrt(max(np.sum((third - first) ** 2) - apex_x**2, 0))
    if base == 0 or height <= 1e-6 * base:
        raise FaultlineError(
            "its images are equal or lie on one line, which `grid: dragen` cannot span. "
            "Remove the duplicate, or use another grid"
        )

    x = np.repeat(np.linspace(min(0, apex_x), max(base, apex_x), steps), steps)
    y = np.tile(np.linspace(0, height, steps), steps)
    if shape == "triangle":
        with np.errstate(divide="ignore", invalid="ignore"):
            upper_edge = np.where(x < apex_x, x / apex_x, (x - base) / (apex_x - base)) * height
        is_below = y < upper_edge
        x, y = x[is_below], y[is_below]
    if not len(x):
        raise FaultlineError(
            f"`grid: dragen` keeps no point of it at {steps} steps. Use more steps"
        )

    third_weight = y / height
    second_weight = (x - third_weight * apex_x) / base
    return np.column_stack([1 - second_weight - third_weight, second_weight, third_weight])


def _stretch_contrast(images: Array) -> Array:
    """Spread each channel of each (height, width, channels) image over [0, 1], as DRAGen does."""
    axes = (1, 2) if images.ndim > 2 else (1,)
    darkest = images.min(axis=axes, keepdims=True)
    span = np.ptp(images, axis=axes, keepdims=True)
    return (images - darkest) / np.where(span > 0, span, 1)
