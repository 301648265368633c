"""The fixed grids, as barycentric weights of shape (points, 3)."""

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError


def lattice(steps: int) -> Array:
    """Every (i, j, k) / steps with i + j + k = steps."""
    points = [(steps - j - k, j, k) for j in range(steps + 1) for k in range(steps + 1 - j)]
    return np.array(points) / steps


def dragen(images: Array, steps: int, shape: str) -> Array:
    """The points of the FDA's DRAGen, which include some outside an obtuse triangle."""
    first, second, third = images.reshape(3, -1).astype(np.float64)
    base = float(np.linalg.norm(second - first))
    across = float((third - first) @ (second - first)) / (base or 1)
    height = np.sqrt(max(np.sum((third - first) ** 2) - across**2, 0))
    if base == 0 or height <= 1e-6 * base:
        raise FaultlineError(
            "its images are equal or lie on one line, which `grid: dragen` cannot span. "
            "Remove the duplicate, or use another grid"
        )
    xs, ys = np.linspace(min(0, across), max(base, across), steps), np.linspace(0, height, steps)
    x, y = np.repeat(xs, steps), np.tile(ys, steps)
    if shape == "triangle":
        with np.errstate(divide="ignore", invalid="ignore"):
            edge = np.where(x < across, x / across, (x - base) / (across - base)) * height
        x, y = x[y < edge], y[y < edge]
    if not len(x):
        raise FaultlineError(
            f"`grid: dragen` keeps no point of it at {steps} steps. Use more steps"
        )
    third_weight = y / height
    second_weight = (x - third_weight * across) / base
    return np.column_stack([1 - second_weight - third_weight, second_weight, third_weight])


def stretched(images: Array) -> Array:
    """Each channel of each (height, width, channels) image spread over [0, 1], as DRAGen does."""
    axes = (1, 2) if images.ndim > 2 else (1,)
    low, span = images.min(axis=axes, keepdims=True), np.ptp(images, axis=axes, keepdims=True)
    return (images - low) / np.where(span > 0, span, 1)
