"""What both shift tests share: their result, and the distances between draws from two sets."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.distances import (
    CustomDistance,
    OfPoints,
    between,
    energy,
    find_distance,
)
from faultline.stages.shift.points import as_sets, standardiser
from faultline.stages.shift.pool import Pairing, effect_size, make_pool
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.sampling import derive_seed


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


class Comparison:
    """A reference X and a candidate Y, checked, standardised and pooled."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        ids: tuple[ArrayLike | None, ArrayLike | None],
        *,
        distance: str | OfPoints = "energy",
        calibration: str = "permutation",
        subsample: int,
        level: float = 0.05,
        seed: int,
    ) -> None:
        if calibration not in ("permutation", "published"):
            raise FaultlineError(f"calibration is {calibration!r}. Use permutation or published.")
        if not 0 < level < 1 or subsample < 2:
            raise FaultlineError("level must lie between 0 and 1, and subsample be at least 2.")
        self.x, self.y = as_sets(x, y)
        self.distance = find_distance(distance)
        self.level = level
        self.standardise = standardiser(self.x, self.y)
        self.rng = np.random.default_rng(seed)
        self.pool = make_pool(self.x, self.y, ids, subsample, self.standardise, self.rng)
        self.effect = effect_size(self.pool, np.random.default_rng(derive_seed(seed, "effect")))

    def distances(self, pairing: Pairing, counts: list[int], n_pairs: int) -> Array:
        first, second = self.pool.draw(pairing, counts, n_pairs, self.rng)
        if isinstance(self.distance, CustomDistance):
            points = self.pool.points
            pairs = zip(first, second, strict=True)
            return np.array([self.distance(points[a], points[b]) for a, b in pairs])
        return self.distance(self.pool.matrix, first, second)

    def null_distances(self, counts: list[int], permutations: int) -> Array:
        return self.distances("relabelled", counts, self._n_permutations(permutations))

    def _n_permutations(self, requested: int) -> int:
        """Enough to resolve the level."""
        return max(requested, math.ceil(5 / self.level) - 1)

    def p_value(self, subsample: int, permutations: int) -> float:
        """The energy distance gains from every row of the larger side. Others need equal sides."""
        if self.distance is energy:
            n_pairs = 1 + self._n_permutations(permutations)
            first, second = self.pool.draw_unequal(subsample, n_pairs, self.rng)
            observed, null = np.split(energy(self.pool.matrix, first, second), [1])
        else:
            counts = self.pool.counts(subsample, halved=False)
            null = self.null_distances(counts, permutations)
            observed = self.distances("xy", counts, 1)
        return float(p_values(observed, null)[0])

    def published_distances(self, other: Array, size: int, n_pairs: int) -> Array:
        """Between subsamples of X and of `other`, drawn as in the paper."""
        if n_pairs > 1 and size >= max(len(self.x), len(other)):
            return self.published_distances(other, size, 1).repeat(n_pairs)
        distances = [
            between(self.distance, self._resample(self.x, size), self._resample(other, size))
            for _ in range(n_pairs)
        ]
        return np.array(distances)

    def _resample(self, points: Array, size: int) -> Array:
        """With replacement and blind to ids, or all of a set that is no larger."""
        if size < len(points):
            points = points[self.rng.integers(len(points), size=size)]
        return self.standardise(points)

    def can_decide(self, counts: list[int]) -> bool:
        """Whether a shift could be significant, were it large enough."""
        return self.pool.size(counts) >= 2 and self.pool.min_p_value(counts) <= self.level

    def undecided(self) -> ShiftResult:
        n_x = sum(len(stratum.x) for stratum in self.pool.strata)
        n_y = sum(len(stratum.y) for stratum in self.pool.strata)
        return ShiftResult(
            shifted=None,
            effect_size=self.effect,
            note=f"{n_x} and {n_y} independent samples or ids are too few for a test at the level "
            f"{self.level:g}. Add more.",
        )


def p_values(observed: Array, null: Array) -> Array:
    """Permutation p-values. A distance that ties within rounding counts as reached."""
    tolerance = 1e-5 * np.abs(null).max() + 1e-9
    n_reached = (null >= np.reshape(observed, (-1, 1)) - tolerance).sum(axis=1)
    return (1 + n_reached) / (1 + len(null))
