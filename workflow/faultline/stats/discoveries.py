"""Which of many tests count, with false discoveries controlled."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from faultline.arrays import Array


def q_values(p_values: ArrayLike) -> Array:
    """Benjamini and Hochberg's. A test with no p-value counts as one that found nothing."""
    known = np.nan_to_num(np.asarray(p_values, dtype=float), nan=1).clip(0, 1)
    return np.atleast_1d(scipy.stats.false_discovery_control(known))


def discoveries(p_values: ArrayLike, level: float) -> Array:
    return q_values(p_values) <= level + 1e-12
