"""The probability that each label is wrong, after Northcutt, Jiang and Chuang (2021).

Two things speak for a sample's class, its label aside: the model, and its neighbours' labels. The
most confident samples show how often each class gets each label. Allowing for that, the two
sources of evidence are weighted and calibrated on the labels as they are.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.parallel import batches
from faultline.stats.components import nearest_neighbours
from faultline.stats.sampling import group_folds, subsample

_N_FOLDS = 10
_MAX_POOL = 20_000  # samples among which neighbours are sought
_MAX_NEIGHBOURS = 30
_MIN_NEIGHBOURS = 3
_MIN_LOG_PROBA = -30.0  # a logged probability of 0 is only a rounded one
_BATCH_CELLS = 2_000_000  # rows times classes at a time
_MAX_CALIBRATION_SAMPLES = 50_000
_PRIOR_ERRORS = 6.0  # the wrong labels that a class needs before its own pattern of them counts


def labelled_neighbours(task: Predictions, points: Array, rng: np.random.Generator) -> Array | None:
    """Indices, shape (n_labelled, n_neighbours), or None if the samples are too few.

    No neighbour has the sample's own id, since the labels of one id err together.
    """
    indices = np.flatnonzero(task.truth >= 0)
    folds = group_folds(task.ids[indices], _N_FOLDS, rng)
    smallest_pool = len(indices) - np.bincount(folds, minlength=1).max()
    n_classes = len(np.unique(task.truth[indices]))
    n_neighbours = min(_MAX_NEIGHBOURS, smallest_pool // (3 * n_classes or 1))
    if n_neighbours < _MIN_NEIGHBOURS:
        return None
    neighbours = np.empty((len(indices), n_neighbours), np.int32)
    for fold in np.unique(folds):
        in_fold = folds == fold
        pool = subsample(indices[~in_fold], _MAX_POOL, rng)
        nearest = nearest_neighbours(points[indices[in_fold]], points[pool], n_neighbours)
        neighbours[in_fold] = pool[nearest]
    return neighbours


@dataclass(frozen=True)
class ClassEvidence:
    """What the model and the neighbours say of each labelled sample's class.

    Its methods take `positions` within `indices`.
    """

    task: Predictions
    indices: Array  # of the labelled samples
    votes: scipy.sparse.csr_array  # (n_labelled, n_classes): the neighbours' shares, or all zero

    @staticmethod
    def of(task: Predictions, neighbours: Array | None) -> "ClassEvidence":
        indices = np.flatnonzero(task.truth >= 0)
        shape = len(indices), len(task.classes)
        if neighbours is None:
            return ClassEvidence(task, indices, scipy.sparse.csr_array(shape))
        weights = 1 / np.sqrt(np.arange(neighbours.shape[1]) + 1)
        shares = np.tile(weights / weights.sum(), len(indices))
        columns = task.truth.astype(np.int32)[neighbours].ravel()
        row_starts = np.arange(0, neighbours.size + 1, len(weights), dtype=np.int32)
        votes = scipy.sparse.csr_array((shares, columns, row_starts), shape)
        return ClassEvidence(task, indices, votes)

    @property
    def labels(self) -> Array:
        return self.task.truth[self.indices]

    def batches(self, size: int) -> list[Array]:
        """All positions, `size` at a time."""
        positions = np.arange(len(self.indices))
        return [positions[batch] for batch in batches(len(positions), size)]

    def model_log_proba(self, positions: Array) -> Array:
        """Shape (n_positions, n_classes), whatever the model's threshold."""
        logits = self.task.model_logits[self.indices[positions]].astype(np.float64)
        logits[:, -1] += self.task.cut
        log_proba = scipy.special.log_softmax(logits, axis=1)
        if not self.task.normalised:
            return np.maximum(log_proba, _MIN_LOG_PROBA)
        smallest = log_proba[log_proba > _MIN_LOG_PROBA].min()
        return np.maximum(log_proba, max(smallest - 1, _MIN_LOG_PROBA))

    def neighbour_log_proba(self, positions: Array) -> Array:
        """The logarithm of the neighbours' smoothed shares, shape (n_positions, n_classes)."""
        return np.log(self.votes[positions].toarray() + 1 / _MAX_NEIGHBOURS)


def estimate_noise_matrix(y_pred: Array, labels: Array, n_classes: int, noise_rate: float) -> Array:
    """P(label | true class), with a row for each true class.

    It is counted on samples whose predicted class is taken as true, and scaled so that the share
    `noise_rate` of all labels is wrong.
    """
    counts = np.zeros((n_classes, n_classes))
    np.add.at(counts, (y_pred, labels), 1)
    disagreement = max(np.mean(y_pred != labels), noise_rate)
    smoothed_counts = (1 - np.eye(n_classes)) * (counts + _PRIOR_ERRORS / (n_classes - 1))
    smoothed_sizes = counts.sum(axis=1, keepdims=True) + _PRIOR_ERRORS / disagreement
    flip_rates = smoothed_counts / smoothed_sizes * noise_rate / disagreement
    # Most labels of every class are taken to be right.
    flip_rates /= np.maximum(flip_rates.sum(axis=1, keepdims=True) / 0.49, 1)
    return flip_rates + np.diag(1 - flip_rates.sum(axis=1))


def _posterior(priors: Array, likelihoods: Array) -> Array:
    joint = priors * likelihoods
    return joint / joint.sum(axis=1, keepdims=True)


def _fit_weights(evidence: ClassEvidence, positions: Array, noise_matrix: Array) -> Array:
    """The model's weight, the neighbours' weight, and then a bias for each class."""
    n_classes = len(noise_matrix)
    likelihoods = noise_matrix.T[evidence.labels[positions]]
    inputs = np.stack(
        [evidence.model_log_proba(positions), evidence.neighbour_log_proba(positions)]
    )

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        priors = scipy.special.softmax(np.tensordot(weights[:2], inputs, 1) + weights[2:], axis=1)
        log_likelihood = np.log((priors * likelihoods).sum(axis=1)).sum()
        residuals = priors - _posterior(priors, likelihoods)
        gradient = np.append(np.tensordot(inputs, residuals), residuals.sum(axis=0)) + weights
        return weights @ weights / 2 - log_likelihood, gradient

    start = np.append([0.5, 0.5], np.zeros(n_classes))
    bounds = scipy.optimize.Bounds(np.append([0.01, 0], np.full(n_classes, -np.inf)))
    fit = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 60}
    )
    return fit.x


def score_labels(
    evidence: ClassEvidence, noise_matrix: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each labelled sample: the probability of a wrong label, and the likeliest other class."""
    labels = evidence.labels
    batch_size = _BATCH_CELLS // len(noise_matrix)
    fitted = subsample(np.arange(len(labels)), min(batch_size, _MAX_CALIBRATION_SAMPLES), rng)
    weights = _fit_weights(evidence, fitted, noise_matrix)
    scores = []
    suggested = []
    for positions in evidence.batches(batch_size):
        logits = (
            weights[0] * evidence.model_log_proba(positions)
            + weights[1] * evidence.neighbour_log_proba(positions)
            + weights[2:]
        )
        priors = scipy.special.softmax(logits, axis=1)
        other_classes = _posterior(priors, noise_matrix.T[labels[positions]])
        other_classes[np.arange(len(positions)), labels[positions]] = 0
        scores.append(other_classes.sum(axis=1))
        suggested.append(other_classes.argmax(axis=1))
    return np.concatenate(scores), np.concatenate(suggested)
