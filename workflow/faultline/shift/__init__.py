"""Shift tests on embeddings, after Betthauser, Chajewska, Diesendruck and Pesala (2022)."""

from faultline.shift.distances import energy_distance, local_energy_distance, persistence_distance
from faultline.shift.perturbation import perturbation_test
from faultline.shift.result import ShiftResult
from faultline.shift.subsample import subsample_test

__all__ = [
    "ShiftResult",
    "energy_distance",
    "local_energy_distance",
    "persistence_distance",
    "perturbation_test",
    "subsample_test",
]
