"""The pooled points of a test, draws from them that keep an id's rows together, and effect size.

Relabelling is exact only among ids that bring equally many rows. So ids are ranked by size into
strata, and within a stratum every id of both sides brings the same number of rows.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.points import pairwise
from faultline.stats.intervals import UNKNOWN, Estimate

Pairing = Literal["xx", "xy", "relabelled"]  # where the two subsamples of a pair come from

_IDS_PER_STRATUM = 6
_MAX_STRATA = 8
_N_RESAMPLES = 200


@dataclass(frozen=True)
class Stratum:
    x: Array  # (n_ids, rows per id): positions in the pool
    y: Array


@dataclass(frozen=True)
class Pool:
    points: Array
    rows: Array  # of each point, in the set that it came from
    strata: list[Stratum]

    @cached_property
    def matrix(self) -> Array:
        return pairwise(self.points)

    def counts(self, subsample: int, *, halved: bool) -> list[int]:
        """Ids per stratum in a subsample. `halved` leaves room for two disjoint ones from X."""
        n_subsamples = 2 if halved else 1
        available = [min(len(stratum.x) // n_subsamples, len(stratum.y)) for stratum in self.strata]
        scale = min(1, subsample / max(self.size(available), 1))
        return [max(int(count * scale + 1e-9), min(count, 1)) for count in available]

    def size(self, counts: list[int]) -> int:
        """The points in a subsample with so many ids per stratum."""
        pairs = zip(counts, self.strata, strict=True)
        return sum(count * stratum.x.shape[1] for count, stratum in pairs)

    def draw(
        self, pairing: Pairing, counts: list[int], n_pairs: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Pairs of disjoint subsamples, each (n_pairs, size)."""

        def choose(ids: Array, count: int) -> Array:
            orders = np.array([rng.permutation(len(ids))[:count] for _ in range(n_pairs)])
            return ids[orders].reshape(n_pairs, -1)

        firsts = []
        seconds = []
        for stratum, count in zip(self.strata, counts, strict=True):
            if pairing == "xy":
                first = choose(stratum.x, count)
                second = choose(stratum.y, count)
            else:
                ids = stratum.x if pairing == "xx" else np.vstack([stratum.x, stratum.y])
                first, second = np.split(choose(ids, 2 * count), 2, axis=1)
            firsts.append(first)
            seconds.append(second)
        return np.hstack(firsts), np.hstack(seconds)

    def draw_unequal(
        self, subsample: int, n_pairs: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Up to a subsample of each side, however small the other is.

        The first pair is X and Y, and the others relabel the same ids.
        """

        def choose(ids: Array, n_points: int) -> Array:
            return rng.permutation(ids)[: max(1, int(len(ids) * subsample / n_points + 1e-9))]

        n_x = sum(stratum.x.size for stratum in self.strata)
        n_y = sum(stratum.y.size for stratum in self.strata)
        firsts = []
        seconds = []
        for stratum in self.strata:
            x = choose(stratum.x, n_x)
            y = choose(stratum.y, n_y)
            orders = np.tile(np.arange(len(x) + len(y)), (n_pairs, 1))
            orders[1:] = rng.permuted(orders[1:], axis=1)
            relabelled = np.vstack([x, y])[orders].reshape(n_pairs, -1)
            firsts.append(relabelled[:, : x.size])
            seconds.append(relabelled[:, x.size :])
        return np.hstack(firsts), np.hstack(seconds)

    def min_p_value(self, counts: list[int]) -> float:
        """The chance that a relabelling sorts the two sides apart again."""
        chance = 1.0
        for stratum, count in zip(self.strata, counts, strict=True):
            n_ids = len(stratum.x) + len(stratum.y)
            n_apart = math.comb(len(stratum.x), count) * math.comb(len(stratum.y), count)
            chance *= n_apart / (math.comb(n_ids, count) * math.comb(n_ids - count, count))
        return min(1.0, 2 * chance)


def make_pool(
    x: Array,
    y: Array,
    ids: tuple[ArrayLike | None, ArrayLike | None],
    subsample: int,
    standardise: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Pool:
    """At most two subsamples' worth of each side, so that the cost does not follow the data."""
    x_groups = _sample_groups(len(x), ids[0], "x_ids", 2 * subsample, rng)
    y_groups = _sample_groups(len(y), ids[1], "y_ids", 2 * subsample, rng)
    strata = []
    points = []
    rows = []
    n_pooled = 0
    for stratum_rows in _stratify(x_groups, y_groups, subsample, rng):
        positions = []
        for source, chosen in zip((x, y), stratum_rows, strict=True):
            rows.append(chosen.ravel())
            points.append(standardise(source[chosen.ravel()]))
            positions.append(n_pooled + np.arange(chosen.size).reshape(chosen.shape))
            n_pooled += chosen.size
        strata.append(Stratum(*positions))
    return Pool(np.vstack(points), np.concatenate(rows), strata)


def _sample_groups(
    n_rows: int, ids: ArrayLike | None, name: str, max_groups: int, rng: np.random.Generator
) -> list[Array]:
    """The rows of up to `max_groups` random ids, the id with the fewest first."""
    if ids is None:
        return list(rng.choice(n_rows, min(n_rows, max_groups), replace=False)[:, None])
    groups = np.asarray(ids)
    if groups.shape != (n_rows,):
        raise FaultlineError(
            f"{name} has the shape {groups.shape}. Give one id for each of {n_rows} rows."
        )
    if groups.dtype == object:
        groups = groups.astype(str)
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(codes, kind="stable")
    ends = np.cumsum(sizes)
    chosen = rng.choice(len(sizes), min(len(sizes), max_groups), replace=False)
    return sorted((order[ends[code] - sizes[code] : ends[code]] for code in chosen), key=len)


def _stratify(
    x_groups: list[Array], y_groups: list[Array], subsample: int, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """For each stratum, the rows that it takes from X and from Y, as (n_ids, rows per id)."""

    def trim(group: Array, n_rows: int) -> Array:
        return rng.choice(group, n_rows, replace=False) if len(group) > 1 else group

    fewer, more = sorted([len(x_groups), len(y_groups)])
    # For a given number of points, more ids tell more than more rows of each.
    ids_per_subsample = min(fewer, len(x_groups) // 2 or 1)
    max_rows = max(1, min(subsample // ids_per_subsample, 4 * subsample // more))
    n_parts = int(np.clip(fewer // _IDS_PER_STRATUM, 1, _MAX_STRATA))

    def part_of(groups: list[Array], part: int) -> list[Array]:
        return groups[len(groups) * part // n_parts : len(groups) * (part + 1) // n_parts]

    x_by_size = defaultdict[int, list[Array]](list)
    y_by_size = defaultdict[int, list[Array]](list)
    for part in range(n_parts):
        x_part = part_of(x_groups, part)
        y_part = part_of(y_groups, part)
        n_rows = min(max_rows, len(x_part[0]), len(y_part[0]))
        x_by_size[n_rows] += [trim(group, n_rows) for group in x_part]
        y_by_size[n_rows] += [trim(group, n_rows) for group in y_part]
    return [(np.array(x_by_size[size]), np.array(y_by_size[size])) for size in x_by_size]


class _ResampledSide(NamedTuple):
    """Each field has a row for the side as it is, and then one for each resample of its ids."""

    weights: Array  # of the pool's points. A row sums to 1
    mean_distances: Array  # from the side to each of the pool's points
    within: Array  # the mean distance between rows of different ids


def effect_size(pool: Pool, rng: np.random.Generator, masses: Array | None = None) -> Estimate:
    """How large a shift is, with a 95 % interval from resampling ids.

    Moving every column of a Gaussian by d standard deviations makes the mean distance between the
    sets about sqrt(1 + d²/2) times that within them. Solving for d gives Cohen's d in any
    dimension, a unit that does not grow with the amount of data.

    `masses` weighs the pool's points. Sets that differ but have no spread have no size.
    """
    if masses is None:
        masses = np.ones(len(pool.points))
    x_strata = [stratum.x for stratum in pool.strata]
    y_strata = [stratum.y for stratum in pool.strata]
    if min(sum(map(len, x_strata)), sum(map(len, y_strata))) < 2:
        return UNKNOWN
    x = _resample(pool.matrix, x_strata, masses, rng)
    y = _resample(pool.matrix, y_strata, masses, rng)
    across = (x.mean_distances * y.weights).sum(axis=1)
    within = (x.within + y.within) / 2
    ratios = across / np.where(within >= 1e-5 * across, np.maximum(within, 1e-6), np.nan)
    if np.isnan(ratios[0]):
        return UNKNOWN
    # Resampling inflates the ratio, so take its spread and centre that on the estimate.
    spread = np.nanpercentile(ratios[1:], [2.5, 97.5]) - np.nanmedian(ratios[1:])
    interval = np.maximum(ratios[0] + np.append(0, spread), 1)
    return Estimate(*np.sqrt(2 * (interval**2 - 1)).tolist())


def _resample(
    matrix: Array, strata: list[Array], masses: Array, rng: np.random.Generator
) -> _ResampledSide:
    groups = [group for stratum in strata for group in stratum]
    n_groups = len(groups)
    resamples = rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), _N_RESAMPLES)
    repeats = np.vstack([np.ones(n_groups), resamples])
    weights = np.zeros((len(repeats), len(matrix)))
    members = np.concatenate(groups)
    weights[:, members] = np.repeat(repeats, list(map(len, groups)), axis=1)
    weights *= masses
    distance_sums = np.zeros_like(weights)
    for stratum in strata:
        rows = slice(stratum.min(), stratum.max() + 1)  # a side of a stratum has no gaps
        distance_sums += weights[:, rows].astype(np.float32) @ matrix[rows]

    # Pairs of one id's rows are left out.
    group_masses = np.concatenate([masses[stratum].sum(axis=1) for stratum in strata])
    group_sums = np.concatenate([_sum_within_ids(matrix, stratum, masses) for stratum in strata])
    pair_masses = weights.sum(axis=1) ** 2 - repeats**2 @ group_masses**2
    pair_sums = (distance_sums * weights).sum(axis=1) - repeats**2 @ group_sums
    within = pair_sums / np.where(pair_masses > 1e-9, pair_masses, np.nan)

    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return _ResampledSide(weights / totals, distance_sums / totals, within)


def _sum_within_ids(matrix: Array, stratum: Array, masses: Array) -> Array:
    distances = matrix[stratum[:, :, None], stratum[:, None]]
    weighted = distances * masses[stratum][:, :, None] * masses[stratum][:, None]
    return weighted.sum(axis=(1, 2), dtype=np.float64)
