"""Each sample's chance of being right, as far as that can be guessed with no label."""

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.parallel import batches
from faultline.stats.estimation.estimator import MOST_ROWS, Drawn, Estimator

_LEAST, _MOST = 20, 100_000


def chances_right(
    old: Predictions, x: Array, new: Predictions, y: Array, standardise: bool
) -> Array:
    """`x` and `y` are their embeddings. A poor guess costs precision, and biases nothing."""
    known, every = np.flatnonzero(old.truth >= 0), np.arange(len(new.truth))
    if len(known) < _LEAST or not new.scored or len(every) > _MOST:
        return np.nan_to_num(new.confidence(), nan=0.5)
    estimator, found = Estimator(Drawn.of(old, x, known), standardise), np.empty(len(every))
    count = len(batches(len(every), MOST_ROWS))
    for rows in (every[start::count] for start in range(count)):
        found[rows] = estimator(Drawn.of(new, y, rows)).right
    return found
