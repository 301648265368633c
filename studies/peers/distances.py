# mypy: disable-error-code="import-not-found, import-untyped"
"""The distances and the permutation test, on 1,000 × 512 a side."""

import warnings
from typing import NamedTuple

import faiss  # loaded first, so that the limit on threads reaches it
import numpy as np
from scipy.spatial.distance import cdist, pdist

from faultline import shift
from studies.common.stages import energy_permutation_test
from studies.common.timing import Comparison, Workspace, time_in_turns

_N_SAMPLES = 1000
_N_NEIGHBOURS = 5
_N_PERMUTATIONS = 199
# Not negative, as after a ReLU.
X, Y = np.random.default_rng(0).normal(size=(2, _N_SAMPLES, 512)).clip(0).astype(np.float32)


def energy(_: Workspace) -> Comparison:
    def with_scipy() -> float:
        return 2 * (cdist(X, Y).sum() - pdist(X).sum() - pdist(Y).sum()) / _N_SAMPLES**2

    return time_in_turns(lambda: shift.energy_distance(X, Y), with_scipy, 21, rtol=1e-4)


def local_energy(_: Workspace) -> Comparison:
    def with_faiss() -> float:
        total = 0.0
        for indexed, other in ((X, Y), (Y, X)):
            index = faiss.IndexFlatL2(indexed.shape[1])
            index.add(indexed)
            between = np.sqrt(index.search(other, _N_NEIGHBOURS + 1)[0])
            within = np.sqrt(index.search(indexed, _N_NEIGHBOURS + 1)[0])
            # A point's distance to itself is left out, since faiss does not make it quite zero.
            total += (between.sum() - within[:, 1:].sum()) / (_N_NEIGHBOURS * _N_SAMPLES)
        return total

    return time_in_turns(lambda: shift.local_energy_distance(X, Y), with_faiss, 41, rtol=1e-4)


def persistence(_: Workspace) -> Comparison:
    from persim import sliced_wasserstein
    from ripser import ripser

    def with_ripser() -> float:
        with warnings.catch_warnings(action="ignore"):
            diagrams = [ripser(points, maxdim=0)["dgms"][0][:-1] for points in (X, Y)]
            return sliced_wasserstein(*diagrams)

    return time_in_turns(lambda: shift.persistence_distance(X, Y), with_ripser, 11, rtol=1e-3)


class _TestResult(NamedTuple):
    statistic: float
    p_value: float


def permutation(_: Workspace) -> Comparison:
    """The test alone. `subsample_test` also works out an effect size and a Fit Score."""
    from dcor.homogeneity import energy_test

    def with_faultline() -> _TestResult:
        distance, p_value = energy_permutation_test(X, Y, _N_PERMUTATIONS, np.random.default_rng(0))
        return _TestResult(distance * _N_SAMPLES / 2, p_value)

    def with_dcor() -> _TestResult:
        result = energy_test(X, Y, num_resamples=_N_PERMUTATIONS, random_state=0)
        return _TestResult(result.statistic, result.pvalue)

    # The statistics must be equal. The p-values come from different relabellings.
    np.testing.assert_allclose(with_faultline().p_value, with_dcor().p_value, atol=0.15)
    return time_in_turns(
        lambda: with_faultline().statistic, lambda: with_dcor().statistic, 5, rtol=1e-3
    )
