"""The share of wrong labels, told apart from the model's own errors.

A model errs more where it is less confident. Wrong labels fall on the most confident samples too.
So their share shows as a floor under the disagreement between model and labels, and a model that
is nowhere confident cannot show it.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.stages.wrong_labels.confident_learning import ClassEvidence
from faultline.stats.intervals import UNKNOWN, Estimate, clustered_variance
from faultline.stats.proportions import proportion_interval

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


def rank_by_uncertainty(evidence: ClassEvidence, rng: np.random.Generator) -> tuple[Array, Array]:
    """The model's likeliest class, and a rank from 0 to 1.

    The rank is lowest where both the model and the neighbours are most confident of that class.
    """
    classes = []
    margins = []
    supports = []
    for positions in evidence.batches(2048):
        log_proba = evidence.model_log_proba(positions)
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
    return y_pred, uncertainty.groupby(groups).rank(pct=True).to_numpy()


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


def estimate_noise_rate(evidence: ClassEvidence, y_pred: Array, ranks: Array) -> NoiseRate:
    """`y_pred` and `ranks` come from `rank_by_uncertainty`."""
    ids = evidence.task.ids[evidence.indices]
    if len(np.unique(ids)) < _MIN_IDS or not evidence.task.scored:
        return NoiseRate(UNKNOWN, decided=False, disagreement=[])
    disagrees = y_pred != evidence.labels
    kept = ~_in_contradicted_class(y_pred, evidence.labels)
    if len(np.unique(ids[kept])) < _MIN_IDS:
        return replace(_fit_noise_rate(disagrees, ranks, ids), decided=False)
    noise = _fit_noise_rate(disagrees[kept], ranks[kept], ids[kept])
    value, low, high = np.multiply(noise.share, kept.mean())
    # Any of the disagreement that was left out may be wrong labels.
    share = Estimate(value, low, high + np.mean(disagrees & ~kept))
    return replace(noise, share=share, decided=noise.decided or bool(share.high <= _SMALL_SHARE))
