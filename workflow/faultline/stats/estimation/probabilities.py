"""Class probabilities: calibrated on the reference, and then adapted to new data.

Logits and probabilities have the shape (n_samples, n_classes), and priors (n_classes,).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array

_N_ITERATIONS = 100
_MIN_LOGIT = -30.0  # a logged probability of 0 is only a rounded one
_SHRINKAGE = 0.3


def bounded_logits(logits: Array) -> Array:
    """Each sample's logits, shifted so that the largest is 0, and clipped from below."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), _MIN_LOGIT)


@dataclass(frozen=True)
class TemperatureScaling:
    """Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar, 2020)."""

    inverse_temperature: float
    bias: Array

    @staticmethod
    def fit(logits: Array, y_true: Array) -> "TemperatureScaling":
        logits = bounded_logits(logits)
        samples = np.arange(len(y_true))
        ones = np.ones(len(y_true))

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            """Cross-entropy with an L2 penalty. The first parameter is the log of the scale."""
            scale = np.exp(parameters[0])
            log_proba = scipy.special.log_softmax(scale * logits + parameters[1:], axis=1)
            residuals = np.exp(log_proba)
            residuals[samples, y_true] -= 1
            gradient = np.append(scale * np.sum(residuals * logits), residuals.sum(axis=0))
            loss = parameters @ parameters / 2 - ones @ log_proba[samples, y_true]
            return loss, gradient + parameters

        start = np.zeros(logits.shape[1] + 1)
        fitted = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
        return TemperatureScaling(float(np.exp(fitted[0])), fitted[1:])

    def __call__(self, logits: Array) -> Array:
        """The calibrated logits."""
        return self.inverse_temperature * bounded_logits(logits) + self.bias


def match_priors(logits: Array, priors: Array) -> Array:
    """Probabilities whose means are `priors`: a cheap form of Lu et al. (2023).

    Sinkhorn's iteration finds a factor for each class and each sample.
    """
    y_proba = scipy.special.softmax(logits, axis=1).astype(np.float64) + 1e-30
    by_class = np.ascontiguousarray(y_proba.T)  # products along the samples are quickest so
    sample_factors = np.ones(len(y_proba))
    for _ in range(_N_ITERATIONS):
        class_factors = priors * len(y_proba) / (by_class @ sample_factors)
        sample_factors = 1 / (class_factors @ by_class)
    return sample_factors[:, None] * y_proba * class_factors


def adapt_to_label_shift(logits: Array, reference_priors: Array) -> Array:
    """Probabilities at the mix of classes that explains the logits best.

    This is the expectation maximisation of Saerens, Latinne and Decaestecker (2002). The logits
    were calibrated at `reference_priors`.
    """
    likelihoods = scipy.special.softmax(logits, axis=1) / np.maximum(reference_priors, 1e-9)
    by_class = np.ascontiguousarray(likelihoods.T) + 1e-30  # as in `match_priors`
    priors = reference_priors
    for _ in range(_N_ITERATIONS - 1):
        priors = priors * (by_class @ (1 / (priors @ by_class))) / len(logits)
    y_proba = likelihoods * priors + 1e-30
    return y_proba / y_proba.sum(axis=1, keepdims=True)


def fit_class_gaussians(points: Array, y_proba: Array) -> tuple[Array, Array]:
    """The classes' means and their shared, shrunk covariance, from soft labels."""
    class_sizes = y_proba.sum(axis=0)
    means = y_proba.T @ points / (class_sizes[:, None] + 1e-6)
    covariance = (points.T @ points - (means.T * class_sizes) @ means) / len(points)
    spherical = (np.trace(covariance) / len(covariance) + 1e-9) * np.eye(len(covariance))
    return means, (1 - _SHRINKAGE) * covariance + _SHRINKAGE * spherical


def blended_logits(points: Array, y_proba: Array, logits: Array) -> Array:
    """One step of expectation maximisation for Gaussian classes, held near the model's logits."""
    means, covariance = fit_class_gaussians(points, y_proba)
    weights = np.linalg.solve(covariance, means.T)
    discriminants = points @ weights - np.sum(means * weights.T, axis=1) / 2
    return discriminants / 2 + logits / 4
