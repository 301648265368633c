"""What new logits change in a measure, by a paired comparison on the same rows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.stages.repair.material import Material
from faultline.stats.intervals import UNKNOWN, Estimate, clustered_variance
from faultline.stats.proportions import PairedProportions

Metric = Literal["balanced_accuracy", "accuracy", "recall", "brier_score"]


@dataclass(frozen=True)
class Change:
    """A positive difference is for the better."""

    metric: Metric
    count: int
    before: float
    after: float
    difference: Estimate
    p_value: float  # one-sided, that it is better

    def verdict(self, margin: float) -> str:
        if self.p_value <= grading.LEVEL / 2 and self.difference.value > 0:
            return "better"
        if self.difference.low >= -margin:
            return "no_worse"
        return "worse" if self.difference.high < 0 else "undecided"

    def cells(self, margin: float) -> dict[str, Any]:
        names = "difference", "difference_low", "difference_high"
        values = {
            "metric": self.metric,
            "n": self.count,
            "before": self.before,
            "after": self.after,
        }
        return (
            values
            | dict(zip(names, self.difference, strict=True))
            | {"verdict": self.verdict(margin)}
        )


def _brier_change(both: tuple[Array, Array], truth: Array, ids: Array, weights: Array) -> Change:
    """Halved, so that it runs from 0 to 1. Lower is better."""
    chances = [scipy.special.softmax(own, axis=1) for own in both]
    before, after = ((np.sum(p**2, axis=1) + 1) / 2 - p[np.arange(len(p)), truth] for p in chances)
    gain = weights @ (before - after)
    variance, units = clustered_variance(weights * (before - after - gain), ids)
    error, freedom = np.sqrt(variance) + 1e-12, max(units - 1, 1)
    reach = scipy.special.stdtrit(freedom, 0.975) * error
    size, p_value = (
        Estimate(gain, gain - reach, gain + reach),
        scipy.special.stdtr(freedom, -gain / error),
    )
    return Change("brier_score", len(ids), weights @ before, weights @ after, size, p_value)


@dataclass(frozen=True)
class Judged:
    """New logits for the rows that `fair` flags, each from a fit that did not see its id."""

    data: Material
    logits: Array
    fair: Array

    def change(self, among: Array, metric: Metric) -> Change:
        data, rows = self.data, np.flatnonzero(among & self.fair)
        if not len(rows):
            return Change(metric, 0, np.nan, np.nan, UNKNOWN, 1)
        truth, ids, weights = data.truth[rows], data.ids[rows], data.weights[rows]
        both = data.logits[rows], self.logits[rows]
        if metric == "brier_score":
            return _brier_change(both, truth, ids, weights / weights.sum())
        if metric == "balanced_accuracy":
            weights = weights / np.bincount(truth, weights)[truth]
        before, after = (data.said(own) == truth for own in both)
        paired, shares = (
            PairedProportions(after, before, ids, weights),
            [np.average(own, weights=weights) for own in (before, after)],
        )
        return Change(
            metric, len(rows), shares[0], shares[1], paired.difference(), paired.p_values().greater
        )

    def evidence(self, among: Array, metric: Metric) -> Change:
        """With a few labels a class, balanced accuracy is too noisy to show much. Then accuracy
        may show it, provided that the gain is not just the commonest class's."""
        own = self.change(among, metric)
        if metric != "balanced_accuracy" or own.p_value <= grading.LEVEL / 2:
            return own
        plain = self.change(among, "accuracy")
        shared = own.difference.value >= plain.difference.value / 2
        return plain if shared and plain.p_value <= grading.LEVEL / 2 else own
