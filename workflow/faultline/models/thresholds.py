"""Thresholds found from labelled scores. A score above the cut is predicted positive."""

import math

import numpy as np

from faultline.arrays import Array


def cut_for_recall(scores: Array, positive: Array, recall: float) -> float:
    """Halfway between the last positive that must be found and the next lower score."""
    needed = np.sort(scores[positive])[-max(math.ceil(recall * positive.sum() - 1e-9), 1)]
    lower = scores[scores < needed]
    return float((needed + lower.max()) / 2 if len(lower) else needed - 1)


def balancing_cut(scores: Array, positive: Array) -> tuple[float, float, float]:
    """The cut at which sensitivity and specificity are closest, with both."""
    values = np.unique(scores)
    cuts = (values[1:] + values[:-1]) / 2 if len(values) > 1 else values
    missed, cleared = (
        np.searchsorted(np.sort(scores[side]), cuts, "right") / side.sum()
        for side in (positive, ~positive)
    )
    best = np.abs(1 - missed - cleared).argmin()
    return float(cuts[best]), float(1 - missed[best]), float(cleared[best])
