"""How often removing or adding a feature flips the prediction, and whether the model uses it.

Each change has a control, its sham: a change of the same size that leaves the feature alone.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import paired_difference

Verdict = Literal["used", "unused", "undecided"]
_MIN_SAMPLES = 10
FLIP_COLUMNS = " ".join(
    f"{arm}_n {arm}_flips {arm}_sham {arm} {arm}_low {arm}_high" for arm in ("removed", "added")
)


@dataclass(frozen=True)
class FlipRates:
    """Of one change, on samples with distinct ids."""

    n_samples: int = 0
    real: float = np.nan
    sham: float = np.nan
    net: Estimate = UNKNOWN  # the real rate minus the sham's

    @staticmethod
    def of(flipped: Array, sham_flipped: Array) -> "FlipRates":
        n_samples = len(flipped)
        if n_samples < _MIN_SAMPLES:
            return FlipRates(n_samples)
        net = paired_difference(flipped, sham_flipped, groups=np.arange(n_samples))
        return FlipRates(n_samples, float(flipped.mean()), float(sham_flipped.mean()), net)


@dataclass(frozen=True)
class InterventionResult:
    """`removed` counts flips away from the class, and `added` flips to it."""

    removed: FlipRates
    added: FlipRates

    @property
    def verdict(self) -> Verdict:
        if grading.is_used(self.removed.net, self.added.net):
            return "used"
        added_rate = np.nan_to_num(self.added.real, nan=self.removed.real)
        mean_rate = (self.removed.real + added_rate) / 2
        ignored = grading.is_ignored(mean_rate, self.removed.net, self.added.net)
        return "unused" if ignored else "undecided"

    @property
    def flip_rate(self) -> float:
        """The larger of the two net rates."""
        return float(np.fmax(self.removed.net.value, self.added.net.value))

    def cells(self) -> dict[str, float]:
        """The result as columns of a table."""
        values: list[float] = []
        for arm in (self.removed, self.added):
            values += [arm.n_samples, arm.real, arm.sham, *arm.net]
        return dict(zip(FLIP_COLUMNS.split(), values, strict=True))
