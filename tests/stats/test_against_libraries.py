"""Where a library computes the same thing, the statistics agree with it."""

import numpy as np
import pytest
import scipy.stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from faultline.stats.components import PrincipalComponents
from faultline.stats.intervals import binomial_interval, clustered_variance
from faultline.stats.metrics import (
    average_precision,
    balanced_accuracy,
    reliability_curve,
    roc_auc_interval,
)
from faultline.stats.proportions import (
    PairedProportions,
    Proportion,
    difference_p_value,
    proportion_interval,
)

N_SAMPLES = 120
INDEPENDENT = np.arange(N_SAMPLES)


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("n_hits", [0, 1, 47, N_SAMPLES])
def test_independent_samples_get_the_exact_binomial_interval(n_hits):
    expected = scipy.stats.binomtest(n_hits, N_SAMPLES).proportion_ci()
    hits = n_hits > INDEPENDENT
    assert binomial_interval(hits.mean(), N_SAMPLES)[1:] == pytest.approx(expected)
    assert proportion_interval(hits, INDEPENDENT)[1:] == pytest.approx(expected)
    # Copies of a sample add no evidence.
    copied = proportion_interval(np.tile(hits, 3), np.tile(INDEPENDENT, 3))
    assert copied[1:] == pytest.approx(expected)


def test_differences_of_independent_samples_get_fishers_and_mcnemars_tests(rng):
    first = rng.random(N_SAMPLES) < 0.7
    second = rng.random(N_SAMPLES) < 0.6
    table = [[hits.sum(), (~hits).sum()] for hits in (first, second)]
    fisher = scipy.stats.fisher_exact(table, alternative="greater").pvalue
    proportions = [Proportion.of(hits, INDEPENDENT) for hits in (first, second)]
    assert difference_p_value(*proportions) == pytest.approx(fisher)

    p_values = PairedProportions(first, second, INDEPENDENT).p_values()
    counts = np.sum(first & ~second), np.sum(first != second)
    for side in ("greater", "less"):
        mcnemar = scipy.stats.binomtest(*counts, alternative=side).pvalue
        assert getattr(p_values, side) == pytest.approx(mcnemar)


def test_the_clustered_variance_of_independent_samples_is_the_squared_standard_error(rng):
    values = rng.normal(size=N_SAMPLES)
    variance, n_groups = clustered_variance((values - values.mean()) / N_SAMPLES, INDEPENDENT)
    assert variance == pytest.approx(scipy.stats.sem(values) ** 2)
    assert n_groups == N_SAMPLES


def test_metrics_equal_scikit_learns_with_tied_scores_and_groups(rng):
    y_true = rng.integers(3, size=N_SAMPLES)
    one_hot = y_true[:, None] == np.arange(3)
    y_score = np.round(one_hot + rng.normal(size=one_hot.shape), 1)
    y_pred = y_score.argmax(axis=1)
    groups = rng.integers(40, size=N_SAMPLES)
    pairs = [
        (
            balanced_accuracy(y_true, y_pred, groups),
            metrics.balanced_accuracy_score(y_true, y_pred),
        ),
        (
            roc_auc_interval(zip(one_hot.T, y_score.T, strict=True), groups),
            metrics.roc_auc_score(one_hot, y_score),
        ),
        (
            average_precision(one_hot[:, 0], y_score[:, 0], groups),
            metrics.average_precision_score(one_hot[:, 0], y_score[:, 0]),
        ),
    ]
    for estimate, expected in pairs:
        assert estimate.value == pytest.approx(expected)
        assert 0 <= estimate.low < expected < estimate.high <= 1


def test_the_reliability_curve_equals_scikit_learns(rng):
    confidence = rng.uniform(0.3, 1, N_SAMPLES)
    is_right = rng.random(N_SAMPLES) < confidence
    observed, stated = calibration_curve(is_right, confidence, n_bins=10)
    curve = reliability_curve(confidence, is_right, INDEPENDENT)
    assert [bin_.observed.value for bin_ in curve] == pytest.approx(observed)
    assert [bin_.confidence for bin_ in curve] == pytest.approx(stated)


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_principal_components_equal_scikit_learns_up_to_sign(rng, shape, standardise):
    points = rng.normal(size=shape) * rng.uniform(0.1, 5, shape[1])
    scaled = StandardScaler(with_std=standardise).fit_transform(points)
    expected = PCA(4, svd_solver="full").fit_transform(scaled)
    projected = PrincipalComponents.of(points, 4, standardise=standardise)(points)
    signs = np.sign(np.sum(projected * expected, axis=0))
    np.testing.assert_allclose(projected * signs, expected, atol=1e-4)
