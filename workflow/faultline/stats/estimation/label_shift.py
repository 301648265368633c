"""Tests the assumption of label shift: that only the mix of classes has changed.

Under it, the mean of any function of a sample is, on the candidate, a mix of that function's means
in the reference's classes, and the same mix for every function (Lipton, Wang and Smola, 2018).
A model that takes one class for another also changes the predicted shares, but it leaves scores
between the classes, or scores that its embeddings do not bear out.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.estimation.probabilities import fit_class_gaussians
from faultline.stats.intervals import effective_n_groups

_LEVEL = 0.05  # of the test on all the indicators together
_TOLERANCE = 0.002  # the share of the samples by which an indicator may be off, beyond chance
_MARGIN_QUANTILES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
_FEW_CLASSES = 10
_HISTOGRAM_BINS = 12
# The Mahalanobis distance that may remain between the means, and its share of the whole distance.
_REMAINING_DISTANCE = 0.8
_REMAINING_SHARE = 0.6
_MAX_DEVIATIONS = 2.5
_SUM_TO_ONE = 1e3  # the weight of that constraint in a least-squares fit


@dataclass(frozen=True)
class Observed:
    """What can be seen of a dataset without its labels."""

    logits: Array  # (n_samples, n_classes)
    components: Array  # (n_samples, n_components), of the embeddings
    neighbour_votes: Array  # (n_samples, n_classes): the labels of near reference samples
    groups: Array


def fits_class_mix(reference: Observed, y_true: Array, candidate: Observed) -> bool:
    """Whether one mix of the reference's classes explains the candidate, but for chance."""
    labels = np.unique(y_true, return_inverse=True)[1]
    if not _mean_embedding_fits(reference, labels, candidate):
        return False
    return _indicators_fit(reference, labels, candidate)


def _best_mix(class_means: Array, target: Array) -> Array:
    """The classes' shares whose mix of `class_means` lies nearest to `target`."""
    system = np.vstack([class_means.T, np.full(len(class_means), _SUM_TO_ONE)])
    values = np.append(target, _SUM_TO_ONE)
    return scipy.optimize.nnls(system, values, maxiter=50 * len(class_means))[0]


def _mean_embedding_fits(reference: Observed, labels: Array, candidate: Observed) -> bool:
    """Whether the candidate's mean embedding lies near a mix of the classes' means."""
    before = reference.components
    after = candidate.components
    if before.shape[1] <= 2:  # along so few axes any mean is a mix, so histograms are compared
        edges = np.quantile(before[:, 0], np.linspace(0, 1, _HISTOGRAM_BINS + 1)[1:-1])
        before = np.eye(_HISTOGRAM_BINS)[np.searchsorted(edges, before[:, 0])]
        after = np.eye(_HISTOGRAM_BINS)[np.searchsorted(edges, after[:, 0])]
    priors = np.bincount(labels) / len(labels)
    class_means, covariance = fit_class_gaussians(before, np.eye(len(priors))[labels])
    whiten = np.linalg.cholesky(np.linalg.inv(covariance))
    variance = np.mean(np.sum(((before - class_means[labels]) @ whiten) ** 2, axis=1))
    class_means = class_means @ whiten
    centre = after.mean(axis=0) @ whiten
    mix = _best_mix(class_means, centre)
    by_chance = variance * (
        mix**2 @ (1 / priors) / effective_n_groups(reference.groups)
        + 1 / effective_n_groups(candidate.groups)
    )
    remaining = np.sum((centre - mix @ class_means) ** 2)
    total = np.sum((centre - priors @ class_means) ** 2)
    allowed = min(_REMAINING_DISTANCE**2, _REMAINING_SHARE**2 * total)
    # By chance it is about chi-squared, which varies more the fewer dimensions it has.
    chance_deviation = by_chance * np.sqrt(2 / before.shape[1])
    return bool(remaining - by_chance <= max(allowed, _MAX_DEVIATIONS * chance_deviation))


def _indicators(logits: Array, neighbour_votes: Array) -> Array:
    """(n_samples, n_indicators), each from 0 to 1: the predicted class, how far the neighbours
    agree with it, their votes, and the distribution of the margin between the top two logits."""
    n_samples, n_classes = logits.shape
    predicted = logits.argmax(axis=1)
    top_two = np.partition(logits, -2, axis=1)[:, -2:]
    margin = top_two[:, 1] - top_two[:, 0]
    agreement = neighbour_votes[np.arange(n_samples), predicted]
    subsets = [np.ones(n_samples, bool)]
    if n_classes <= _FEW_CLASSES:
        subsets += [predicted == code for code in np.unique(predicted)]
    columns = [
        predicted[:, None] == np.unique(predicted),
        neighbour_votes[:, neighbour_votes.any(axis=0)],
    ]
    for subset in subsets:
        edges = np.quantile(margin[subset], _MARGIN_QUANTILES)
        columns.append(subset[:, None] & (margin[:, None] <= edges))
        columns.append(subset * (1 - agreement))
        for values in (margin, logits.max(axis=1) - logits.mean(axis=1)):
            ranks = np.zeros(n_samples)
            ranks[subset] = scipy.stats.rankdata(values[subset]) / subset.sum() - 0.5
            columns.append(ranks)
    return np.column_stack(columns)


def _variance_of_mean(values: Array, groups: Array) -> Array:
    """One unseen group is allowed for, so that a constant indicator still has some variance."""
    n_groups = effective_n_groups(groups)
    return (values.var(axis=0) + 1 / n_groups) / n_groups


def _indicators_fit(reference: Observed, labels: Array, candidate: Observed) -> bool:
    """Whether the candidate's mean of every indicator is that of one mix of the classes."""
    pooled = _indicators(
        np.vstack([reference.logits, candidate.logits]),
        np.vstack([reference.neighbour_votes, candidate.neighbour_votes]),
    )
    before, after = np.split(pooled, [len(labels)])
    members = [labels == code for code in range(labels.max() + 1)]
    class_means = np.array([before[rows].mean(axis=0) for rows in members])
    means = after.mean(axis=0)

    def standard_errors(before: Array, after: Array, mix: Array) -> Array:
        """Of the candidate's means less the mix of the classes' means."""
        by_class = [_variance_of_mean(before[rows], reference.groups[rows]) for rows in members]
        return np.sqrt(_variance_of_mean(after, candidate.groups) + mix**2 @ np.array(by_class))

    errors = standard_errors(before, after, np.bincount(labels) / len(labels))
    weights = errors.min() / errors
    mix = _best_mix(class_means * weights, means * weights)

    # The fit absorbs part of the noise, so the errors are those of the samples' residuals.
    used = class_means[mix > 0]
    directions = used - used.mean(axis=0)  # in which a mix can move, since its shares sum to 1
    absorbed = (pooled * weights) @ np.linalg.pinv(directions * weights, rcond=1e-8) @ directions
    residuals = pooled - absorbed
    errors = standard_errors(residuals[: len(labels)], residuals[len(labels) :], mix)
    critical = -scipy.special.ndtri(_LEVEL / 2 / len(means))
    misfit = np.abs(means - mix @ class_means) - critical * errors
    return bool(misfit.max() <= _TOLERANCE)
