"""New logits from the old: scaled, moved, and with a change to the last layer's weights.

Refitting that layer follows Kirichenko, Izmailov and Wilson (2023). Only the change is fitted, and
a penalty holds it small.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.repair.samples import RepairSamples
from faultline.stages.repair.sites import Sites, SiteThreshold
from faultline.stages.repair.targets import Target
from faultline.stats.components import PrincipalComponents
from faultline.stats.estimation.probabilities import blended_logits

Method = Literal[
    "site thresholds", "temperature", "prior", "gentle refit", "refit", "self-trained refit"
]
Unlabelled = dict[str, RepairSamples]  # by dataset

_N_COMPONENTS = 256
_WHITENING_POWER = 0.35
_PENALTY = 3.0  # as a number of labels, so that it fades as they grow
# Larger inputs need smaller weights, so these scales say how lightly each part is penalised.
_BIAS_SCALE = 3.0
_EMBEDDING_SCALE = 8

# Masses in the loss, where the reference's is 1.
_TARGET_MASS = {"temperature": 1, "prior": 1, "gentle refit": 0.15, "refit": 0.7}
_SUBSET_MASS = 0.25  # of a subgroup's or slice's, where its whole dataset is a target too
_UNTARGETED_MASS = 0.3

MAX_PSEUDO_LABELS = 2000  # for a candidate
_PSEUDO_LABEL_COMPONENTS = 32
_PSEUDO_LABEL_ROUNDS = 15
_PSEUDO_LABEL_MASS = 3  # of all of them together, against all of the candidate's real labels


@dataclass(frozen=True)
class Correction:
    slope: float
    bias: Array  # (n_classes,)
    weights: Array | None = None  # (n_dimensions, n_classes), on the embeddings
    sites: Mapping[str, SiteThreshold] = field(default_factory=dict)  # no model's file holds these

    def __call__(self, samples: RepairSamples) -> Array:
        """Return the corrected logits."""
        logits = self.slope * samples.logits + self.bias
        for name, site in self.sites.items():
            logits[samples.datasets == name, 1] -= site.cut - samples.cut
        if self.weights is None:
            return logits
        return logits + samples.embeddings @ self.weights


def fit_correction(
    samples: RepairSamples, targets: list[Target], train_mask: Array, method: Method
) -> Correction:
    loss_weights = _loss_weights(samples, targets, train_mask, method)
    indices = np.flatnonzero(loss_weights)

    # A temperature makes the probabilities true. The others make the decisions right, so they
    # have a bias, and are fitted at the threshold.
    if method == "temperature":
        bias_input = 0.0
        offset = np.zeros(samples.n_classes)
    else:
        bias_input = _BIAS_SCALE
        offset = samples.offset
    features = np.full((len(indices), 1), bias_input, np.float32)
    projection = None
    if method in ("gentle refit", "refit"):
        assert samples.embeddings is not None
        projection = _whitened_components(samples.embeddings[indices])
        features = np.hstack([features, projection(samples.embeddings[indices])])

    logits = (samples.logits[indices] - offset).astype(np.float32)
    logits -= logits.mean(axis=1, keepdims=True)
    slope, coefficients = _fit_softmax_regression(
        logits, features, samples.y_true[indices], loss_weights[indices]
    )

    bias = features[0, 0] * coefficients[0] + (1 - slope) * offset
    if projection is None:
        return Correction(slope, bias)
    weights = projection.axes @ coefficients[1:]
    return Correction(slope, bias - projection.centre @ weights, weights)


def fit_site_thresholds(
    samples: RepairSamples, targets: list[Target], train_mask: Array, sites: Sites
) -> Correction:
    chosen = {
        target.dataset: sites.best(target.dataset, samples.take(target.mask & train_mask))
        for target in targets
    }
    return Correction(1, np.zeros(2), sites=chosen)


def _loss_weights(
    samples: RepairSamples, targets: list[Target], train_mask: Array, method: Method
) -> Array:
    """(n_samples,), summing to 1.

    A target has its classes balanced. The other datasets are in the loss so that they stay as
    they are, at the costs of errors that the threshold implies.
    """
    if method == "temperature":
        costs = np.ones(samples.n_samples)
    else:
        costs = np.exp(-np.clip(samples.cut, -5, 5) * samples.y_true)

    def spread(mass: float, mask: Array, *, balanced: bool) -> Array:
        weights = samples.weights * (mask & train_mask)
        if balanced:
            weights = weights / (np.bincount(samples.y_true, weights)[samples.y_true] + 1e-12)
        else:
            weights = weights * costs
        return mass * weights / (weights.sum() or 1)

    targeted_whole = {target.dataset for target in targets if not target.subject}
    masses = np.ones(len(targets))
    for index, target in enumerate(targets):
        if target.subject and target.dataset in targeted_whole:
            masses[index] = _SUBSET_MASS
    masses = masses * _TARGET_MASS[method] / np.sqrt(masses.sum())

    total = np.zeros(samples.n_samples)
    for target, mass in zip(targets, masses, strict=True):
        total += spread(mass, target.mask, balanced=not target.is_calibration)
    trading_recall = {target.dataset for target in targets if target.trades_recall}
    for name in samples.names:
        is_reference = name == samples.reference
        if is_reference or name not in targeted_whole:
            mass = 1 if is_reference else _UNTARGETED_MASS
            total += spread(mass, samples.datasets == name, balanced=name in trading_recall)
    return total / total.sum()


def _whitened_components(embeddings: Array) -> PrincipalComponents:
    """Partly whitened, so that a direction which the old model had no use for can be learned."""
    components = PrincipalComponents.of(embeddings, _N_COMPONENTS)
    deviations = components(embeddings).std(axis=0) + 1e-9
    scales = (deviations + 0.02 * deviations[0]) ** -_WHITENING_POWER
    axes = components.axes * scales / np.linalg.norm(deviations * scales) * _EMBEDDING_SCALE
    return PrincipalComponents(components.centre, axes)


def _fit_softmax_regression(
    logits: Array, features: Array, y_true: Array, weights: Array
) -> tuple[float, Array]:
    """Fit `slope * logits + features @ coefficients` by penalised cross-entropy.

    Returns the slope, and the coefficients as (n_features, n_classes).
    """
    n_samples, n_classes = logits.shape
    at_true_class = (np.arange(n_samples), y_true)
    penalty = _PENALTY * weights @ weights  # over the effective number of samples

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        slope = np.exp(parameters[0])
        coefficients = parameters[1:].reshape(-1, n_classes).astype(np.float32)
        log_proba = scipy.special.log_softmax(slope * logits + features @ coefficients, axis=1)
        loss = penalty * parameters @ parameters / 2 - weights @ log_proba[at_true_class]

        residuals = np.exp(log_proba)
        residuals[at_true_class] -= 1
        residuals *= weights[:, None]
        slope_gradient = slope * np.sum(residuals * logits)
        gradient = np.append(slope_gradient, features.T @ residuals.astype(np.float32))
        return loss, gradient + penalty * parameters

    start = np.zeros(1 + features.shape[1] * n_classes)
    optimum = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}
    ).x
    return float(np.exp(optimum[0])), optimum[1:].reshape(-1, n_classes)


def fit_self_trained(
    samples: RepairSamples, targets: list[Target], train_mask: Array, unlabelled: Unlabelled
) -> Correction:
    """Refit, then refit again with pseudo-labels, so that a few real labels go further."""
    first_fit = fit_correction(samples, targets, train_mask, "refit")
    parts = [samples.take(train_mask)]
    for name, pool in unlabelled.items():
        labelled = samples.take(train_mask & (samples.datasets == name))
        if labelled.n_samples:
            parts.append(_pseudo_label(labelled, pool, first_fit))
    extended = RepairSamples.joined(parts)

    added_datasets = extended.datasets[train_mask.sum() :]
    extended_targets = []
    for target in targets:
        added_mask = (added_datasets == target.dataset) & target.is_dataset_accuracy
        mask = np.append(target.mask[train_mask], added_mask)
        extended_targets.append(replace(target, mask=mask))
    return fit_correction(extended, extended_targets, np.ones(extended.n_samples, bool), "refit")


def _pseudo_label(
    labelled: RepairSamples, pool: RepairSamples, correction: Correction
) -> RepairSamples:
    """Return `pool` with guessed labels. Both are of one dataset."""
    both = RepairSamples.joined([labelled, pool])
    assert both.embeddings is not None
    components = PrincipalComponents.of(both.embeddings, _PSEUDO_LABEL_COMPONENTS)
    points = components(both.embeddings).astype(np.float64)
    one_hot = np.arange(both.n_classes) == labelled.y_true[:, None]

    model_logits = correction(both) - both.offset
    logits = model_logits
    for _ in range(_PSEUDO_LABEL_ROUNDS):
        y_proba = scipy.special.softmax(logits, axis=1)
        y_proba[: labelled.n_samples] = one_hot
        logits = blended_logits(points, y_proba, model_logits)

    y_guessed = logits[labelled.n_samples :].argmax(axis=1)
    weight = _PSEUDO_LABEL_MASS * labelled.weights.sum() / pool.n_samples
    return replace(pool, y_true=y_guessed, weights=np.full(pool.n_samples, weight))
