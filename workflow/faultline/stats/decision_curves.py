"""A yes-or-no decision's measures at many thresholds, and at a stated prevalence.

Net benefit is that of Vickers and Elkin (2006). Intervals of derived measures join those of their
parts, by the method of Zou and Donner (2008).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import (
    MAX_SAMPLES_PER_GROUP,
    UNKNOWN,
    Estimate,
    binomial_interval,
    exclusive_difference,
    group_codes,
    ratio_interval,
    weights_or_ones,
)


@dataclass(frozen=True)
class DecisionMeasures:
    prevalence: float  # that the predictive values and the net benefit are for
    recall: Estimate
    specificity: Estimate
    precision: Estimate
    npv: Estimate
    positive_lr: Estimate
    negative_lr: Estimate
    net_benefit: Estimate  # true positives for each sample, less the weighted false positives


class ScoreTable:
    """Counts the samples between each two cuts, by class and by group.

    Any share is then a ratio of two sums over these cells, and its cluster-robust variance follows
    from their Gram matrix. So a further threshold costs no pass over the samples.
    """

    def __init__(
        self,
        y_true: Array,
        y_score: Array,
        cuts: Array,
        groups: Array,
        sample_weight: Array | None = None,
    ) -> None:
        """`y_true` is boolean, and `cuts` ascend. A score above a cut is flagged at it."""
        n_bins = len(cuts) + 1
        cells = np.searchsorted(cuts, y_score, "left") + n_bins * y_true
        weights = weights_or_ones(sample_weight, len(y_true))
        codes = group_codes(groups)
        shape = (codes.max(initial=0) + 1, 2 * n_bins)
        by_group = scipy.sparse.csr_array((weights, (codes, cells)), shape)
        self._totals = np.bincount(cells, weights, 2 * n_bins)
        self._squares = np.bincount(cells, weights**2, 2 * n_bins)
        self._gram = (by_group.T @ by_group).toarray()
        self._bins = np.tile(np.arange(n_bins), 2)
        self._is_positive = np.repeat([False, True], n_bins)

    def _share(self, hits: Array, among: Array) -> Estimate:
        """Clopper and Pearson's interval at the effective sample size (Korn and Graubard, 1998)."""
        total = self._totals @ among
        if not total:
            return UNKNOWN
        share = min(float(self._totals @ (hits & among) / total), 1.0)
        residuals = among * (hits - share)
        variance = residuals @ self._gram @ residuals / total**2
        n_groups = total**2 / (among @ self._gram @ among)
        n_samples = total**2 / (self._squares @ among)
        size = n_groups
        if min(share * (1 - share), variance) > 1e-15:
            size = min(share * (1 - share) / variance, n_samples, MAX_SAMPLES_PER_GROUP * n_groups)
        return binomial_interval(share, size)

    def measures(self, index: int, odds: float, prevalence: float | None) -> DecisionMeasures:
        """At the cut with this index. `odds` is what a false positive costs, in true positives.

        Without a `prevalence`, that of the samples is taken.
        """
        positive = self._is_positive
        flagged = self._bins > index
        recall = self._share(flagged, positive)
        specificity = self._share(~flagged, ~positive)
        positive_lr = ratio_interval(recall, specificity.complement)
        negative_lr = ratio_interval(recall.complement, specificity)
        if prevalence is None:
            every = np.ones_like(positive)
            prevalence = self._share(positive, every).value
            precision = self._share(positive, flagged)
            npv = self._share(~positive, ~flagged)
            true_positives = self._share(flagged & positive, every)
            false_positives = self._share(flagged & ~positive, every)
        else:
            precision = _posterior(prevalence, positive_lr)
            npv = _posterior(prevalence, negative_lr).complement
            true_positives = recall.times(prevalence)
            false_positives = specificity.complement.times(1 - prevalence)
        return DecisionMeasures(
            prevalence=prevalence,
            recall=recall,
            specificity=specificity,
            precision=precision,
            npv=npv,
            positive_lr=positive_lr,
            negative_lr=negative_lr,
            net_benefit=exclusive_difference(true_positives, false_positives, odds),
        )


def _posterior(prevalence: float, likelihood_ratio: Estimate) -> Estimate:
    """Bayes's rule: the chance of a positive, given a result with this likelihood ratio."""
    with np.errstate(divide="ignore"):
        log_odds = scipy.special.logit(prevalence) + np.log(likelihood_ratio)
    return Estimate(*scipy.special.expit(log_odds))
