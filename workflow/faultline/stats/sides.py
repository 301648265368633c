"""The two sides on which perturbed copies of a dataset are tested for shift."""

import numpy as np

from faultline.arrays import Array


def disjoint_sides(ids: Array, positions: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Flags for the clean rows of the dataset, and for the perturbed ones among `positions`.

    New data never holds the reference's own samples. Beside their originals, perturbed copies
    would look less shifted than they are, so the two sides share no id.
    """
    arriving = rng.permutation(np.unique(ids[positions]))[: max(1, len(np.unique(ids)) // 2)]
    return ~np.isin(ids, arriving), np.isin(ids[positions], arriving)
