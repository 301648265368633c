"""Clusters of embeddings, by spectral clustering (Ng, Jordan and Weiss, 2001)."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import scipy
from sklearn.cluster import KMeans

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.slices.search import MIN_MEMBERS, Group, Stratum
from faultline.stats.components import PrincipalComponents, nearest_neighbours
from faultline.stats.sampling import subsample

_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8, 11, 16, 24)
_N_COMPONENTS = 24
_N_NEIGHBOURS = 9
_MAX_GRAPH_NODES = 1500
_MAX_REGRESSION_SAMPLES = 3000
_MAX_PCA_SAMPLES = 5000
_MAX_BOUNDARIES = 9  # decision boundaries that are projected out
_BATCH_SIZE = 2**15
_CORE_SHARE = 0.7  # of a cluster. Its rim is shared with its neighbours


def _in_batches(compute: Callable[[slice], Array], n_samples: int) -> Array:
    return np.concatenate([compute(batch) for batch in batches(n_samples, _BATCH_SIZE)])


def _normalise(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _decision_directions(
    stratum: Stratum, points: Array, class_means: pd.DataFrame, rng: np.random.Generator
) -> Array:
    """An orthonormal basis of the directions that tell the classes apart, in columns."""
    task = stratum.task
    n_dimensions = points.shape[1]
    directions = [np.empty((n_dimensions, 0))]
    if 2 < len(class_means) <= n_dimensions / 4:
        directions.append(class_means.diff().dropna().to_numpy().T)
    errors = stratum.indices[stratum.is_error]
    confused = pd.Series(np.append(task.truth[errors], task.predicted[errors]))
    most_confused = confused.value_counts().index[: min(_MAX_BOUNDARIES, n_dimensions // 8) + 1]
    if task.scored and len(most_confused) > 1:
        fitted = subsample(np.arange(len(points)), _MAX_REGRESSION_SAMPLES, rng)
        logits = task.logits[fitted][:, most_confused]
        log_odds = logits[:, 1:] - logits[:, :1]
        centred_odds = log_odds - log_odds.mean(axis=0)
        directions.append(np.linalg.lstsq(points[fitted], centred_odds, rcond=1e-4)[0])
    return np.linalg.qr(np.hstack(directions))[0]


def _residual_components(stratum: Stratum, points: Array, rng: np.random.Generator) -> Array:
    """The principal components that are left once the decision's directions are taken out.

    Samples near the decision boundary always fail more, and that makes them no slice.
    """
    indices = stratum.indices
    y_true = stratum.y_true
    by_class = pd.Series(indices).groupby(y_true)
    class_means = pd.DataFrame(
        {label: points[members].mean(axis=0, dtype=float) for label, members in by_class}
    ).T
    basis = _decision_directions(stratum, points, class_means, rng)

    def residuals(positions: Array | slice) -> Array:
        centred = points[indices[positions]] - class_means.loc[y_true[positions]].to_numpy()
        return centred - centred @ basis @ basis.T

    fitted = subsample(np.arange(len(indices)), _MAX_PCA_SAMPLES, np.random.default_rng(0))
    project = PrincipalComponents.of(residuals(fitted), _N_COMPONENTS)
    return _in_batches(lambda batch: project(residuals(batch)), len(indices))


def _spectral_embedding(points: Array, nodes: Array) -> Array:
    """The leading eigenvectors of the graph of neighbours among `nodes`.

    Each other sample gets the mean of its three nearest nodes.
    """
    neighbours = nearest_neighbours(points, points[nodes], _N_NEIGHBOURS)
    affinity = np.eye(len(nodes)) * 1e-6
    affinity[np.arange(len(nodes))[:, None], neighbours[nodes]] = 1
    affinity += affinity.T
    scale = affinity.sum(axis=1) ** -0.5
    # All of them: LAPACK's solver for a subset fails where many samples have one embedding.
    _, ascending = scipy.linalg.eigh(affinity * scale * scale[:, None], driver="evd")
    leading = ascending[:, ::-1][:, : _CLUSTER_COUNTS[-1] + 1]
    embedding = _in_batches(lambda batch: leading[neighbours[batch, :3]].mean(axis=1), len(points))
    embedding[nodes] = leading
    return embedding


def _assign_clusters(embedding: Array, kmeans: KMeans) -> tuple[Array, Array]:
    """Each sample's cluster, and its distance to that centre over its distance to the next."""
    labels = []
    ratios = []
    for batch in batches(len(embedding), _BATCH_SIZE):
        distances = kmeans.transform(_normalise(embedding[batch]))
        nearest_two = np.partition(distances, 1, axis=1)
        labels.append(distances.argmin(axis=1))
        ratios.append(nearest_two[:, 0] / (nearest_two[:, 1] + 1e-12))
    return np.concatenate(labels), np.concatenate(ratios, dtype=float)


def spectral_clusters(stratum: Stratum, points: Array, rng: np.random.Generator) -> Iterator[Group]:
    """The cores of clusters of several sizes. Which samples are errors plays no part in them."""
    components = _normalise(_residual_components(stratum, points, rng))
    nodes = subsample(np.arange(len(components)), _MAX_GRAPH_NODES, rng)
    eigenvectors = _spectral_embedding(components, nodes)
    for n_clusters in _CLUSTER_COUNTS:
        if n_clusters * 4 * MIN_MEMBERS > len(components):
            break
        embedding = eigenvectors[:, : n_clusters + 1]
        kmeans = KMeans(n_clusters, n_init=2, random_state=rng.integers(2**32))
        with warnings.catch_warnings(action="ignore"):  # that copies leave a cluster empty
            kmeans.fit(_normalise(embedding[nodes]))
        labels, ratios = _assign_clusters(embedding, kmeans)
        for label in np.unique(labels):
            in_cluster = labels == label
            in_core = ratios <= np.quantile(ratios[in_cluster], _CORE_SHARE)
            yield Group(stratum, in_cluster & in_core)
