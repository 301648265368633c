"""Embeddings in fewer dimensions, and the nearest neighbours there."""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stats.folds import at_most

_FITTED_CELLS, _BLOCK = 5_000_000, 4096


@dataclass(frozen=True)
class Components:
    """Principal components. Calling it projects embeddings, which may lie on disk."""

    centre: Array
    axes: Array

    @staticmethod
    def of(embeddings: Array, count: int, *, standardise: bool = False) -> "Components":
        """`standardise` is for a table's features, whose units differ."""
        most = min(5000, max(_FITTED_CELLS // embeddings.shape[1], 500))
        rows = at_most(np.arange(len(embeddings)), most, np.random.default_rng(0))
        points = np.asarray(embeddings[rows], np.float64)
        centre, spread = points.mean(axis=0), points.std(axis=0)
        scale = np.where(spread > 0, spread, 1) if standardise else np.ones(len(centre))
        points = (points - centre) / scale
        wide = points.shape[1] > len(points)
        values, vectors = scipy.linalg.eigh(points @ points.T if wide else points.T @ points)
        kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1][:count]
        axes = points.T @ vectors[:, kept] / np.sqrt(values[kept]) if wide else vectors[:, kept]
        return Components(centre, axes / scale[:, None] if len(kept) else np.zeros((len(scale), 1)))

    def __call__(self, embeddings: Array) -> Array:
        found = np.empty((len(embeddings), self.axes.shape[1]), np.float32)
        for part in batches(len(embeddings), _BLOCK):
            found[part] = (embeddings[part] - self.centre) @ self.axes
        return found


def nearest(points: Array, pool: Array, count: int) -> Array:
    """(points, count): positions in `pool`, the nearest first."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    search = NearestNeighbors(n_neighbors=min(count, len(pool)), algorithm="brute").fit(pool)
    return search.kneighbors(points, return_distance=False)
