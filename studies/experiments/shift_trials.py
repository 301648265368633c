"""Repeated draws from real embeddings: false alarms, power, and the Dirichlet ablation."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.shift import energy_distance, perturbation_test, subsample_test
from faultline.stages.shift.config import Shift
from faultline.stages.shift.points import standardiser

Side = tuple[Array, Array]  # embeddings, and their id codes

_RUNS, _PUBLISHED_REPEATS, _LARGE = 20, 5, 10_000


def _drawn(ids: Array, among: Array, most: int) -> Array:
    """The rows of the first ids in `among` that fit into `most` rows."""
    fitting = max(1, np.searchsorted(np.cumsum(np.bincount(ids)[among]), most, side="right"))
    return np.flatnonzero(np.isin(ids, among[:fitting]))


def trial(
    x: Side, y: Side | None, options: Shift, points: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Every test on one draw a side. With no `y`, both come from `x` and share no id."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(side[1].max() + 1) for side in (x, y) if side]
    sides = zip((x, y or x), orders if y else np.array_split(orders[0], 2), strict=True)
    (a, a_ids), (b, b_ids) = (
        (vectors[rows := _drawn(ids, among, points)], ids[rows]) for (vectors, ids), among in sides
    )
    calibrations = ("permutation", "published")
    for test, distance, calibration in product(options.tests, options.distances, calibrations):
        given: dict[str, Any] = {"calibration": calibration, "level": options.level}
        if calibration == "published":
            size = max(2, min(len(a), len(b)) // 2)
            given |= {"subsample": size, "repeats": _PUBLISHED_REPEATS}
        elif test == "subsample":
            given |= {"pairs": 2, "repeats": 1}  # these serve only the Fit Score
        run: Any = subsample_test if test == "subsample" else perturbation_test
        found = run(a, b, distance, seed, x_ids=a_ids, y_ids=b_ids, **given)
        about = {"test": test, "distance": distance, "calibration": calibration}
        yield about | {"shifted": bool(found.shifted)}


def reweighted(
    x: Array, y: Array, classes: Array, right: Array, concentration: float, distance: str, seed: int
) -> Iterator[dict[str, Any]]:
    """The share of runs that detect one Dirichlet draw of the candidate's class weights.
    `right` flags the candidate's samples that the model gets right."""
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(classes.max() + 1, concentration))
    kept = rng.random(len(y)) < (weights / weights.max())[classes]
    x, y = x[np.sort(rng.permutation(len(x))[:_LARGE])], y[kept]

    def draws(size: int) -> list[Array]:
        return [side[rng.permutation(len(side))[:size]] for side in (x, y)]

    both = draws(1000)
    about = {
        "concentration": concentration,
        "energy": energy_distance(*map(standardiser(x, y), both)),
        "raw_energy": energy_distance(*both),
        "accuracy": right[kept].mean(),
    }
    for size in (25, 50, 100):
        theirs = subsample_test(
            x, y, distance, seed, calibration="published", subsample=size, repeats=_RUNS
        )
        ours = sum(
            bool(subsample_test(a, b, distance, seed + run, pairs=2, repeats=1).shifted)
            for run, (a, b) in enumerate(draws(size) for _ in range(_RUNS))
        )
        for calibration, count in (("permutation", ours), ("published", theirs.yes)):
            settings = {"distance": distance, "subsample": size, "calibration": calibration}
            yield about | settings | {"detected": count / _RUNS}
