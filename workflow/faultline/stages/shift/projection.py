"""A 2-D map of a candidate beside the reference."""

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.shift.points import as_sets, standardiser

_POINTS_A_SIDE = 1000


def project(x: Array, y: Array, seed: int) -> pd.DataFrame:
    """The first two principal components of a sample of both sets, standardised as in the tests."""
    x, y = as_sets(x, y)
    rng = np.random.default_rng(seed)
    standardise = standardiser(x, y)
    rows = [np.sort(rng.permutation(len(points))[:_POINTS_A_SIDE]) for points in (x, y)]
    # A unit that fires for a few samples only would otherwise give them a whole axis.
    points = standardise(np.vstack([x[rows[0]], y[rows[1]]])).clip(-4, 4)
    points = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))  # at least two columns
    left, spread, _ = np.linalg.svd(points, full_matrices=False)
    explained = spread**2 / max(np.sum(spread**2), 1e-30)
    return pd.DataFrame(
        {
            "set": np.repeat(["reference", "candidate"], list(map(len, rows))),
            "index": np.concatenate(rows),
            "x": left[:, 0] * spread[0],
            "y": left[:, 1] * spread[1],
            "x_explained": explained[0],
            "y_explained": explained[1],
        }
    )
