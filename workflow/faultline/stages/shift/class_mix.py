"""Whether a new mix of the reference's own classes explains a shift. It needs no candidate's
labels.

The mix is the one that lies nearest to the candidate in energy distance (Kawakubo, du Plessis and
Sugiyama, 2016). The effect size is then taken again, with the reference weighted to that mix.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.findings import Effect
from faultline.auditing.grading import explained_by_mix
from faultline.stages.shift.comparison import Comparison
from faultline.stages.shift.effect import effect_size
from faultline.stats.intervals import Estimate

_SUBSAMPLE = 750


@dataclass(frozen=True)
class ClassMix:
    classes: Array  # those among the reference's drawn rows
    shares: Array
    remaining: Estimate
    explained: bool


def class_mix(
    x: Array, labels: Array, y: Array, ids: tuple[Array | None, Array | None], seed: int
) -> ClassMix:
    """Every row of `x` must have a label."""
    sets = Comparison(x, y, ids, subsample=_SUBSAMPLE, seed=seed)
    pool = sets.pool
    old = np.concatenate([stratum.x.ravel() for stratum in pool.strata])
    classes, codes, counts = np.unique(
        labels[pool.rows[old]], return_inverse=True, return_counts=True
    )
    # Row c is class c less the candidate, as weights. Their products are energy distances.
    contrasts = np.full(
        (len(classes), len(pool.points)), -1 / (len(pool.points) - len(old)), np.float32
    )
    contrasts[:, old] = (codes == np.arange(len(classes))[:, None]) / counts[:, None]
    products = -(contrasts @ pool.matrix @ contrasts.T).astype(float)
    # A small class lies farther off by chance alone, which would count against it.
    within = np.array(
        [
            pool.matrix[np.ix_(own, own)].mean()
            for own in (old[codes == code] for code in range(len(classes)))
        ]
    )
    values, vectors = np.linalg.eigh(products - np.diag(within / np.maximum(counts - 1, 1)))
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    # Least squares with a row for the sum has the same direction as the least over all mixes.
    mix = scipy.optimize.nnls(
        np.vstack([root, np.ones(len(classes))]),
        np.eye(len(classes) + 1)[-1],
        maxiter=50 * len(classes),
    )[0]
    before, after, masses = counts / len(old), mix / mix.sum(), np.ones(len(pool.points))
    masses[old] = (after / before)[codes]
    remaining = effect_size(pool, sets.rng, masses)
    return ClassMix(
        classes,
        after,
        remaining,
        explained_by_mix(*(Effect("effect size", *own) for own in (sets.effect, remaining))),
    )
