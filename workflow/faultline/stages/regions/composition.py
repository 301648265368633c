"""The share of a triplet's triangle that a model gives to each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.parallel import batches
from faultline.stages.regions import grids
from faultline.stages.regions.adaptive import adaptive_shares

Predict = Callable[[Array], Array]

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, kw_only=True)
class Composition:
    shares: Array
    """(classes,), summing to 1."""
    model_calls: int
    """The number of virtual images scored."""


def virtual_images(images: Array, weights: Array) -> Array:
    """Weighted means of three images, by one matrix product."""
    mixed = weights.astype(images.dtype) @ images.reshape(3, -1)
    return mixed.reshape(len(weights), *images.shape[1:])


def logits_at(predict: Predict, images: Array, weights: Array) -> Array:
    """(points, classes) for the virtual images at these weights, mixed a batch at a time."""
    parts = batches(len(weights), max(1, _VALUES_AT_ONCE // images[0].size))
    found = [np.asarray(predict(virtual_images(images, weights[part]))) for part in parts]
    logits = np.concatenate(found).reshape(len(weights), -1).astype(np.float64)
    if not np.isfinite(logits).all():
        raise FaultlineError("The model gave NaN or infinity for a virtual image. Check its input.")
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits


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
    (n, classes), or to one logit each, which is above 0 for the second class. For `dragen` the
    images are (3, height, width, channels) in [0, 1]. The options are those of the config.

    >>> found = composition(lambda batch: batch @ [1, -1, -1], np.eye(3))
    >>> found.shares.round(6).tolist()
    [0.75, 0.25]
    """
    corners = np.asarray(images)
    corners = corners if corners.dtype == np.float64 else corners.astype(np.float32)
    if corners.shape[:1] != (3,):
        raise FaultlineError(f"images has the shape {corners.shape}. Give three, along axis 0.")
    if tolerance <= 0 or steps < 1 or shape not in ("triangle", "rectangle"):
        raise FaultlineError(
            "tolerance and steps must be positive, and shape triangle or rectangle."
        )
    if grid == "adaptive":
        shares, calls = adaptive_shares(lambda at: logits_at(predict, corners, at), tolerance)
        return Composition(shares=shares, model_calls=calls)
    if grid == "lattice":
        logits = logits_at(predict, corners, grids.lattice(steps))
    elif grid == "dragen":
        weights = grids.dragen(corners, steps, shape)
        logits = logits_at(lambda batch: predict(grids.stretched(batch)), corners, weights)
    else:
        raise FaultlineError(f"There is no grid {grid!r}. Use adaptive, lattice or dragen.")
    counts = np.bincount(logits.argmax(axis=1), minlength=logits.shape[1])
    return Composition(shares=counts / len(logits), model_calls=len(logits))
