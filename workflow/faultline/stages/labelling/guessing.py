"""Each sample's chance of being right, as far as that can be guessed with no label."""

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.parallel import batches
from faultline.stats.estimation.estimator import MAX_SAMPLES, AccuracyEstimator, ModelOutputs

_LEAST, _MOST = 20, 100_000


def chances_right(
    old: Predictions, x: Array, new: Predictions, y: Array, standardise: bool
) -> Array:
    """`x` and `y` are their embeddings. A poor guess costs precision, and biases nothing."""
    known, every = np.flatnonzero(old.truth >= 0), np.arange(len(new.truth))
    if len(known) < _LEAST or not new.scored or len(every) > _MOST:
        return np.nan_to_num(new.confidence(), nan=0.5)
    reference = ModelOutputs.subsample(old.logits, x, old.ids, old.truth, known)
    estimator = AccuracyEstimator(reference, standardise)
    found = np.empty(len(every))
    count = len(batches(len(every), MAX_SAMPLES))
    for rows in (every[start::count] for start in range(count)):
        candidate = ModelOutputs.subsample(new.logits, y, new.ids, new.truth, rows)
        found[rows] = estimator.estimate(candidate).p_correct
    return found
