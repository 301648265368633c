"""Which of a candidate's samples and subgroups account for its shift."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.parallel import batches
from faultline.stages.shift.points import as_sets, standardiser

_ANCHORS, _MOST, _OF_A_SUBGROUP = 1000, 20_000, 24


def witness(x: Array, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows of `y`, and each one's part in the energy distance, which is their mean.

    A sample's part is how much nearer it lies to the candidate than to the reference, less what
    is usual for the reference's own samples.
    """
    standardise = standardiser(*as_sets(x, y))
    orders = [rng.permutation(len(side)) for side in (x, y)]
    anchors = [
        standardise(side[order[:_ANCHORS]]) for side, order in zip((x, y), orders, strict=True)
    ]

    def lean(points: Array) -> Array:
        means = []
        for side in anchors:
            squared = (points**2).sum(axis=1)[:, None] + (side**2).sum(axis=1) - 2 * points @ side.T
            means.append(np.sqrt(np.maximum(squared, 0)).mean(axis=1))
        return means[0] - means[1]

    rows = np.sort(orders[1][:_MOST])
    parts = [lean(standardise(y[rows[block]])) for block in batches(len(rows), 2048)]
    return rows, np.concatenate(parts) - lean(anchors[0]).mean()


def subgroup_parts(
    old: Samples, new: Samples, rows: Array, parts: Array
) -> Iterator[tuple[Any, ...]]:
    """Each subgroup's share of the reference, of the candidate, and of the shift."""
    before, after = (dict(subgroup_rows(side.subgroups, len(side))) for side in (old, new))
    spread = np.bincount(rows, parts, len(new)) / (parts.sum() or 1)
    for name in after | before:
        attribute = name.partition("=")[0]
        if name != "all" and attribute in new.subgroups:
            members = after.get(name, np.empty(0, int))
            usual = len(before.get(name, ())) / len(old) if attribute in old.subgroups else np.nan
            share = spread[members].sum() if parts.sum() > 0 else np.nan
            yield name, usual, len(members) / len(new), share


def strangest_of_each(new: Samples, ranked: Array, count: int) -> Array:
    """Of positions, strangest first: the first `count`, and the first few of every subgroup."""
    kept = np.arange(len(ranked)) < count
    for _, members in subgroup_rows(new.take(ranked.tolist()).subgroups, len(ranked)):
        kept[members[:_OF_A_SUBGROUP]] = True
    return ranked[kept]
