"""Error control over many tests, and over repeated analyses of a growing sample.

The latter follows Haybittle (1971) and Peto et al. (1976). Early analyses get wide intervals, so
that they hold wherever the sampling stops, and the last gets the ordinary one.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from faultline.arrays import Array

_INTERIM_ALPHA_SHARE = 0.2


def q_values(p_values: ArrayLike) -> Array:
    """Benjamini and Hochberg's adjusted p-values. A missing p-value counts as 1."""
    filled = np.nan_to_num(np.asarray(p_values, dtype=float), nan=1).clip(0, 1)
    return np.atleast_1d(scipy.stats.false_discovery_control(filled))


def discoveries(p_values: ArrayLike, level: float) -> Array:
    """Whether each test is significant at this false discovery rate."""
    return q_values(p_values) <= level + 1e-12


def sequential_sizes(first: int, total: int) -> list[int]:
    """The sample size at each analysis, doubling from `first` up to `total`."""
    sizes = []
    size = first
    while size <= 0.75 * total:  # stopping just short of the total would save nothing
        sizes.append(size)
        size *= 2
    return [*sizes, total]


def alpha_share(analysis: int, n_analyses: int) -> float:
    """The share of the error rate that an analysis, counted from 0, may spend.

    The last has all of it, so that sampling which runs to the end agrees with full sampling. The
    earlier ones together add at most `_INTERIM_ALPHA_SHARE`.
    """
    if analysis == n_analyses - 1:
        return 1.0
    return _INTERIM_ALPHA_SHARE / (n_analyses - 1)
