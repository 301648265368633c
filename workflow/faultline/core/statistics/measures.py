"""Accuracy, balanced accuracy and AUC, with 95 % intervals in which an id counts once."""

import numpy as np

from faultline.core.arrays import Array
from faultline.core.statistics.intervals import (
    UNKNOWN,
    Estimate,
    mean_share,
    share_interval,
    variance_by_id,
)


def balanced_accuracy(truth: Array, predicted: Array, ids: Array) -> Estimate:
    """The mean recall over the classes that occur."""
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    hits = truth == predicted
    if len(counts) == 1:
        return mean_share(hits, ids)
    recalls = np.bincount(codes, weights=hits) / counts
    variance, units = variance_by_id((hits - recalls[codes]) / counts[codes] / len(counts), ids)
    # A rare class that happens to be all right shows no spread, so smooth each recall.
    prior = (recalls.sum() + 1) / (len(counts) + 2)
    smoothed = (recalls * counts + 2 * prior) / (counts + 2)
    floor = np.sum(smoothed * (1 - smoothed) / counts) / len(counts) ** 2
    rarest = min(len(np.unique(ids[codes == code])) for code in range(len(counts)))
    certain = recalls.mean() in (0, 1)
    size = min(units, rarest * len(counts)) if certain else units
    return share_interval(recalls.mean(), max(variance, floor), size)


def auc(truth: Array, logits: Array, ids: Array) -> Estimate:
    """One class against the rest, averaged over the classes that occur.

    The variance is DeLong's, summed by id as in Obuchowski (Biometrics, 1997).
    """
    present = np.unique(truth)
    if len(present) < 2:
        return UNKNOWN
    if logits.shape[1] == 2:
        present, scores = present[1:], logits - logits[:, :1]
    else:
        scores = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    areas, influence, floor, fewest = [], np.zeros(len(truth)), 0.0, len(truth)
    for index in present:
        own = truth == index
        positives, negatives = scores[own, index], scores[~own, index]
        above, below = _placements(positives, negatives), 1 - _placements(negatives, positives)
        area = above.mean()
        influence[own] += (above - area) / len(above)
        influence[~own] += (below - area) / len(below)
        areas.append(area)
        floor += _hanley_mcneil(area, len(above), len(below))
        fewest = min(fewest, len(np.unique(ids[own])), len(np.unique(ids[~own])))
    variance, units = variance_by_id(influence / len(present), ids)
    mean = float(np.mean(areas))
    size = min(units, fewest * len(present)) if mean in (0, 1) else units
    return share_interval(mean, max(variance, floor / len(present) ** 2), size)


def _placements(values: Array, others: Array) -> Array:
    """The share of `others` below each value, ties counting half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return below / (2 * len(ordered))


def _hanley_mcneil(area: float, positives: int, negatives: int) -> float:
    """A model-based variance (Newcombe's form), for where few samples show too little spread."""
    others = (positives + negatives) / 2 - 1
    spread = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * spread / (positives * negatives)
