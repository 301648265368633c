"""The share of wrong labels, told apart from the model's own errors.

A model errs more where it is less sure. Wrong labels fall on the surest samples too. So the share
shows as a floor under the disagreement, and a model that is nowhere sure cannot show it.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.wrong_labels.witnesses import Witnesses
from faultline.stats.intervals import UNKNOWN, Estimate, clustered_variance
from faultline.stats.proportions import proportion_interval

LEAST_IDS = 100
STEPS = 20
_FITTED_STEPS = 19  # the least sure samples follow no simple curve
_WORTH = 3000  # samples. Beyond that, the curve's own misfit outweighs chance
_REACH = 2.7  # in log-likelihood, for a one-sided 1 %
_SHARES = np.arange(0, 0.5, 0.0025)
_FEW, _HOPELESS, _OWN_ERRORS = 0.06, 0.35, 0.6


@dataclass(frozen=True)
class Noise:
    share: Estimate
    decided: bool  # false where the model's own errors could hide or feign it
    steps: list[
        Estimate
    ]  # the disagreement in each of `STEPS` parts of the samples, the surest first


def _ranked_together(said: Array) -> Array:
    """Each predicted class, with the rare ones as one."""
    return np.where(np.bincount(said)[said] >= 20, said, -1)


def _contradicted(said: Array, labels: Array) -> Array:
    """The rows of predicted classes that the labels mostly deny, as they do a class that the data
    nearly lacks. Even the surest of those are errors, and would pass for a floor."""
    denied = pd.Series(said != labels).groupby(_ranked_together(said)).transform("mean")
    return (denied.to_numpy() > 0.5) | ~np.isin(said, labels)


def unsureness(witnesses: Witnesses, rng: np.random.Generator) -> tuple[Array, Array]:
    """The model's likeliest class, and a rank from 0 where both witnesses are surest of it."""
    every, parts = np.arange(len(witnesses.rows)), []
    for among in (every[part] for part in batches(len(every), 2048)):
        own, places = witnesses.model(among), np.arange(len(among))
        said, top = own.argmax(axis=1), np.partition(own, -2, axis=1)
        parts.append((said, top[:, -1] - top[:, -2], witnesses.neighbours(among)[places, said]))
    said, margin, support = map(np.concatenate, zip(*parts, strict=True))
    # Within the class, so that labels that go astray in one class do not count as less sure.
    classes = _ranked_together(said)
    ranks = pd.DataFrame({"margin": -margin, "support": -support}).groupby(classes).rank(pct=True)
    worst = ranks.max(axis=1) + ranks.min(axis=1) / 2 + 1e-9 * rng.random(len(said))
    return said, worst.groupby(classes).rank(pct=True).to_numpy()


def _floor(rates: Array, size: float) -> tuple[Estimate, float]:
    """Under a logistic curve through `rates`, by profile likelihood, and the curve's height above
    it a quarter of the way along. Each rate is worth `size` samples."""
    ends, slopes = np.meshgrid(np.linspace(-6, 3, 60), np.geomspace(1.5, 30, 30))
    ranks = (np.arange(len(rates)) + 1 - len(rates)) / STEPS
    curves = scipy.special.expit(ends.reshape(-1, 1) + slopes.reshape(-1, 1) * ranks)
    # The better a model is, the more its errors gather where it is unsure.
    curves = curves[slopes.ravel() >= np.minimum(-2 * scipy.special.logit(curves.mean(axis=1)), 6)]
    fits = np.array(
        [
            np.log(chances := share + (1 - share) * curves) @ rates
            + np.log1p(-chances) @ (1 - rates)
            for share in _SHARES
        ]
    )
    best, curve = np.unravel_index(fits.argmax(), fits.shape)
    likely = _SHARES[size * (fits.max() - fits.max(axis=1)) <= _REACH]
    return Estimate(_SHARES[best], likely[0], likely[-1]), curves[curve, STEPS // 4]


def estimate_noise(witnesses: Witnesses, said: Array, rank: Array) -> Noise:
    """`said` and `rank` are those of `unsureness`."""
    ids = witnesses.task.ids[witnesses.rows]
    if len(np.unique(ids)) < LEAST_IDS or not (witnesses.task.scored or witnesses.votes.nnz):
        return Noise(UNKNOWN, False, [])
    differs = said != witnesses.labels
    kept = ~_contradicted(said, witnesses.labels)
    if len(np.unique(ids[kept])) < LEAST_IDS:
        return replace(_fitted_noise(differs, rank, ids), decided=False)
    noise = _fitted_noise(differs[kept], rank[kept], ids[kept])
    # Any of the disagreement that was left out may be wrong labels.
    value, low, high = np.multiply(noise.share, kept.mean())
    share = Estimate(value, low, high + np.mean(differs & ~kept))
    return Noise(share, noise.decided or bool(share.high <= _FEW), noise.steps)


def _fitted_noise(differs: Array, rank: Array, ids: Array) -> Noise:
    """It is decided if the floor shows above the model's own errors."""
    step = np.argsort(np.argsort(rank)) * STEPS // len(rank)
    steps = [proportion_interval(differs[step == one], ids[step == one]) for one in range(STEPS)]
    rates = np.array([one.value for one in steps])
    # The rows of one id tell less than as many independent ones.
    apart = differs - rates[step]
    effect = max(clustered_variance(apart, ids)[0] / (apart @ apart + 1e-12), 1)
    share, own = _floor(rates[:_FITTED_STEPS], min(len(ids) / effect, _WORTH) / STEPS)
    shows = share.low > 0 and own <= _OWN_ERRORS * share.value and share.high < _HOPELESS
    return Noise(share, bool(shows), steps)
