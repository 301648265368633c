"""Among many classes, an edit can pull one a long way up and seldom make it win."""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.proportions import PairedProportions

N_LEADING = 10
MIN_CLASSES = 50  # for a place among the leading ones to mean something


@dataclass(frozen=True)
class Pull:
    class_index: int
    share: float  # of the cases in which the edit brings it among the leading classes
    sham_share: float
    paired: PairedProportions  # those two
    rank_before: float  # its median
    rank_after: float


def strongest_pull(before: Array, after: Array, after_sham: Array) -> Pull:
    """From logits (n_cases, n_classes). It is the best of them all, which a test must allow for."""
    ranks_before, ranks_after, sham_ranks = (
        scipy.stats.rankdata(-logits, axis=1) for logits in (before, after, after_sham)
    )
    enters = (ranks_before > N_LEADING) & (ranks_after <= N_LEADING)
    enters_by_sham = (ranks_before > N_LEADING) & (sham_ranks <= N_LEADING)
    index = int(np.argmax(enters.mean(axis=0) - enters_by_sham.mean(axis=0)))
    return Pull(
        class_index=index,
        share=enters[:, index].mean(),
        sham_share=enters_by_sham[:, index].mean(),
        paired=PairedProportions(
            enters[:, index], enters_by_sham[:, index], np.arange(len(before))
        ),
        rank_before=np.median(ranks_before[:, index]),
        rank_after=np.median(ranks_after[:, index]),
    )
