"""A floor under the accuracy: the disagreement discrepancy of Rosenfeld and Garg (2023).

A critic, a second last layer, is fitted to agree with the model on the reference and to disagree
on the candidate. The floor assumes that the truth is no more hostile than that. The critic sees
only the scores and the first principal components, so the floor is tighter than the published one.
"""

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.estimation.probabilities import bounded_logits
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval
from faultline.stats.sampling import group_folds

_N_COMPONENTS = 6
_L2_PENALTY = 1e-3
_RIDGE = 0.1


def disagreement_discrepancy(
    reference: ModelOutputs, candidate: ModelOutputs, components: tuple[Array, Array]
) -> Estimate:
    """How much more the critic disagrees on the candidate, on ids that it was not fitted on."""
    x_reference, x_candidate = _standardise(
        _features(reference, components[0]), _features(candidate, components[1])
    )
    rng = np.random.default_rng(0)
    reference_folds = group_folds(reference.ids, 2, rng)
    candidate_folds = group_folds(candidate.ids, 2, rng)
    if not (reference_folds.any() and candidate_folds.any()):
        return Estimate(1, 0, 1)

    one_hot = np.eye(reference.logits.shape[1])
    critic_on_reference = np.zeros(len(x_reference), int)
    critic_on_candidate = np.zeros(len(x_candidate), int)
    for fold in (0, 1):
        reference_test = reference_folds == fold
        candidate_test = candidate_folds == fold
        weights = _fit_critic(
            x_reference[~reference_test],
            one_hot[reference.predicted[~reference_test]],
            x_candidate[~candidate_test],
            one_hot[candidate.predicted[~candidate_test]],
        )
        critic_on_reference[reference_test] = (x_reference @ weights).argmax(axis=1)[reference_test]
        critic_on_candidate[candidate_test] = (x_candidate @ weights).argmax(axis=1)[candidate_test]
    return difference_interval(
        Proportion.of(critic_on_candidate != candidate.predicted, candidate.ids),
        Proportion.of(critic_on_reference != reference.predicted, reference.ids),
    )


def separability(
    reference: ModelOutputs, candidate: ModelOutputs, components: tuple[Array, Array]
) -> float:
    """From 0, where the two sets overlap wholly, to 1, where they lie apart.

    It is Youden's index of a linear discriminant, on ids that it was not fitted on. Where the sets
    lie apart, the reference says little of the candidate (Ben-David et al., 2010).
    """
    scale = np.vstack(components).std(axis=0) + 1e-9
    x_reference, x_candidate = (points / scale for points in components)
    rng = np.random.default_rng(0)
    reference_folds = group_folds(reference.ids, 2, rng)
    candidate_folds = group_folds(candidate.ids, 2, rng)
    if not (reference_folds.any() and candidate_folds.any()):
        return 1.0
    indices = []
    for fold in (0, 1):
        sides = [x_reference[reference_folds != fold], x_candidate[candidate_folds != fold]]
        means = np.array([side.mean(axis=0) for side in sides])
        covariance = sum(np.atleast_2d(np.cov(side.T, bias=True)) for side in sides) / 2
        direction = np.linalg.solve(covariance + _RIDGE * np.eye(len(scale)), means[1] - means[0])
        midpoint = means.mean(axis=0) @ direction
        found = np.mean(x_candidate[candidate_folds == fold] @ direction > midpoint)
        mistaken = np.mean(x_reference[reference_folds == fold] @ direction > midpoint)
        indices.append(found - mistaken)
    return max(float(np.mean(indices)), 0.0)


def _features(outputs: ModelOutputs, components: Array) -> Array:
    features = np.hstack([bounded_logits(outputs.logits), components[:, :_N_COMPONENTS]])
    logits = features[:, : outputs.logits.shape[1]]
    logits -= logits.mean(axis=1, keepdims=True)
    return features


def _standardise(reference: Array, candidate: Array) -> tuple[Array, Array]:
    """Both get a column of ones, for the intercept."""
    centre = reference.mean(axis=0)
    scale = np.vstack([reference, candidate]).std(axis=0) / 2 + reference.std(axis=0) / 2

    def transform(features: Array) -> Array:
        return np.column_stack([(features - centre) / (scale + 1e-9), np.ones(len(features))])

    return transform(reference), transform(candidate)


def _fit_critic(x_agree: Array, y_agree: Array, x_disagree: Array, y_disagree: Array) -> Array:
    """Weights (n_features, n_classes). Each `y` holds the model's predictions, one-hot."""
    n_classes = y_agree.shape[1]
    # The predicted class's logit, less the mean of the others.
    contrast = (y_disagree * n_classes - 1) / (n_classes - 1)

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, n_classes)
        log_proba = scipy.special.log_softmax(x_agree @ weights, axis=1)
        margins = np.sum(x_disagree @ weights * contrast, axis=1)
        loss = np.logaddexp(0, margins).mean() - np.sum(log_proba * y_agree) / len(x_agree)
        gradient = x_agree.T @ (np.exp(log_proba) - y_agree) / len(x_agree)
        slopes = contrast * scipy.special.expit(margins)[:, None]
        gradient += x_disagree.T @ slopes / len(x_disagree)
        return loss + _L2_PENALTY * flat @ flat / 2, gradient.ravel() + _L2_PENALTY * flat

    start = np.zeros(x_agree.shape[1] * n_classes)
    solution = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    return solution.x.reshape(-1, n_classes)
