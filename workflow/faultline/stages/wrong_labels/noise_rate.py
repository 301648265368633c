"""The share of wrong labels, told apart from the model's own errors.

A model errs more where it is less confident. Wrong labels fall on the most confident samples too.
So their share shows as a floor under the disagreement between model and labels, and a model that
is nowhere confident cannot show it. With two classes, an outcome that is partly chance leaves a
floor too, so more must hold before the floor is put down to the labels.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.models.thresholds import most_accurate_cut
from faultline.stages.wrong_labels.confident_learning import ClassEvidence
from faultline.stats.intervals import UNKNOWN, Estimate, clustered_variance
from faultline.stats.proportions import Proportion, difference_p_value, proportion_interval

_MIN_IDS = 100
_MIN_CLASS_SIZE = 20  # for a predicted class to be ranked by itself
_N_BINS = 20
_N_FITTED_BINS = 19  # the least confident samples follow no simple curve
_MAX_EFFECTIVE_SIZE = 3000  # beyond that, the curve's own misfit outweighs chance
_LIKELIHOOD_DROP = 2.7  # in log-likelihood, for a one-sided 1 %
_SHARE_GRID = np.arange(0, 0.5, 0.0025)
_SMALL_SHARE = 0.06  # an upper bound below this is an answer, whether or not a floor shows
_MAX_SHARE = 0.35  # a floor that may be higher is not trusted
_MAX_MODEL_ERRORS = 0.6  # among confident samples, as a share of the floor
_MAX_CLASS_FLOOR = 0.27  # of either of two predicted classes. A higher one is a risk's ceiling
_MIN_CLASS_FLOOR = 0.45  # of either, as a share of the floor of both
_MAX_FLOOR_RATIO = 1.5  # the most, likewise
_MIN_OUTCOME_CLASS_SIZE = 100  # for two floors to be compared
_MAX_OWN_ERRORS = 0.11  # above the floor, of a model that is good enough to judge an outcome
_SUREST = 0.25  # the share of a predicted class in which its floor must show
_LEAST_SURE = 0.15  # the share of the samples among which a model's own errors must show
_LEVEL = 0.01


@dataclass(frozen=True)
class NoiseRate:
    share: Estimate
    decided: bool  # false where the model's own errors could hide or feign it
    disagreement: list[Estimate]  # in bins of equal size, the most confident samples first


def _merge_rare_classes(y_pred: Array) -> Array:
    return np.where(np.bincount(y_pred)[y_pred] >= _MIN_CLASS_SIZE, y_pred, -1)


def _in_contradicted_class(y_pred: Array, labels: Array) -> Array:
    """Marks the predicted classes that the labels mostly deny, as when the data nearly lacks one.

    Even the most confident of those predictions are errors, and would pass for a floor.
    """
    disagrees = pd.Series(y_pred != labels)
    class_rates = disagrees.groupby(_merge_rare_classes(y_pred)).transform("mean")
    return (class_rates.to_numpy() > 0.5) | ~np.isin(y_pred, labels)


def _class_offsets(evidence: ClassEvidence) -> Array:
    """To add to the log-probabilities, so that scores which have only moved are no disagreement.

    Two classes are divided where they agree best with these very labels.
    """
    n_classes = len(evidence.task.classes)
    if n_classes != 2:
        return np.zeros(n_classes)
    log_odds = np.diff(evidence.model_log_proba(np.arange(len(evidence.indices)))).ravel()
    return np.array([0, -most_accurate_cut(log_odds, evidence.labels == 1)])


def rank_by_uncertainty(
    evidence: ClassEvidence, rng: np.random.Generator, *, is_tabular: bool
) -> tuple[Array, Array]:
    """The model's likeliest class, and a rank from 0 to 1.

    The rank is lowest where both the model and the neighbours are most confident of that class.
    A table's features may say little of the class. Its neighbours would then pass the model's own
    errors off as confident ones, so they are left out where the model ranks better by itself.
    """
    offsets = _class_offsets(evidence)
    classes = []
    margins = []
    supports = []
    for positions in evidence.batches(2048):
        log_proba = evidence.model_log_proba(positions) + offsets
        likeliest = log_proba.argmax(axis=1)
        top_two = np.partition(log_proba, -2, axis=1)
        votes = evidence.neighbour_log_proba(positions)
        classes.append(likeliest)
        margins.append(top_two[:, -1] - top_two[:, -2])
        supports.append(votes[np.arange(len(positions)), likeliest])
    y_pred = np.concatenate(classes)
    confidence = pd.DataFrame(
        {"margin": np.concatenate(margins), "support": np.concatenate(supports)}
    )
    # Within the class, so that labels that go astray in one class do not count as less confident.
    groups = _merge_rare_classes(y_pred)
    ranks = (-confidence).groupby(groups).rank(pct=True)
    tie_breaks = 1e-9 * rng.random(len(y_pred))
    uncertainty = ranks.max(axis=1) + ranks.min(axis=1) / 2 + tie_breaks
    by_both = uncertainty.groupby(groups).rank(pct=True).to_numpy()
    by_model = (ranks["margin"] + tie_breaks).groupby(groups).rank(pct=True).to_numpy()
    disagrees = y_pred != evidence.labels
    is_model_better = disagrees[by_model <= 0.5].sum() < disagrees[by_both <= 0.5].sum()
    return y_pred, by_model if is_tabular and is_model_better else by_both


def _fit_floor(rates: Array, bin_size: float) -> tuple[Estimate, float]:
    """The floor under a logistic curve through `rates`, by profile likelihood.

    With it comes the model's own error rate: the curve's height a quarter of the way along.
    """
    intercepts, slopes = np.meshgrid(np.linspace(-6, 3, 60), np.geomspace(1.5, 30, 30))
    ranks = (np.arange(len(rates)) + 1 - len(rates)) / _N_BINS
    curves = scipy.special.expit(intercepts.reshape(-1, 1) + slopes.reshape(-1, 1) * ranks)
    # The better a model is, the more its errors gather where it is not confident.
    min_slopes = np.minimum(-2 * scipy.special.logit(curves.mean(axis=1)), 6)
    curves = curves[slopes.ravel() >= min_slopes]

    def log_likelihoods(share: float) -> Array:
        expected = share + (1 - share) * curves
        return np.log(expected) @ rates + np.log1p(-expected) @ (1 - rates)

    fits = np.array([log_likelihoods(share) for share in _SHARE_GRID])
    best_share, best_curve = np.unravel_index(fits.argmax(), fits.shape)
    plausible = _SHARE_GRID[bin_size * (fits.max() - fits.max(axis=1)) <= _LIKELIHOOD_DROP]
    floor = Estimate(_SHARE_GRID[best_share], plausible[0], plausible[-1])
    return floor, curves[best_curve, _N_BINS // 4]


def _fit_noise_rate(disagrees: Array, ranks: Array, ids: Array) -> NoiseRate:
    """It is decided if the floor shows above the model's own errors."""
    bins = np.argsort(np.argsort(ranks)) * _N_BINS // len(ranks)
    by_bin = [proportion_interval(disagrees[bins == k], ids[bins == k]) for k in range(_N_BINS)]
    rates = np.array([estimate.value for estimate in by_bin])
    # The rows of one id tell less than as many independent ones.
    residuals = disagrees - rates[bins]
    design_effect = max(clustered_variance(residuals, ids)[0] / (residuals @ residuals + 1e-12), 1)
    effective_size = min(len(ids) / design_effect, _MAX_EFFECTIVE_SIZE)
    share, model_errors = _fit_floor(rates[:_N_FITTED_BINS], effective_size / _N_BINS)
    floor_shows = (
        share.low > 0
        and model_errors <= _MAX_MODEL_ERRORS * share.value
        and share.high < _MAX_SHARE
    )
    return NoiseRate(share, bool(floor_shows), by_bin)


