"""The pooled points of a test, and draws from them in which an id's rows stay together.

Relabelling is exact only among ids that bring equally many rows. So ids are ranked by size into
strata, and within a stratum every id of both sides brings the same number of rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.points import pairwise

_IDS_PER_STRATUM, _MOST_STRATA = 6, 8


@dataclass(frozen=True)
class Stratum:
    x: Array  # (ids, rows an id): positions in the pool
    y: Array


@dataclass(frozen=True)
class Pool:
    points: Array
    rows: Array  # of each point, in its own set
    strata: list[Stratum]

    @cached_property
    def matrix(self) -> Array:
        return pairwise(self.points)

    def counts(self, subsample: int, *, halved: bool) -> list[int]:
        """Ids per stratum in a subsample. `halved` leaves room for two disjoint ones from X."""
        most = [min(len(s.x) // 2 if halved else len(s.x), len(s.y)) for s in self.strata]
        scale = min(1, subsample / max(self.size(most), 1))
        return [max(int(count * scale + 1e-9), min(count, 1)) for count in most]

    def draw_unequal(
        self, subsample: int, pairs: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Up to a subsample of each side, however small the other is. The first pair is X and Y,
        and the others relabel the same ids."""
        totals = [sum(getattr(s, side).size for s in self.strata) for side in "xy"]
        sides = []
        for stratum in self.strata:
            x, y = (
                rng.permutation(units)[: max(1, int(len(units) * subsample / total + 1e-9))]
                for units, total in zip((stratum.x, stratum.y), totals, strict=True)
            )
            orders = np.tile(np.arange(len(x) + len(y)), (pairs, 1))
            orders[1:] = rng.permuted(orders[1:], axis=1)
            sides.append(np.split(np.vstack([x, y])[orders].reshape(pairs, -1), [x.size], axis=1))
        first, second = zip(*sides, strict=True)
        return np.hstack(first), np.hstack(second)

    def size(self, counts: list[int]) -> int:
        return sum(count * s.x.shape[1] for count, s in zip(counts, self.strata, strict=True))

    def draw(
        self, kind: str, counts: list[int], pairs: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Pairs of disjoint subsamples, each (pairs, size): `xx`, `xy`, or `relabelled`."""

        def shuffled(units: Array, count: int) -> Array:
            order = np.array([rng.permutation(len(units))[:count] for _ in range(pairs)])
            return units[order].reshape(pairs, -1)

        sides = []
        for stratum, count in zip(self.strata, counts, strict=True):
            if kind == "xy":
                sides.append([shuffled(stratum.x, count), shuffled(stratum.y, count)])
            else:
                units = stratum.x if kind == "xx" else np.vstack([stratum.x, stratum.y])
                sides.append(np.split(shuffled(units, 2 * count), 2, axis=1))
        first, second = zip(*sides, strict=True)
        return np.hstack(first), np.hstack(second)

    def least_p(self, counts: list[int]) -> float:
        """The chance that a relabelling sorts the two sides apart again."""
        chance = 1.0
        for stratum, count in zip(self.strata, counts, strict=True):
            x, y = len(stratum.x), len(stratum.y)
            apart = math.comb(x, count) * math.comb(y, count)
            chance *= apart / (math.comb(x + y, count) * math.comb(x + y - count, count))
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
    sides = [
        _units(len(points), own, name, 2 * subsample, rng)
        for points, own, name in ((x, ids[0], "x_ids"), (y, ids[1], "y_ids"))
    ]
    fewest = min(map(len, sides))
    # For a given number of points, more ids tell more than more rows of each.
    most_rows = max(1, min(subsample // min(fewest, len(sides[0]) // 2 or 1), subsample))
    most_rows = max(1, min(most_rows, 4 * subsample // max(map(len, sides))))
    parts = int(np.clip(fewest // _IDS_PER_STRATUM, 1, _MOST_STRATA))
    by_rows: dict[int, tuple[list[Array], list[Array]]] = {}
    for part in range(parts):
        ranked = [
            side[len(side) * part // parts : len(side) * (part + 1) // parts] for side in sides
        ]
        rows = min(most_rows, *(len(units[0]) for units in ranked))
        for kept, units in zip(by_rows.setdefault(rows, ([], [])), ranked, strict=True):
            kept += [
                rng.choice(unit, rows, replace=False) if len(unit) > 1 else unit for unit in units
            ]

    strata, points, origins, start = [], [], [], 0
    for both in by_rows.values():
        positions = []
        for source, units in zip((x, y), both, strict=True):
            chosen = np.array(units)
            origins.append(chosen.ravel())
            points.append(standardise(source[chosen.ravel()]))
            positions.append(start + np.arange(chosen.size).reshape(chosen.shape))
            start += chosen.size
        strata.append(Stratum(*positions))
    return Pool(np.vstack(points), np.concatenate(origins), strata)


def _units(
    count: int, ids: ArrayLike | None, name: str, most: int, rng: np.random.Generator
) -> list[Array]:
    """The rows of up to `most` random ids, smallest id first."""
    if ids is None:
        return list(rng.choice(count, min(count, most), replace=False)[:, None])
    given = np.asarray(ids)
    if given.shape != (count,):
        raise FaultlineError(
            f"{name} has the shape {given.shape}. Give one id for each of {count} rows."
        )
    given = given.astype(str) if given.dtype == object else given
    _, codes, sizes = np.unique(given, return_inverse=True, return_counts=True)
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(sizes)
    chosen = rng.choice(len(sizes), min(len(sizes), most), replace=False)
    return sorted((order[ends[i] - sizes[i] : ends[i]] for i in chosen), key=len)
