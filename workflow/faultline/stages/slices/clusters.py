"""Clusters of embeddings, by spectral clustering (Ng, Jordan and Weiss, 2001)."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import scipy
from sklearn.cluster import KMeans

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.slices.search import LEAST_MEMBERS, Group, Population
from faultline.stats.components import PrincipalComponents, nearest_neighbours
from faultline.stats.sampling import subsample

_COUNTS = (2, 3, 4, 5, 6, 8, 11, 16, 24)
_DIMENSIONS, _FITTED, _LINKS, _RIVALS = 24, 1500, 9, 9
_PROJECTED, _BLOCK = 5000, 2**15  # rows that components are fitted on, and rows at a time
_CORE = 0.7  # of a cluster. Its rim is shared with its neighbours


def _by_blocks(measure: Callable[[slice], Array], count: int) -> Array:
    return np.concatenate([measure(part) for part in batches(count, _BLOCK)])


def _without_head(population: Population, points: Array, rng: np.random.Generator) -> Array:
    """Samples near the decision boundary always fail more, so those directions are taken out.
    Gives the principal components of what is left."""
    task, rows = population.task, population.rows
    truth = task.truth[rows]
    groups = pd.Series(rows).groupby(truth)
    means = pd.DataFrame({code: points[own].mean(axis=0, dtype=float) for code, own in groups}).T
    directions = [np.empty((points.shape[1], 0))]
    if 2 < len(means) <= points.shape[1] / 4:
        directions.append(means.diff().dropna().to_numpy().T)
    confused = np.append(truth[population.wrong], task.predicted[rows][population.wrong])
    classes = pd.Series(confused).value_counts().index[: min(_RIVALS, points.shape[1] // 8) + 1]
    if task.scored and len(classes) > 1:
        fitted = subsample(np.arange(len(points)), 2 * _FITTED, rng)
        logits = task.logits[fitted][:, classes]
        odds = logits[:, 1:] - logits[:, :1]
        directions.append(np.linalg.lstsq(points[fitted], odds - odds.mean(axis=0), rcond=1e-4)[0])
    basis = np.linalg.qr(np.hstack(directions))[0]

    def left(part: Array | slice) -> Array:
        centred = points[rows[part]] - means.loc[truth[part]].to_numpy()
        return centred - centred @ basis @ basis.T

    some = subsample(np.arange(len(rows)), _PROJECTED, np.random.default_rng(0))
    space = PrincipalComponents.of(left(some), _DIMENSIONS)
    return _by_blocks(lambda part: space(left(part)), len(rows))


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _spectrum(points: Array, fitted: Array) -> Array:
    """The leading eigenvectors of the graph of neighbours. Other rows take their neighbours'."""
    neighbours, size = nearest_neighbours(points, points[fitted], _LINKS), len(fitted)
    links = np.eye(size) * 1e-6
    links[np.arange(size)[:, None], neighbours[fitted]] = 1
    links += links.T
    scale = links.sum(axis=1) ** -0.5
    # All of them: LAPACK's solver for a subset fails where many samples have one embedding.
    _, ascending = scipy.linalg.eigh(links * scale * scale[:, None], driver="evd")
    vectors = ascending[:, ::-1][:, : _COUNTS[-1] + 1]
    placed = _by_blocks(lambda part: vectors[neighbours[part, :3]].mean(axis=1), len(points))
    placed[fitted] = vectors
    return placed


def _assigned(spectrum: Array, means: KMeans) -> tuple[Array, Array]:
    """Each row's cluster, and its distance there as a share of that to the next one."""

    def assign(part: slice) -> Array:
        distances = means.transform(_unit(spectrum[part]))
        two = np.partition(distances, 1, axis=1)
        return np.column_stack([distances.argmin(axis=1), two[:, 0] / (two[:, 1] + 1e-12)])

    labels, rim = _by_blocks(assign, len(spectrum)).T
    return labels, rim


def clusters(population: Population, points: Array, rng: np.random.Generator) -> Iterator[Group]:
    """At several sizes. Which rows are wrong plays no part in them."""
    own = _unit(_without_head(population, points, rng))
    fitted = subsample(np.arange(len(own)), _FITTED, rng)
    spectrum = _spectrum(own, fitted)
    for count in (count for count in _COUNTS if count * 4 * LEAST_MEMBERS <= len(own)):
        placed, means = (
            spectrum[:, : count + 1],
            KMeans(count, n_init=2, random_state=rng.integers(2**32)),
        )
        with warnings.catch_warnings(action="ignore"):  # that copies leave a cluster empty
            means.fit(_unit(placed[fitted]))
        labels, rim = _assigned(placed, means)
        for inside in (labels == label for label in np.unique(labels)):
            yield Group(population, inside & (rim <= np.quantile(rim[inside], _CORE)))