def _chance_could_explain(
    y_pred: Array, labels: Array, ranks: Array, ids: Array, *, is_perception: bool
) -> bool:
    """Whether a floor among two classes looks like a risk that never nears 0 or 1.

    That is so if the model is sure of only one class, or errs no more where it is least sure, as
    one that knows only the site does. A floor under one class alone is a common shape of a risk,
    so a model of tables or of logged scores must also be good, and show it under both.
    """
    disagrees = y_pred != labels
    is_sure = ranks <= 0.5
    min_class_size = _MIN_CLASS_SIZE if is_perception else _MIN_OUTCOME_CLASS_SIZE
    if np.bincount(y_pred, minlength=2).min() < min_class_size:
        return True
    floor = disagrees[is_sure].mean()
    if not is_perception and disagrees.mean() - floor > _MAX_OWN_ERRORS:
        return True
    for code in (0, 1):
        class_floor = disagrees[is_sure & (y_pred == code)].mean()
        surest = (ranks <= _SUREST) & (y_pred == code)
        least = Proportion.of(disagrees[surest], ids[surest]).low(0.1)
        is_alike = least >= _MIN_CLASS_FLOOR * floor and class_floor <= _MAX_FLOOR_RATIO * floor
        if class_floor > _MAX_CLASS_FLOOR or not (is_perception or is_alike):
            return True
    is_unsure = ranks > 1 - _LEAST_SURE
    among_unsure = Proportion.of(disagrees[is_unsure], ids[is_unsure])
    among_sure = Proportion.of(disagrees[is_sure], ids[is_sure])
    return difference_p_value(among_unsure, among_sure) > _LEVEL


def estimate_noise_rate(
    evidence: ClassEvidence, y_pred: Array, ranks: Array, *, is_perception: bool
) -> NoiseRate:
    """`y_pred` and `ranks` come from `rank_by_uncertainty`.

    `is_perception` says that the samples are images, sounds or texts, which show their class.
    """
    ids = evidence.task.ids[evidence.indices]
    labels = evidence.labels
    if len(np.unique(ids)) < _MIN_IDS or not evidence.task.scored:
        return NoiseRate(UNKNOWN, decided=False, disagreement=[])
    disagrees = y_pred != labels
    kept = ~_in_contradicted_class(y_pred, labels)
    if len(np.unique(ids[kept])) < _MIN_IDS or len(np.unique(y_pred[kept])) < 2:
        return replace(_fit_noise_rate(disagrees, ranks, ids), decided=False)
    noise = _fit_noise_rate(disagrees[kept], ranks[kept], ids[kept])
    value, low, high = np.multiply(noise.share, kept.mean())
    # Any of the disagreement that was left out may be wrong labels.
    share = Estimate(value, low, high + np.mean(disagrees & ~kept))
    is_small = bool(share.high <= _SMALL_SHARE)
    is_binary = len(evidence.task.classes) == 2
    if is_binary and _chance_could_explain(y_pred, labels, ranks, ids, is_perception=is_perception):
        # The upper bound stands, since chance can only add to the floor.
        return replace(noise, share=share._replace(low=0), decided=is_small)
    return replace(noise, share=share, decided=noise.decided or is_small)
