"""What a sample's stratum says of its label, and how well scores rank within the strata."""

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stats.metrics import RocAuc, roc_auc


def out_of_fold_rates(is_positive: Array, strata: Array, folds: Array) -> Array:
    """For each sample, the rate of positives in its stratum less the overall rate, in other folds.

    It is the score of a classifier that knows only the stratum. `strata` are codes from 0.
    """
    n_strata = strata.max() + 1
    rates = np.zeros(len(strata))
    for fold in np.unique(folds):
        is_fitted = folds != fold
        if not is_fitted.any():
            continue
        excess = is_positive[is_fitted] - is_positive[is_fitted].mean()
        totals = np.bincount(strata[is_fitted], excess, n_strata)
        sizes = np.bincount(strata[is_fitted], minlength=n_strata)
        rates[~is_fitted] = (totals / (sizes + 1))[strata[~is_fitted]]
    return rates


def stratified_auc(
    is_positive: Array, y_score: Array, strata: Array, groups: Array
) -> RocAuc | None:
    """The AUC over pairs from one stratum (Janes and Pepe, 2008). None if no stratum has a pair.

    The strata have van Elteren's weights, so one with few samples of either class counts little.
    """
    areas = []
    members = []
    precisions = []
    for rows in pd.Series(strata).groupby(strata).indices.values():
        if area := roc_auc([(is_positive[rows], y_score[rows])], groups[rows]):
            areas.append(area)
            members.append(rows)
            precisions.append(len(rows) * is_positive[rows].var())
    if not areas:
        return None
    weights = np.array(precisions) / sum(precisions)
    influence = np.zeros(len(strata))
    for area, rows, weight in zip(areas, members, weights, strict=True):
        influence[rows] = weight * area.influence

    def size_of_mean(sizes: list[float]) -> float:
        return float(1 / np.sum(weights**2 / sizes))

    return RocAuc(
        value=float(np.clip(weights @ [area.value for area in areas], 0, 1)),
        influence=influence,
        groups=groups,
        max_size=size_of_mean([area.max_size for area in areas]),
        hanley_mcneil_size=size_of_mean([area.hanley_mcneil_size for area in areas]),
    )


def explained_variance(values: Array, strata: Array) -> float:
    """The share of the variance that lies between the strata, adjusted for their number."""
    n_strata = len(np.unique(strata))
    if n_strata >= len(values) or not values.var():
        return 0.0
    residuals = values - pd.Series(values).groupby(strata).transform("mean").to_numpy()
    within = residuals @ residuals / (len(values) - n_strata)
    return float(max(1 - within / values.var(ddof=1), 0))
