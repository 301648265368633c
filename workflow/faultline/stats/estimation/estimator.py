"""Estimates accuracy without labels.

It first asks whether the model still answers, and whether a new mix of classes explains the
candidate's scores and embeddings. If not, three methods each guess the true classes, and so how far
accuracy has dropped: calibrated confidence, Gaussian clusters and nearest neighbours.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.components import PrincipalComponents, nearest_neighbours
from faultline.stats.estimation.constant_scores import ConstantScores, find_constant_scores
from faultline.stats.estimation.covariate_shift import ScoreSurrogate
from faultline.stats.estimation.label_shift import Observed, fits_class_mix
from faultline.stats.estimation.probabilities import (
    TemperatureScaling,
    adapt_to_label_shift,
    blended_logits,
    match_priors,
)
from faultline.stats.intervals import Estimate
from faultline.stats.sampling import group_folds, subsample

Method = Literal["class_mix", "shift", "constant"]
MAX_SAMPLES = 4000
_N_COMPONENTS = 48
_N_NEIGHBOURS = 10
_N_ITERATIONS = 15
_N_FOLDS = 5
_MIN_SAMPLES_PER_CLASS = 5
_DROP_FACTOR = 1.25  # the three methods see only part of a drop
_MAX_RISE = 0.02
_MAX_SURROGATE_CLASSES = 20
_FEW_OUTLIERS = 0.1  # a part of the reference's own population may have this many more


class _Indexable(Protocol):
    """An array, or a stand-in that reads only the rows that are asked for."""

    def __getitem__(self, indices: Array, /) -> Array: ...


@dataclass(frozen=True)
class ModelOutputs:
    """A model's outputs on some samples, with their ids and labels."""

    logits: Array  # (n_samples, n_classes)
    embeddings: Array  # (n_samples, n_features)
    ids: Array
    truth: Array  # negative for a sample with no label

    @staticmethod
    def subsample(
        logits: _Indexable, embeddings: Array, ids: Array, truth: Array, indices: Array
    ) -> "ModelOutputs":
        """On at most `MAX_SAMPLES` of `indices`."""
        kept = subsample(indices, MAX_SAMPLES, np.random.default_rng(0))
        return ModelOutputs(logits[kept], np.asarray(embeddings[kept]), ids[kept], truth[kept])

    @property
    def predicted(self) -> Array:
        return self.logits.argmax(axis=1)

    def p_correct(self, y_proba: Array) -> Array:
        """The probability that each prediction is right, if `y_proba` is true."""
        return y_proba[np.arange(len(y_proba)), self.predicted]


@dataclass(frozen=True)
class EstimatedAccuracy:
    method: Method
    accuracy: float
    p_correct: Array  # (n_samples,), of the candidate
    components: tuple[Array, Array]  # the reference's and the candidate's, on common axes


