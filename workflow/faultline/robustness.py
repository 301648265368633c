"""Robustness tests: which changes to the input break a model, and what they exercise in it."""

from faultline.data.sounds import Sound
from faultline.stages.robustness.coverage import Bounds, Coverage, calculator, neurons
from faultline.stages.robustness.in_memory import robustness_test
from faultline.stages.robustness.perturbation import perturb
from faultline.stages.robustness.search import Flip, mildest_flip

__all__ = [
    "Bounds",
    "Coverage",
    "Flip",
    "Sound",
    "calculator",
    "mildest_flip",
    "neurons",
    "perturb",
    "robustness_test",
]
