"""Why has the share that a binary model flags changed? Two readings need no new labels.

Either the prevalence has changed, and then the scores are a new mix of the reference's two classes.
Or it has not, and the scores have moved under the threshold. Then each sample keeps its rank, as in
the quantile matching of Roschewitz et al. (Nature Communications, 2023).

A *margin* is a sample's log-odds less the threshold's, so it is flagged above 0.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stats.intervals import Estimate, clustered_variance, effective_n_groups
from faultline.stats.proportions import Proportion, difference_interval, difference_p_value

_MIN_OF_EACH_CLASS = 10
_EDGE_QUANTILES = (0.05, 0.2, 0.5, 0.8, 0.95)  # of each class
_PREVALENCES = scipy.special.expit(np.linspace(-9, 9, 1801))
_MIX_LEVEL = 0.01
_TOLERANCE = 0.002  # the share of the samples by which a mix may be off, beyond chance
# A class's share may credibly grow by the larger of these.
_CREDIBLE_FACTOR = 5
_CREDIBLE_RISE = 0.1
_MIN_DECIDING_LABELS = 10


@dataclass(frozen=True)
class NewPrevalence:
    """The reading that only the mix of classes has changed."""

    reference_prevalence: float
    prevalence: float  # that would give the flagged share, or NaN if none would
    fits_mix: bool  # some mix explains all the scores
    credible: bool  # and its prevalence could be true
    reference_precision: float
    precision: float


@dataclass(frozen=True)
class MovedScores:
    """The reading that the prevalence is unchanged, and one class's recall pays for the change."""

    harmed_class: int
    before: float
    loss: Estimate


@dataclass(frozen=True)
class DecidingLabels:
    """The samples between the threshold and the matched one tell the readings apart best."""

    positives_if_moved: float
    positives_if_prevalence: float
    labels_to_decide: float


@dataclass(frozen=True)
class ScoreShift:
    reference_share: float
    candidate_share: float
    change: Estimate
    p_value: float  # two-sided
    # The readings are None where the share has not clearly changed, or the reference lacks labels.
    new_prevalence: NewPrevalence | None = None
    moved_scores: MovedScores | None = None
    deciding: DecidingLabels | None = None

    @property
    def is_explained(self) -> bool:
        return self.new_prevalence is not None and self.new_prevalence.credible


def matching_cut(y_score: Array, share: float) -> float:
    """The cut that flags most nearly this share. It lies between two scores, so ties stay whole."""
    values, counts = np.unique(y_score, return_counts=True)
    if len(values) < 2:
        return math.nan
    shares_above = 1 - np.cumsum(counts)[:-1] / len(y_score)
    index = np.abs(shares_above - share).argmin()
    return float((values[index] + values[index + 1]) / 2)


class _Distribution:
    """The shares of some samples up to each edge, with their variances."""

    def __init__(self, margins: Array, groups: Array, edges: Array) -> None:
        is_below = margins <= edges[:, None]
        self.shares = is_below.mean(axis=1)
        self.n_groups = effective_n_groups(groups)
        residuals = (is_below - self.shares[:, None]) / len(margins)
        variances = [clustered_variance(row, groups)[0] for row in residuals]
        # An unseen group is allowed for, so that a share of 0 still has some variance.
        self.variances = np.array(variances) + 2 / self.n_groups**2


