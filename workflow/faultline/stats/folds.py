"""Random parts of a dataset that share no id."""

import numpy as np

from faultline.arrays import Array


def folds(ids: Array, count: int, rng: np.random.Generator, strata: Array | None = None) -> Array:
    """Each row's part. The ids are dealt out in turn, within the stratum of their first row."""
    _, firsts, codes = np.unique(ids, return_index=True, return_inverse=True)
    order = rng.permutation(len(firsts))
    if strata is not None:
        order = order[np.argsort(strata[firsts][order], kind="stable")]
    return (np.argsort(order) % count)[codes]


def at_most(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """A random choice of them, in their order."""
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))
