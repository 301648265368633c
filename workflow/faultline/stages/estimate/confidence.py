"""Accuracy without labels: average thresholded confidence (Garg et al., arXiv 2201.04234)."""

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import row_logsumexp
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import proportion_interval


def log_odds(logits: Array) -> Array:
    """Of the predicted class. They rank samples as its probability does, and do not saturate."""
    others = logits.copy()
    others[np.arange(len(logits)), logits.argmax(axis=1)] = -np.inf
    return logits.max(axis=1) - row_logsumexp(others)


def thresholded_confidence(
    old: Array, hits: Array, old_ids: Array, new: Array, new_ids: Array
) -> Estimate:
    """The share of `new` confidences above the bar that as many `old` ones pass as are right.

    The interval covers the sampling of both sets, and not the method's own bias.
    """
    if not len(old):
        return UNKNOWN
    ordered = np.sort(old)
    # Each new sample's rank among the old. A tie spans the ranks of all that share it.
    below, up_to = (np.searchsorted(ordered, new, side) / len(old) for side in ("left", "right"))

    def passing(accuracy: float) -> Array:
        tied = np.clip((up_to - (1 - accuracy)) / np.maximum(up_to - below, 1e-12), 0, 1)
        return np.where(up_to > below, tied, below >= 1 - accuracy - 1e-12)

    known = proportion_interval(hits, old_ids)
    found = proportion_interval(passing(known.value), new_ids)
    low = np.hypot(found.value - passing(known.low).mean(), found.value - found.low)
    high = np.hypot(passing(known.high).mean() - found.value, found.high - found.value)
    return Estimate(found.value, max(found.value - low, 0), min(found.value + high, 1))
