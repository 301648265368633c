"""Shift tests on embeddings, after Betthauser, Chajewska, Diesendruck and Pesala (2022)."""

from faultline.stages.shift.comparison import ShiftResult
from faultline.stages.shift.distances import (
    energy_distance,
    local_energy_distance,
    persistence_distance,
)
from faultline.stages.shift.perturbation import perturbation_test
from faultline.stages.shift.subsample import subsample_test

__all__ = [
    "ShiftResult",
    "energy_distance",
    "local_energy_distance",
    "persistence_distance",
    "perturbation_test",
    "subsample_test",
]
