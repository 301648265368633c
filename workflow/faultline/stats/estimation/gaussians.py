"""Classes as Gaussians with one covariance, fitted to samples whose classes are uncertain."""

import numpy as np

from faultline.arrays import Array

_SHRINKAGE = 0.3


def covariance(points: Array, chances: Array) -> tuple[Array, Array]:
    """The classes' means, and their common covariance, shrunk."""
    sizes = chances.sum(axis=0)
    means = chances.T @ points / (sizes[:, None] + 1e-6)
    within = (points.T @ points - (means.T * sizes) @ means) / len(points)
    even = (np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    return means, (1 - _SHRINKAGE) * within + _SHRINKAGE * even


def blended_logits(points: Array, chances: Array, logits: Array) -> Array:
    """One step of expectation maximisation, held near a model's own logits."""
    means, within = covariance(points, chances)
    weights = np.linalg.solve(within, means.T)
    return (points @ weights - np.sum(means * weights.T, axis=1) / 2) / 2 + logits / 4
