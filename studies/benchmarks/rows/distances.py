"""The distances and the permutation test, on 1,000 × 512 a side."""

import warnings

import faiss  # loaded first, so that the limit on threads reaches it
import numpy as np
from scipy.spatial.distance import cdist, pdist

from faultline import shift
from faultline.stages.shift import distances
from faultline.stages.shift.comparison import p_values
from faultline.stages.shift.points import pairwise
from rows.timing import in_turns

SIZE, K = 1000, 5
# Not negative, as after a ReLU.
X, Y = np.random.default_rng(0).normal(size=(2, SIZE, 512)).clip(0).astype(np.float32)


def energy(*_):
    def peer():
        return 2 * (cdist(X, Y).sum() - pdist(X).sum() - pdist(Y).sum()) / SIZE**2

    return in_turns(lambda: shift.energy_distance(X, Y), peer, 21, rtol=1e-4)


def local_energy(*_):
    def peer():
        total = 0
        for own, other in ((X, Y), (Y, X)):
            index = faiss.IndexFlatL2(own.shape[1])
            index.add(own)
            far, near = (np.sqrt(index.search(points, K + 1)[0]) for points in (other, own))
            total += (far.sum() - near[:, 1:].sum()) / (K * SIZE)  # faiss rounds the zero of itself
        return total

    return in_turns(lambda: shift.local_energy_distance(X, Y), peer, 41, rtol=1e-4)


def persistence(*_):
    from persim import sliced_wasserstein
    from ripser import ripser

    def peer():
        with warnings.catch_warnings(action="ignore"):
            return sliced_wasserstein(*(ripser(p, maxdim=0)["dgms"][0][:-1] for p in (X, Y)))

    return in_turns(lambda: shift.persistence_distance(X, Y), peer, 11, rtol=1e-3)


def permutation(*_):
    """The test alone. `subsample_test` also works out an effect size and a Fit Score."""
    from dcor.homogeneity import energy_test

    def ours():
        rng = np.random.default_rng(0)
        labels = np.array([np.arange(2 * SIZE), *(rng.permutation(2 * SIZE) for _ in range(199))])
        found = distances.energy(pairwise(np.vstack([X, Y])), *np.split(labels, 2, axis=1))
        return found[0] * SIZE / 2, p_values(found[0], found[1:])[0]

    def peer():
        found = energy_test(X, Y, num_resamples=199, random_state=0)
        return found.statistic, found.pvalue

    # The statistics must be equal. The p-values come from different relabellings.
    theirs = []
    timed = in_turns(lambda: ours()[0], lambda: theirs.append(peer()) or theirs[0][0], 5, rtol=1e-3)
    np.testing.assert_allclose(ours()[1], theirs[0][1], atol=0.15)
    return timed
