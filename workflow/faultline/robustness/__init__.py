"""Robustness tests: which changes to the input break a model, and what they exercise in it."""

from faultline.data.sounds import Sound
from faultline.robustness.activations import Bounds, neurons
from faultline.robustness.calculators import Coverage, calculator
from faultline.robustness.perturbation import perturb
from faultline.robustness.runner import robustness_test
from faultline.robustness.search import Flip, mildest_flip

__all__ = [
    "Bounds", "Coverage", "Flip", "Sound", "calculator", "mildest_flip", "neurons", "perturb",
    "robustness_test",
]  # fmt: skip
