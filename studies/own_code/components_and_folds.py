"""Our principal components and grouped folds beside scikit-learn's: time, and agreement."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from faultline.stats.components import PrincipalComponents
from faultline.stats.sampling import group_folds
from studies.common.results import Row

_N_COMPONENTS = 48
_N_FOLDS = 5


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=2))


def compare_components(n_samples: int, n_features: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_samples, n_features)) / np.sqrt(np.arange(n_features) + 1)
    axes = PrincipalComponents.of(points, _N_COMPONENTS).axes
    ours = seconds(lambda: PrincipalComponents.of(points, _N_COMPONENTS))
    case = f"Components of {n_samples} × {n_features}"
    yield {"case": case, "implementation": "faultline", "seconds": ours}
    for solver in ("auto", "covariance_eigh", "full"):
        pca = PCA(_N_COMPONENTS, svd_solver=solver, random_state=0)
        elapsed = seconds(partial(pca.fit, points))
        signs = np.sign(np.sum(pca.components_.T * axes, axis=0))
        error = np.abs(pca.components_.T * signs - axes).max()
        result = f"{np.sum(signs < 0)} axes reversed, otherwise at most {error:.0e} apart"
        name = f"PCA ({solver})"
        yield {"case": case, "implementation": name, "seconds": elapsed, "result": result}


def compare_folds(n_samples: int, n_groups: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=n_samples)
    strata = groups % 3
    folds = group_folds(groups, _N_FOLDS, rng, strata)
    ours = seconds(lambda: group_folds(groups, _N_FOLDS, rng, strata))
    case = f"Folds of {n_samples} samples in {n_groups} groups"
    yield {"case": case, "implementation": "faultline", "seconds": ours}
    for kind in (GroupKFold, StratifiedGroupKFold):
        splitter = kind(_N_FOLDS, shuffle=True, random_state=0)
        start = timeit.default_timer()
        tests = [test for _, test in splitter.split(groups, strata, groups)]
        elapsed = timeit.default_timer() - start
        shared = sum(np.bincount(folds[test]).max() for test in tests) / n_samples
        result = f"{shared:.0%} of samples in a matching fold"
        yield {"case": case, "implementation": kind.__name__, "seconds": elapsed, "result": result}


def compare() -> Iterator[Row]:
    yield from compare_components(5000, 512)
    yield from compare_components(500, 2048)
    yield from compare_folds(20_000, 10_000)
