"""What a shift test found."""

from dataclasses import dataclass, field

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import UNKNOWN, Estimate


def _empty() -> Array:
    return np.empty(0)


@dataclass(frozen=True, kw_only=True)
class ShiftResult:
    """The fields from `boundary` on belong to the perturbation test."""

    shifted: bool | None
    """None where the data cannot decide; `note` then says why."""
    p_value: float = np.nan
    effect_size: Estimate = UNKNOWN
    """(value, low, high), in standard deviations per dimension."""
    yes: int = 0
    no: int = 0
    subsample: int = 0
    """Points a side behind `d_xx` and `d_xy`."""
    d_xx: Array = field(default_factory=_empty, repr=False)
    d_xy: Array = field(default_factory=_empty, repr=False)
    p_values: Array = field(default_factory=_empty, repr=False)
    """One for each repeat."""
    note: str = ""
    boundary: float = np.nan
    threshold: float = np.nan
    noise: Array = field(default_factory=_empty, repr=False)
    noise_criterion: Array = field(default_factory=_empty, repr=False)
    """(levels, draws)"""
    noise_distance: Array = field(default_factory=_empty, repr=False)
    """(levels, draws)"""

    @property
    def fit_score(self) -> float:
        """The share of repeats that agree with the verdict."""
        if self.shifted is None or not self.yes + self.no:
            return np.nan
        return (self.yes if self.shifted else self.no) / (self.yes + self.no)
