"""How often a change flips the prediction beyond what a sham does, and the verdict on that."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import paired_difference

Use = Literal["used", "unused", "undecided"]
_LEAST = 10
COLUMNS = " ".join(
    f"{arm}_n {arm}_flips {arm}_sham {arm} {arm}_low {arm}_high" for arm in ("removed", "added")
)


@dataclass(frozen=True)
class Flips:
    """Of one change, on samples of different ids."""

    count: int = 0
    real: float = np.nan
    sham: float = np.nan
    net: Estimate = UNKNOWN

    @staticmethod
    def of(real: Array, sham: Array) -> "Flips":
        if len(real) < _LEAST:
            return Flips(len(real))
        net = paired_difference(real, sham, np.arange(len(real)))
        return Flips(len(real), float(real.mean()), float(sham.mean()), net)


@dataclass(frozen=True)
class Outcome:
    """`removed` counts flips away from the class, and `added` flips to it."""

    removed: Flips
    added: Flips

    @property
    def verdict(self) -> Use:
        if grading.is_used(self.removed.net, self.added.net):
            return "used"
        flips = (self.removed.real + np.nan_to_num(self.added.real, nan=self.removed.real)) / 2
        ignored = grading.is_ignored(flips, self.removed.net, self.added.net)
        return "unused" if ignored else "undecided"

    @property
    def flip_rate(self) -> float:
        """The larger of the two, beyond the sham."""
        return float(np.fmax(self.removed.net.value, self.added.net.value))

    def cells(self) -> dict[str, float]:
        arms = self.removed, self.added
        values = (one for arm in arms for one in (arm.count, arm.real, arm.sham, *arm.net))
        return dict(zip(COLUMNS.split(), values, strict=True))
