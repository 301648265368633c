"""What is gained by declining the least certain samples (El-Yaniv and Wiener, 2010)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions, apply_by_row
from faultline.stats.intervals import Estimate
from faultline.stats.metrics import balancing_weights
from faultline.stats.proportions import proportion_interval

_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)
_MIN_LABELS = 50


@dataclass(frozen=True, kw_only=True)
class DecliningRow:
    dataset: str
    declined: float
    n: int  # labelled samples that are kept
    accuracy: Estimate
    balanced_accuracy: float
    errors_declined: float  # as a share of all errors


def _margin(logits: Array) -> Array:
    top_two = np.partition(logits, -2, axis=1)
    return top_two[:, -1] - top_two[:, -2]


def declining_rows(dataset: str, task: Predictions) -> Iterator[DecliningRow]:
    """The least certain samples are those nearest to another decision. Ties are kept together."""
    rows = np.flatnonzero(task.truth >= 0)
    if len(rows) < _MIN_LABELS or not task.scored:
        return
    margins = apply_by_row(_margin, task.logits, rows)
    weights = task.sample_weight(rows)
    is_wrong = (task.truth != task.predicted)[rows]
    error_rate = np.average(is_wrong, weights=weights)
    limits = np.quantile(margins, _SHARES, method="inverted_cdf", weights=weights)
    for limit in np.unique(limits):
        is_declined = margins < limit
        kept = rows[~is_declined]
        is_right = ~is_wrong[~is_declined]
        kept_weights = task.sample_weight(kept)
        declined_errors = np.average(is_wrong & is_declined, weights=weights)
        yield DecliningRow(
            dataset=dataset,
            declined=np.average(is_declined, weights=weights),
            n=len(kept),
            accuracy=proportion_interval(is_right, task.ids[kept], sample_weight=kept_weights),
            balanced_accuracy=np.average(
                is_right, weights=balancing_weights(task.truth[kept], kept_weights)
            ),
            errors_declined=declined_errors / error_rate if error_rate else np.nan,
        )
