"""Principal components of embeddings, and nearest neighbours."""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stats.sampling import subsample

_MAX_FITTED_VALUES = 5_000_000
_BATCH_SIZE = 4096


@dataclass(frozen=True)
class PrincipalComponents:
    """A fitted projection. Call it on embeddings, which may be mapped from disk."""

    centre: Array  # (n_features,)
    axes: Array  # (n_features, n_components)

    @staticmethod
    def of(
        embeddings: Array, n_components: int, *, standardise: bool = False
    ) -> "PrincipalComponents":
        """Fit on a subsample, and leave out the axes along which nothing varies.

        `standardise` is for a table's features, whose units differ.
        """
        n_samples, n_features = embeddings.shape
        max_samples = min(5000, max(_MAX_FITTED_VALUES // n_features, 500))
        indices = subsample(np.arange(n_samples), max_samples, np.random.default_rng(0))
        points = np.asarray(embeddings[indices], np.float64)
        centre = points.mean(axis=0)
        scale = np.ones(n_features)
        if standardise:
            deviation = points.std(axis=0)
            scale = np.where(deviation > 0, deviation, 1)
        axes = _principal_axes((points - centre) / scale, n_components)
        if not axes.size:
            return PrincipalComponents(centre, np.zeros((n_features, 1)))
        return PrincipalComponents(centre, axes / scale[:, None])

    def __call__(self, embeddings: Array) -> Array:
        projected = np.empty((len(embeddings), self.axes.shape[1]), np.float32)
        for batch in batches(len(embeddings), _BATCH_SIZE):
            projected[batch] = (embeddings[batch] - self.centre) @ self.axes
        return projected


def _principal_axes(centred: Array, n_components: int) -> Array:
    """From the smaller of the Gram matrix and the scatter matrix."""
    # scikit-learn's PCA reverses half of the axes, and is 3 times slower on wide data if exact.
    is_wide = centred.shape[1] > len(centred)
    matrix = centred @ centred.T if is_wide else centred.T @ centred
    eigenvalues, eigenvectors = scipy.linalg.eigh(matrix)
    kept = np.flatnonzero(eigenvalues > 1e-10 * eigenvalues[-1])[::-1][:n_components]
    if is_wide:
        return centred.T @ eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
    return eigenvectors[:, kept]


def nearest_neighbours(points: Array, pool: Array, n_neighbours: int) -> Array:
    """(n_points, n_neighbours): indices into `pool`, the nearest first."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    search = NearestNeighbors(n_neighbors=min(n_neighbours, len(pool)), algorithm="brute")
    return search.fit(pool).kneighbors(points, return_distance=False)
