"""Samples that are unlike anything in the reference.

A sample's score is its distance to its nearest neighbours there (Sun et al., 2022). Its conformal
p-value is that score's rank among those of reference samples that were held out (Bates et al.,
2023).
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.components import PrincipalComponents
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_p_value
from faultline.stats.sampling import group_folds, subsample

MIN_GROUPS = 50  # in the reference
_MAX_REFERENCE = 4000
_N_FOLDS = 5
_N_NEIGHBOURS = 10
_N_COMPONENTS = 128
_SHRINKAGE = 0.3  # of the mean variance, added to each before whitening
_LOCAL_WEIGHT = 0.5  # of the neighbours' own distances, since some classes are looser than others
_MIN_DIMENSIONS_FOR_ANGLES = 16
_TAILS = (0, 0.01, 0.025, 0.05)  # of the reference, in which the candidate's share is tested
_MIN_ENRICHMENT = 1.3
_MIN_EXCESS = 0.01
_MAX_SEARCHED = 1000
_QUICK_LEVEL = 0.002  # strict, since a monitor looks at window after window


class _Neighbourhood:
    """Some of the reference, in a space where every direction varies about alike."""

    def __init__(self, pool: Array) -> None:
        from sklearn.neighbors import NearestNeighbors  # slow to import

        self._components = PrincipalComponents.of(pool, _N_COMPONENTS)
        variances = self._components(pool).var(axis=0)
        floor = _SHRINKAGE * variances.mean() + 1e-12
        self._scales = np.sqrt(np.append(variances, 0) + floor)
        self._search = NearestNeighbors(n_neighbors=_N_NEIGHBOURS, algorithm="brute")
        self._search.fit(self._whiten(pool))
        self._own_distances = self._search.kneighbors()[0].mean(axis=1)
        self._smallest = 0.01 * self._own_distances.mean() + 1e-9  # so that copies score finitely

    def _whiten(self, points: Array) -> Array:
        """The last coordinate is the distance from all that the components span."""
        projected = self._components(points).astype(np.float64)
        squared_norms = np.sum((points - self._components.centre) ** 2, axis=1)
        residuals = np.sqrt(np.maximum(squared_norms - np.sum(projected**2, axis=1), 0))
        return (np.column_stack([projected, residuals]) / self._scales).astype(np.float32)

    def scores(self, points: Array) -> Array:
        distances, neighbours = self._search.kneighbors(self._whiten(points))
        usual = self._own_distances[neighbours].mean(axis=1) + self._smallest
        return (distances.mean(axis=1) + self._smallest) / usual**_LOCAL_WEIGHT


@dataclass(frozen=True)
class Excess:
    """How many more of the candidate's samples lie far out than of the reference's."""

    reference_share: float
    candidate_share: float
    excess: Estimate
    p_value: float

    def is_clear(self, level: float) -> bool:
        is_enriched = self.candidate_share >= _MIN_ENRICHMENT * self.reference_share
        return self.p_value <= level and is_enriched and self.excess.value >= _MIN_EXCESS


class NoveltyDetector:
    """`groups` must have `MIN_GROUPS`. A table's features are standardised, and a network's
    embeddings are compared by their directions and the logarithms of their lengths."""

    def __init__(self, embeddings: Array, groups: Array, *, is_tabular: bool) -> None:
        rng = np.random.default_rng(0)
        rows = subsample(np.arange(len(groups)), _MAX_REFERENCE, rng)
        reference = np.asarray(embeddings[rows], np.float64)
        self._by_angle = not is_tabular and reference.shape[1] >= _MIN_DIMENSIONS_FOR_ANGLES
        # A category that the reference lacks does not vary there, and must still count.
        deviations = reference.std(axis=0)
        self._units = np.where(deviations > 0, deviations, 0.1) if is_tabular else 1
        points = self._normalise(reference)
        self._groups = groups[rows]
        folds = group_folds(self._groups, _N_FOLDS, rng)
        self._folds = [_Neighbourhood(points[folds != fold]) for fold in range(_N_FOLDS)]
        self._held_out = self._score(points, folds)

    def _normalise(self, embeddings: Array) -> Array:
        points = embeddings / self._units
        if not self._by_angle:
            return points
        norms = np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
        return np.hstack([points / norms, np.log(norms)])

    def _score(self, points: Array, folds: Array) -> Array:
        scores = np.empty(len(points))
        for fold in np.unique(folds):
            scores[folds == fold] = self._folds[fold].scores(points[folds == fold])
        return scores

    def scores(self, embeddings: Array) -> Array:
        """Higher is stranger. Each sample meets as much of the reference as a held-out one did."""
        return self._score(self._normalise(embeddings), np.arange(len(embeddings)) % _N_FOLDS)

    def p_values(self, scores: Array) -> Array:
        n_lower = np.searchsorted(np.sort(self._held_out), scores * (1 - 1e-5), "left")
        return (1 + len(self._held_out) - n_lower) / (1 + len(self._held_out))

    def excess(self, scores: Array, groups: Array) -> Excess:
        """At whichever of a few distances it is clearest, allowing for their number."""
        tests = []
        for limit in np.quantile(self._held_out, 1 - np.array(_TAILS)) * (1 + 1e-5):
            before = Proportion.of(self._held_out > limit, self._groups)
            after = Proportion.of(scores > limit, groups)
            p_value = min(difference_p_value(after, before) * len(_TAILS), 1)
            tests.append((p_value, before, after))
        p_value, before, after = min(tests, key=lambda test: test[0])
        return Excess(before.share, after.share, difference_interval(after, before), p_value)

    def clear_excess(self, embeddings: Array, groups: Array) -> Estimate | None:
        """A quick look at some of the samples: the excess share of distant ones, if it is clear."""
        rows = subsample(np.arange(len(groups)), _MAX_SEARCHED, np.random.default_rng(0))
        excess = self.excess(self.scores(embeddings[rows]), groups[rows])
        return excess.excess if excess.is_clear(_QUICK_LEVEL) else None
