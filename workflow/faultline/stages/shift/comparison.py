"""The set-up that both tests share: checked sets, their pool, and distances between draws."""

import math

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.distances import between, distance_named
from faultline.stages.shift.effect import effect_size
from faultline.stages.shift.energy import energy
from faultline.stages.shift.points import as_sets, standardiser
from faultline.stages.shift.pool import make_pool
from faultline.stages.shift.result import ShiftResult
from faultline.stats.sampling import derive_seed


class Comparison:
    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        ids: tuple[ArrayLike | None, ArrayLike | None],
        *,
        distance: str = "energy",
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
        self.distance, self.level = distance_named(distance), level
        self.standardise = standardiser(self.x, self.y)
        self.rng = np.random.default_rng(seed)
        self.pool = make_pool(self.x, self.y, ids, subsample, self.standardise, self.rng)
        self.effect = effect_size(self.pool, np.random.default_rng(derive_seed(seed, "effect")))

    def distances(self, kind: str, counts: list[int], pairs: int) -> Array:
        return self.distance(self.pool.matrix, *self.pool.draw(kind, counts, pairs, self.rng))

    def null(self, counts: list[int], permutations: int) -> Array:
        """Distances after relabelling, enough of them to resolve the level."""
        return self.distances("relabelled", counts, self._enough(permutations))

    def _enough(self, permutations: int) -> int:
        return max(permutations, math.ceil(5 / self.level) - 1)

    def p_value(self, subsample: int, permutations: int) -> float:
        """The energy distance gains from every row of the larger side. Others need equal sides."""
        if self.distance is energy:
            drawn = self.pool.draw_unequal(subsample, 1 + self._enough(permutations), self.rng)
            observed, null = np.split(energy(self.pool.matrix, *drawn), [1])
        else:
            counts = self.pool.counts(subsample, halved=False)
            null, observed = self.null(counts, permutations), self.distances("xy", counts, 1)
        return float(p_values(observed, null)[0])

    def resampled(self, points: Array, size: int) -> Array:
        """A subsample as the paper draws it: with replacement and blind to ids, or all of a set
        that is no larger."""
        whole = size >= len(points)
        return self.standardise(
            points if whole else points[self.rng.integers(len(points), size=size)]
        )

    def published(self, other: Array, size: int, pairs: int) -> Array:
        if pairs > 1 and size >= max(len(self.x), len(other)):
            return self.published(other, size, 1).repeat(pairs)
        draws = ((self.resampled(self.x, size), self.resampled(other, size)) for _ in range(pairs))
        return np.array([between(self.distance, *pair) for pair in draws])

    def too_few(self, counts: list[int]) -> ShiftResult | None:
        """An undecided result, where no shift could be significant however large."""
        if self.pool.size(counts) >= 2 and self.pool.least_p(counts) <= self.level:
            return None
        x, y = (sum(len(getattr(s, side)) for s in self.pool.strata) for side in "xy")
        return ShiftResult(
            shifted=None,
            effect_size=self.effect,
            note=f"{x} and {y} independent samples or ids are too few for a test at the level "
            f"{self.level:g}. Add more.",
        )


def p_values(observed: Array, null: Array) -> Array:
    """Permutation p-values. A distance that ties within rounding counts as reached."""
    slack = 1e-5 * np.abs(null).max() + 1e-9
    return (1 + (null >= np.reshape(observed, (-1, 1)) - slack).sum(axis=1)) / (1 + len(null))
