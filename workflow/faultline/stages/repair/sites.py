"""A threshold of its own for each candidate of a binary model.

Quantile matching follows Roschewitz et al. (2023). For a linear last layer, moving the embeddings'
mean onto the reference's moves the log-odds by a constant, which is mean matching. Both need no
labels, and assume that the prevalence is the reference's.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stages.repair.samples import RepairSamples
from faultline.stats.estimation.score_shift import ScoreReference, matching_cut
from faultline.stats.metrics import balancing_weights

SiteMethod = Literal[
    "unchanged", "quantile matching", "mean matching", "quantile matching at its prevalence"
]
_MAX_LOG_ODDS = 16.0  # a logged probability of 0 or 1 is only a rounded one
_MIN_GAIN = 0.01  # in balanced accuracy, for which a site's threshold is changed at all


class SiteThreshold(NamedTuple):
    cut: float  # as log-odds
    method: SiteMethod


@dataclass(frozen=True)
class Sites:
    """The log-odds of all samples of each dataset, labelled or not."""

    reference: Predictions
    reference_scores: ScoreReference
    log_odds: dict[str, Array]  # by candidate

    @staticmethod
    def of(reference: Predictions, log_odds: dict[str, Array]) -> "Sites":
        scores = ScoreReference(reference.margins, reference.truth, reference.ids)
        return Sites(reference, scores, log_odds)

    @property
    def unchanged(self) -> SiteThreshold:
        return SiteThreshold(self.reference.cut, "unchanged")

    def by_quantiles(self, name: str) -> SiteThreshold:
        cut = matching_cut(self.log_odds[name], self.reference_scores.flagged.share)
        return self.unchanged if np.isnan(cut) else SiteThreshold(cut, "quantile matching")

    def _by_means(self, name: str) -> SiteThreshold:
        before, after = (
            scores.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS).mean()
            for scores in (self.reference.log_odds, self.log_odds[name])
        )
        return SiteThreshold(self.reference.cut + after - before, "mean matching")

    def gain(self, site: SiteThreshold, labelled: RepairSamples) -> float:
        """In balanced accuracy on these samples. NaN unless they have both classes."""
        if len(np.unique(labelled.y_true)) < 2:
            return np.nan
        log_odds = np.diff(labelled.logits).ravel()
        weights = balancing_weights(labelled.y_true, labelled.weights)
        before, after = (
            np.average((log_odds > cut) == labelled.y_true, weights=weights)
            for cut in (self.reference.cut, site.cut)
        )
        return float(after - before)

    def best(self, name: str, labelled: RepairSamples) -> SiteThreshold:
        """By the balanced accuracy on these samples of the candidate."""
        if len(np.unique(labelled.y_true)) < 2:
            return self.unchanged
        prevalence = np.average(labelled.y_true, weights=labelled.weights)
        share = self.reference_scores.share_flagged_at(prevalence)
        at_prevalence = SiteThreshold(
            matching_cut(self.log_odds[name], share), "quantile matching at its prevalence"
        )
        tried = [self.by_quantiles(name), self._by_means(name), at_prevalence]
        best = max(tried, key=lambda site: self.gain(site, labelled))
        return best if self.gain(best, labelled) >= _MIN_GAIN else self.unchanged


@dataclass(frozen=True, kw_only=True)
class SiteRow:
    """Of repair/thresholds.csv. The measures are on all of the candidate's labels."""

    dataset: str
    threshold: float
    method: SiteMethod
    verified: bool
    flagged_before: float
    flagged_after: float
    recall_before: float
    recall_after: float
    specificity_before: float
    specificity_after: float


def site_row(
    sites: Sites, name: str, site: SiteThreshold, labelled: RepairSamples, *, verified: bool
) -> SiteRow:
    """`labelled` are the candidate's samples that have a label."""
    before = sites.reference.cut
    log_odds = np.diff(labelled.logits).ravel()

    def recall_of(code: int, cut: float) -> float:
        members = labelled.y_true == code
        if not members.any():
            return np.nan
        return np.average((log_odds[members] > cut) == code, weights=labelled.weights[members])

    return SiteRow(
        dataset=name,
        threshold=float(sites.reference.score_at(site.cut)),
        method=site.method,
        verified=verified,
        flagged_before=float(np.mean(sites.log_odds[name] > before)),
        flagged_after=float(np.mean(sites.log_odds[name] > site.cut)),
        recall_before=recall_of(1, before),
        recall_after=recall_of(1, site.cut),
        specificity_before=recall_of(0, before),
        specificity_after=recall_of(0, site.cut),
    )