class AccuracyEstimator:
    """All of `reference` must be labelled. `standardise` is for a table's features."""

    def __init__(self, reference: ModelOutputs, standardise: bool = False) -> None:
        n_samples, n_classes = reference.logits.shape
        self.reference = reference
        self.calibration = TemperatureScaling.fit(reference.logits, reference.truth)
        self.priors = np.bincount(reference.truth, minlength=n_classes) / n_samples
        self.accuracy = float(np.mean(reference.predicted == reference.truth))
        self.has_enough_labels = n_samples >= _MIN_SAMPLES_PER_CLASS * np.count_nonzero(self.priors)
        self._standardise = standardise
        self._mean_logits = self.calibration(reference.logits).mean(axis=0)

    def estimate(self, candidate: ModelOutputs, *, may_be_mix: bool = True) -> EstimatedAccuracy:
        """`may_be_mix` is false where label shift has already been ruled out."""
        reference = self.reference
        components = self._project(candidate)
        reference_points, points = components
        constant = self.constant_scores(candidate)

        # For each method: its verdict on every prediction, and its mean on the reference.
        y_proba = scipy.special.softmax(self._centred_logits(candidate.logits), axis=1)
        by_method = [candidate.p_correct(y_proba)]
        on_reference = [self.accuracy]
        if self.has_enough_labels:
            folds = np.arange(len(points)) % _N_FOLDS
            votes = self._neighbour_votes(points, folds, reference_points)
            reference_votes = self._neighbour_votes(reference_points, self._folds, reference_points)
            before = Observed(reference.logits, reference_points, reference_votes, reference.ids)
            after = Observed(candidate.logits, points, votes, candidate.ids)
            if may_be_mix and not constant and fits_class_mix(before, reference.truth, after):
                p_correct = self.p_correct_under_label_shift(candidate)
                accuracy = float(p_correct.mean())
                return EstimatedAccuracy("class_mix", accuracy, p_correct, components)
            by_method.append(self._p_correct_by_clusters(candidate, points))
            on_reference.append(self._p_correct_by_clusters(reference, reference_points).mean())
            by_method.append(candidate.p_correct(votes))
            on_reference.append(reference.p_correct(reference_votes).mean())

        p_correct = np.mean(by_method, axis=0)
        if constant:
            accuracy = self.accuracy_if_constant(constant)
            return EstimatedAccuracy("constant", accuracy, p_correct, components)
        drop = max(_DROP_FACTOR * (np.mean(on_reference) - np.mean(by_method)), -_MAX_RISE)
        accuracy = float(np.clip(self.accuracy - drop, 0, 1))
        return EstimatedAccuracy("shift", accuracy, p_correct, components)

    def p_correct_under_label_shift(self, candidate: ModelOutputs) -> Array:
        """The probability that each prediction is right, if only the mix of classes has changed."""
        y_proba = adapt_to_label_shift(self.calibration(candidate.logits), self.priors)
        return candidate.p_correct(y_proba)

    def probabilities(self, outputs: ModelOutputs) -> Array:
        """Calibrated on the reference."""
        return scipy.special.softmax(self.calibration(outputs.logits), axis=1)

    def accuracy_under_covariate_shift(
        self, candidate: ModelOutputs, outliers: Estimate | None
    ) -> float | None:
        """For a table. None where many of its rows are `outliers`, which is their excess share, or
        where its features no longer explain its scores."""
        if outliers and outliers.low > _FEW_OUTLIERS:
            return None
        if not self.has_enough_labels or len(self.priors) > _MAX_SURROGATE_CLASSES:
            return None
        y_proba = self.probabilities(candidate)
        if not self._surrogate.explains(candidate.embeddings, y_proba):
            return None
        expected_before = self.reference.p_correct(self._reference_probabilities).mean()
        change = candidate.p_correct(y_proba).mean() - expected_before
        return float(np.clip(self.accuracy + change, 0, 1))

    @cached_property
    def _reference_probabilities(self) -> Array:
        return self.probabilities(self.reference)

    @cached_property
    def _surrogate(self) -> ScoreSurrogate:
        return ScoreSurrogate(self.reference.embeddings, self._reference_probabilities)

    def constant_scores(self, candidate: ModelOutputs) -> ConstantScores | None:
        reference = self.reference
        return find_constant_scores(
            reference.logits, reference.truth, reference.ids, candidate.logits, candidate.ids
        )

    def _project(self, candidate: ModelOutputs) -> tuple[Array, Array]:
        pooled = np.vstack([self.reference.embeddings, candidate.embeddings])
        project = PrincipalComponents.of(pooled, _N_COMPONENTS, standardise=self._standardise)
        return (
            project(self.reference.embeddings).astype(np.float64),
            project(candidate.embeddings).astype(np.float64),
        )

    def _centred_logits(self, logits: Array) -> Array:
        """Calibrated, and with their mean moved onto the reference's."""
        calibrated = self.calibration(logits)
        return calibrated - calibrated.mean(axis=0) + self._mean_logits

    def _p_correct_by_clusters(self, outputs: ModelOutputs, points: Array) -> Array:
        """The classes are fitted anew as Gaussians, at the reference's mix."""
        centred = self._centred_logits(outputs.logits)
        y_proba = match_priors(self.calibration(outputs.logits), self.priors)
        for _ in range(_N_ITERATIONS):
            y_proba = match_priors(blended_logits(points, y_proba, centred), self.priors)
        return outputs.p_correct(y_proba)

    @cached_property
    def _folds(self) -> Array:
        return group_folds(self.reference.ids, _N_FOLDS, np.random.default_rng(0))

    def _neighbour_votes(self, points: Array, folds: Array, reference_points: Array) -> Array:
        """(n_samples, n_classes): each class's share of a sample's nearest neighbours among the
        reference's other folds."""
        votes = np.zeros((len(points), len(self.priors)))
        for fold in np.unique(folds):
            pool = self._folds != fold
            if not pool.any():
                continue
            indices = np.flatnonzero(folds == fold)
            neighbours = nearest_neighbours(points[indices], reference_points[pool], _N_NEIGHBOURS)
            labels = self.reference.truth[pool][neighbours]
            np.add.at(votes, (indices[:, None], labels), 1 / labels.shape[1])
        return votes

    def accuracy_if_constant(self, constant: ConstantScores) -> float:
        """A constant answer is right as often as its class occurs, here at the reference's mix."""
        on_the_rest = (1 - constant.share) * self.accuracy
        return float(on_the_rest + constant.share * self.priors[constant.predicted])
