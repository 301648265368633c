"""Distances between two sets of points.

Each takes one pooled matrix of distances and many pairs of sets, as rows of indices into it, so
that one matrix serves every subsample and relabelling. To add one, list it in DISTANCES.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion
from faultline.stages.shift.energy import energy, whole_energy
from faultline.stages.shift.local_energy import local_energy, whole_local_energy
from faultline.stages.shift.persistence import persistence, whole_persistence
from faultline.stages.shift.points import as_sets, check_count, pairwise

Distance = Callable[[Array, Array, Array], Array]  # (n, n), (pairs, a), (pairs, b) -> (pairs,)


DISTANCES: dict[str, Distance] = {
    "energy": energy,
    "local_energy": local_energy,
    "persistence": persistence,
}


# Quicker ways to the same value, where one pair of sets is all that is asked for.
_WHOLE: dict[Distance, Callable[[Array, Array], float]] = {
    energy: whole_energy,
    local_energy: whole_local_energy,
    persistence: whole_persistence,
}


def distance_named(name: str) -> Distance:
    if name not in DISTANCES:
        raise FaultlineError(f"There is no distance {name!r}. {suggestion(name, DISTANCES)}")
    return DISTANCES[name]


def between(distance: Distance, x: Array, y: Array) -> float:
    """One distance between two whole sets."""
    check_count(len(x) + len(y))
    if distance in _WHOLE:
        return _WHOLE[distance](x, y)
    indices = np.arange(len(x) + len(y))[None]
    matrix = pairwise(np.vstack([x, y]))
    return float(distance(matrix, indices[:, : len(x)], indices[:, len(x) :])[0])


def energy_distance(x: ArrayLike, y: ArrayLike) -> float:
    """2·mean d(x, y) − mean d(x, x') − mean d(y, y'), over all pairs (Székely and Rizzo, 2013).

    `x` is (n, dimensions) and `y` is (m, dimensions). They are used as they are.

    >>> round(energy_distance([[0, 0]], [[3, 4]]), 6)
    10.0
    """
    return between(energy, *as_sets(x, y))


def local_energy_distance(x: ArrayLike, y: ArrayLike, *, k: int = 5) -> float:
    """How much farther a point's nearest neighbours are in the other set than in its own.

    From Betthauser et al. (2022). It is above zero even for like sets. Shapes are as for
    `energy_distance`, and `k` shrinks to fit a small set.
    """
    if k < 1:
        raise FaultlineError(f"k is {k}. It must be at least 1.")
    x, y = as_sets(x, y)
    check_count(len(x) + len(y))
    return whole_local_energy(x, y, k)


def persistence_distance(x: ArrayLike, y: ArrayLike) -> float:
    """The sliced Wasserstein distance between the sets' dimension-0 persistence diagrams.

    It compares each set's own shape, so it cannot see a set that has only moved. Shapes are as
    for `energy_distance`.
    """
    return between(persistence, *as_sets(x, y))
