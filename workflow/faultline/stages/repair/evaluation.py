"""What corrected logits change in a metric, by a paired comparison on the same samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.stages.repair.samples import RepairSamples
from faultline.stages.repair.targets import Metric, Target
from faultline.stats.intervals import UNKNOWN, Estimate, clustered_variance
from faultline.stats.proportions import PairedProportions

ONE_SIDED_LEVEL = grading.LEVEL / 2


@dataclass(frozen=True)
class Change:
    metric: Metric
    n_samples: int
    before: float
    after: float
    difference: Estimate  # positive is for the better
    p_value: float  # one-sided, that it is better

    @property
    def is_significant(self) -> bool:
        return self.p_value <= ONE_SIDED_LEVEL

    @property
    def is_better(self) -> bool:
        return self.is_significant and self.difference.value > 0

    def verdict(self, margin: float) -> Literal["better", "no_worse", "worse", "undecided"]:
        if self.is_better:
            return "better"
        if self.difference.low >= -margin:
            return "no_worse"
        return "worse" if self.difference.high < 0 else "undecided"


@dataclass(frozen=True)
class Evaluation:
    samples: RepairSamples
    logits: Array  # corrected
    test_mask: Array  # the samples whose logits come from a fit that did not see their id

    def change(self, mask: Array, metric: Metric) -> Change:
        """Recall is the accuracy on a mask of one class."""
        indices = np.flatnonzero(mask & self.test_mask)
        if not len(indices):
            return Change(metric, 0, np.nan, np.nan, UNKNOWN, p_value=1)
        if metric == "brier_score":
            return self._brier_change(indices)
        return self._accuracy_change(indices, metric)

    def strongest_evidence(self, target: Target) -> Change:
        """With a few labels a class, balanced accuracy is too noisy to show much. Then accuracy
        may show the gain, provided that it is not just the commonest class's."""
        change = self.change(target.mask, target.metric)
        if target.metric != "balanced_accuracy" or change.is_significant:
            return change
        accuracy = self.change(target.mask, "accuracy")
        is_across_classes = change.difference.value >= accuracy.difference.value / 2
        return accuracy if is_across_classes and accuracy.is_significant else change

    def _accuracy_change(self, indices: Array, metric: Metric) -> Change:
        samples = self.samples
        y_true = samples.y_true[indices]
        weights = samples.weights[indices]
        if metric == "balanced_accuracy":
            weights = weights / np.bincount(y_true, weights)[y_true]
        correct_before = samples.predict(samples.logits[indices]) == y_true
        correct_after = samples.predict(self.logits[indices]) == y_true
        paired = PairedProportions(correct_after, correct_before, samples.ids[indices], weights)
        return Change(
            metric=metric,
            n_samples=len(indices),
            before=np.average(correct_before, weights=weights),
            after=np.average(correct_after, weights=weights),
            difference=paired.difference(),
            p_value=paired.p_values().greater,
        )

    def _brier_change(self, indices: Array) -> Change:
        """A paired t-test, clustered by id."""
        samples = self.samples
        y_true = samples.y_true[indices]
        weights = samples.weights[indices] / samples.weights[indices].sum()
        before = _brier_losses(y_true, samples.logits[indices])
        after = _brier_losses(y_true, self.logits[indices])
        gain = weights @ (before - after)

        residuals = weights * (before - after - gain)
        variance, n_ids = clustered_variance(residuals, samples.ids[indices])
        standard_error = np.sqrt(variance) + 1e-12
        degrees_of_freedom = max(n_ids - 1, 1)
        half_width = scipy.special.stdtrit(degrees_of_freedom, 0.975) * standard_error
        return Change(
            metric="brier_score",
            n_samples=len(indices),
            before=weights @ before,
            after=weights @ after,
            difference=Estimate(gain, gain - half_width, gain + half_width),
            p_value=scipy.special.stdtr(degrees_of_freedom, -gain / standard_error),
        )


def _brier_losses(y_true: Array, logits: Array) -> Array:
    """Each sample's Brier score, halved so that it runs from 0 to 1. Lower is better."""
    y_proba = scipy.special.softmax(logits, axis=1)
    return (np.sum(y_proba**2, axis=1) + 1) / 2 - y_proba[np.arange(len(y_true)), y_true]
