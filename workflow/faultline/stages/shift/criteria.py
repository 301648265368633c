"""What noise must preserve in the perturbation test.

A criterion is prepared on a clean subsample, and then scores its noisy copies from 0 to 1.
"""

from collections.abc import Callable

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.shift.points import pairwise

Criterion = Callable[[Array], float]

THRESHOLDS = {"knn_recall": 0.8, "accuracy": 0.95}


def knn_recall(clean: Array, k: int = 10) -> Criterion:
    """The share of each point's k nearest neighbours that stay so. k shrinks for a small set."""
    k = max(1, min(k, len(clean) // 3))

    def distances(points: Array) -> Array:
        matrix = pairwise(points)
        np.fill_diagonal(matrix, np.inf)
        return matrix

    before = distances(clean)
    # Equal points tie, and any of them will do as a neighbour.
    near = before <= np.partition(before, k - 1, axis=1)[:, k - 1 : k] + 1e-5

    def score(noisy: Array) -> float:
        after = np.argpartition(distances(noisy), k - 1, axis=1)[:, :k]
        return float(np.take_along_axis(near, after, axis=1).mean())

    return score


def kept_accuracy(clean: Array, labels: Array, fit_on: Array, fit_labels: Array) -> Criterion:
    """The share of its accuracy that a linear read-out, fitted on other points, keeps."""
    from sklearn.linear_model import LogisticRegression

    known, fit_known = labels >= 0, fit_labels >= 0
    if len(np.unique(fit_labels[fit_known])) < 2 or not known.any():
        raise FaultlineError(
            "The criterion `accuracy` needs several labelled reference samples of at least two "
            "classes. Add some, or use `knn_recall`."
        )
    read_out = LogisticRegression(max_iter=1000).fit(fit_on[fit_known], fit_labels[fit_known])
    before = max(read_out.score(clean[known], labels[known]), 1e-9)
    return lambda noisy: float(read_out.score(noisy[known], labels[known]) / before)
