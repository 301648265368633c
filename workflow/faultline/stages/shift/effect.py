"""How large a shift is, in a unit that does not grow with the amount of data.

Moving every column of a Gaussian by d standard deviations makes the mean distance between the
sets about sqrt(1 + d²/2) times that within them. Solving for d gives Cohen's d in any dimension.
"""

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.stages.shift.pool import Pool
from faultline.stats.intervals import UNKNOWN, Estimate

_RESAMPLES = 200


def effect_size(pool: Pool, rng: np.random.Generator, masses: Array | None = None) -> Estimate:
    """With a 95 % interval from resampling ids. Pairs of one id's rows are left out.

    `masses` weighs the pool's points. Sets that differ but have no spread have no size.
    """
    mass = np.ones(len(pool.points)) if masses is None else masses
    sides = [[s.x for s in pool.strata], [s.y for s in pool.strata]]
    if min(sum(map(len, side)) for side in sides) < 2:
        return UNKNOWN
    weights, withins, pulls = [], [], []
    for side in sides:
        units = [unit for stratum in side for unit in stratum]
        drawn = rng.multinomial(len(units), np.full(len(units), 1 / len(units)), _RESAMPLES)
        times = np.vstack([np.ones(len(units)), drawn])
        sizes = np.concatenate([mass[stratum].sum(axis=1) for stratum in side])
        blocks = (
            pool.matrix[s[:, :, None], s[:, None]] * mass[s][:, :, None] * mass[s][:, None]
            for s in side
        )
        own = np.concatenate([block.sum(axis=(1, 2), dtype=np.float64) for block in blocks])
        weight = np.zeros((len(times), len(pool.points)))
        weight[:, np.concatenate(units)] = np.repeat(times, list(map(len, units)), axis=1)
        weight *= mass
        pull = _times(weight, pool.matrix)
        pairs = weight.sum(axis=1) ** 2 - times**2 @ sizes**2
        withins.append(
            ((pull * weight).sum(axis=1) - times**2 @ own) / np.where(pairs > 1e-9, pairs, np.nan)
        )
        total = np.maximum(weight.sum(axis=1, keepdims=True), 1e-300)
        weights.append(weight / total)
        pulls.append(pull / total)
    across = (pulls[0] * weights[1]).sum(axis=1)
    within = (withins[0] + withins[1]) / 2
    ratio = across / np.where(within >= 1e-5 * across, np.maximum(within, 1e-6), np.nan)
    if np.isnan(ratio[0]):
        return UNKNOWN
    # Resampling inflates the ratio, so take its spread and centre that on the estimate.
    spread = np.nanpercentile(ratio[1:], [2.5, 97.5]) - np.nanmedian(ratio[1:])
    ratios = np.maximum(ratio[0] + np.append(0, spread), 1)
    return Estimate(*np.sqrt(2 * (ratios**2 - 1)).tolist())


def _times(weights: Array, matrix: Array) -> Array:
    return np.hstack([weights @ matrix[block].T for block in batches(len(matrix), 512)])