class ScoreReference:
    """The reference's margins. `y_true` is negative for a sample with no label."""

    def __init__(self, margins: Array, y_true: Array, groups: Array) -> None:
        self.flagged = Proportion.of(margins > 0, groups)
        self._by_class = [np.sort(margins[y_true == code]) for code in (0, 1)]
        self._has_labels = min(map(len, self._by_class)) >= _MIN_OF_EACH_CLASS
        if not self._has_labels:
            return
        self._prevalence = float(np.mean(y_true[y_true >= 0]))
        quantiles = [np.quantile(scores, _EDGE_QUANTILES) for scores in self._by_class]
        self._edges = np.unique(np.append(quantiles, 0))
        self._classes = [
            _Distribution(margins[y_true == code], groups[y_true == code], self._edges)
            for code in (0, 1)
        ]
        cuts = np.append(np.unique(margins[y_true >= 0])[::-1], -np.inf)
        self._roc = self._rates_above(cuts)

    def _rates_above(self, cuts: Array | float) -> Array:
        """The false-positive and the true-positive rates."""
        return np.array(
            [1 - np.searchsorted(scores, cuts, "right") / len(scores) for scores in self._by_class]
        )

    def _rates_when_flagging(self, share: float) -> Array:
        """The same at the cut that flags this share of the reference."""
        shares = np.array([1 - self._prevalence, self._prevalence]) @ self._roc
        return np.array([np.interp(share, shares, rates) for rates in self._roc])

    def share_flagged_at(self, prevalence: float) -> float:
        """What the model would flag, with the reference's errors and this share of positives."""
        if not self._has_labels:
            return self.flagged.share
        return float(np.array([1 - prevalence, prevalence]) @ self._rates_above(0))

    def compare(self, margins: Array, groups: Array, level: float) -> ScoreShift:
        flagged = Proportion.of(margins > 0, groups)
        lower, higher = sorted([self.flagged, flagged], key=lambda side: side.share)
        p_value = min(2 * difference_p_value(higher, lower), 1)
        change = difference_interval(flagged, self.flagged)
        if p_value > level or not self._has_labels:
            return ScoreShift(self.flagged.share, flagged.share, change, p_value)
        new_prevalence = self._new_prevalence(margins, groups, change.value)
        return ScoreShift(
            self.flagged.share,
            flagged.share,
            change,
            p_value,
            new_prevalence,
            self._moved_scores(change),
            self._deciding_labels(margins, change.value),
        )

    def _implied_prevalence(self, change: float) -> float:
        """The adjusted count of Rogan and Gladen (1978). It may lie outside 0 to 1."""
        fpr, tpr = self._rates_above(0)
        return self._prevalence + change / (tpr - fpr) if tpr > fpr else math.nan

    def _new_prevalence(self, margins: Array, groups: Array, change: float) -> NewPrevalence:
        fitting = self._fitting_prevalences(_Distribution(margins, groups, self._edges))
        shares = np.array([1 - self._prevalence, self._prevalence])
        most_negatives, most_positives = np.maximum(
            _CREDIBLE_FACTOR * shares, shares + _CREDIBLE_RISE
        )
        is_credible = (fitting <= most_positives) & (1 - fitting <= most_negatives)
        prevalence = self._implied_prevalence(change)
        if len(fitting):
            prevalence = np.clip(np.nan_to_num(prevalence), fitting[0], fitting[-1])
        if not 0 <= prevalence <= 1:
            prevalence = math.nan
        rates = self._rates_above(0)
        return NewPrevalence(
            reference_prevalence=self._prevalence,
            prevalence=prevalence,
            fits_mix=bool(len(fitting)),
            credible=bool(is_credible.any()),
            reference_precision=_share_positive(self._prevalence, rates),
            precision=_share_positive(prevalence, rates),
        )

    def _fitting_prevalences(self, candidate: _Distribution) -> Array:
        """Those at which a mix of the classes has the candidate's share up to every edge."""
        negatives, positives = self._classes
        weights = _PREVALENCES[:, None]
        expected = weights * positives.shares + (1 - weights) * negatives.shares
        variances = np.maximum(candidate.variances, expected * (1 - expected) / candidate.n_groups)
        variances += weights**2 * positives.variances + (1 - weights) ** 2 * negatives.variances
        critical = -scipy.special.ndtri(_MIX_LEVEL / 2 / len(self._edges))
        misfit = np.abs(candidate.shares - expected) - critical * np.sqrt(variances)
        return _PREVALENCES[misfit.max(axis=1) <= _TOLERANCE]

    def _moved_scores(self, change: Estimate) -> MovedScores:
        """More flags cost specificity, and fewer cost sensitivity."""
        harmed_class = int(change.value < 0)
        rates = self._rates_above(0)
        share = self.share_flagged_at(self._prevalence)
        moves = [self._rates_when_flagging(share + bound) - rates for bound in change]
        value, *bounds = (move[0] if harmed_class == 0 else -move[1] for move in moves)
        before = 1 - rates[0] if harmed_class == 0 else rates[1]
        return MovedScores(harmed_class, before, Estimate(value, *sorted(bounds)))

    def _deciding_labels(self, margins: Array, change: float) -> DecidingLabels | None:
        cut = matching_cut(margins, self.flagged.share)
        prevalence = np.clip(self._implied_prevalence(change), 0, 1)
        if np.isnan([cut, prevalence]).any():
            return None
        at_threshold = self._rates_above(0)
        moved = self._rates_when_flagging(self.share_flagged_at(self._prevalence) + change)
        if_moved = _share_positive(self._prevalence, np.abs(moved - at_threshold))
        if_prevalence = _share_positive(prevalence, np.abs(self._rates_above(cut) - at_threshold))
        if not abs(if_moved - if_prevalence) > 1e-4:
            return None
        # Each reading is then taken for the other one time in twenty.
        deviations = sum(math.sqrt(share * (1 - share)) for share in (if_moved, if_prevalence))
        size = (1.645 * deviations / (if_moved - if_prevalence)) ** 2
        n_labels = max(10 * math.ceil(size / 10), _MIN_DECIDING_LABELS)
        return DecidingLabels(if_moved, if_prevalence, n_labels)


def _share_positive(prevalence: float, rates: Array) -> float:
    """Among samples that take in these shares of the negatives and of the positives."""
    masses = np.array([1 - prevalence, prevalence]) * rates
    return float(masses[1] / masses.sum()) if masses.sum() > 0 else math.nan
