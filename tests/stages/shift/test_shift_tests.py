from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from faultline import FaultlineError
from faultline.shift import perturbation_test, subsample_test
from faultline.stages.shift.attribution import class_mix
from faultline.stages.shift.distances import DISTANCES
from faultline.stages.shift.perturbation import knn_recall
from faultline.stages.shift.pool import make_pool
from faultline.stages.shift.subsample import welch
from faultline.stages.shift.tables import summarise

# Fewer draws for the descriptive ranges. The verdicts are made as by default.
TESTS = {
    "subsample": partial(subsample_test, pairs=2, repeats=1),
    "perturbation": partial(perturbation_test, repeats=5),
}
# Ids a side, and the rows that each has.
DESIGNS = {
    "small": ((12, [1]), (8, [1])),
    "unequal": ((90, [1]), (25, [1])),
    "several rows an id": ((16, [1, 2, 4, 6]), (14, [1, 2, 4, 6])),
    "rows an id differ by side": ((50, [1]), (12, [5])),
}


@pytest.fixture(scope="module")
def digits(mnist):
    images, labels = mnist
    return PCA(16, random_state=0).fit_transform(images.reshape(-1, 784) / 255), labels


def disjoint_parts(points, design, rng):
    """An id is one real digit, and its rows are near copies of it."""
    order = iter(rng.permutation(len(points)))
    for count, sizes in design:
        ids = np.repeat([next(order) for _ in range(count)], rng.choice(sizes, count))
        yield points[ids] + rng.normal(0, 0.2, (len(ids), points.shape[1])), ids


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("test", TESTS)
def test_false_alarms_stay_within_the_level(digits, test, distance):
    trials = 100 if test == "subsample" else 25
    alarms = {}
    for name, design in DESIGNS.items():
        verdicts = []
        for seed in range(trials):
            (x, x_ids), (y, y_ids) = disjoint_parts(digits[0], design, np.random.default_rng(seed))
            verdicts.append(TESTS[test](x, y, distance, seed, x_ids=x_ids, y_ids=y_ids).shifted)
        assert None not in verdicts
        alarms[name] = sum(verdicts)
    assert max(alarms.values()) <= stats.binom.ppf(0.999, trials, 0.05), alarms
    assert sum(alarms.values()) <= stats.binom.ppf(0.995, trials * len(DESIGNS), 0.05), alarms


def test_ignoring_ids_would_raise_false_alarms(digits):
    """So the test above can fail."""
    alarms = 0
    for seed in range(20):
        parts = disjoint_parts(
            digits[0], DESIGNS["several rows an id"], np.random.default_rng(seed)
        )
        alarms += TESTS["subsample"](*(points for points, _ in parts), seed=seed).shifted
    assert alarms >= 15


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("test", TESTS)
def test_real_shifts_are_found(digits, test, distance):
    points, labels = digits
    # Persistence sees only a set's own shape, and ones lie much closer together than other digits.
    new = labels == 1 if distance == "persistence" else labels > 5
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, y = rng.permutation(points[~new])[:200], rng.permutation(points[new])[:100]
        result = TESTS[test](x, y, distance, seed)
        assert result.shifted and result.fit_score == 1


def test_a_thinned_subpopulation_is_found(digits):
    points, labels = digits
    found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, rest = np.split(rng.permutation(len(points)), [500])
        y = rest[(labels[rest] > 4) | (rng.random(len(rest)) < 0.25)][:500]
        found += TESTS["subsample"](points[x], points[y], seed=seed).shifted
    assert found >= 9


def test_the_published_calibrations_have_their_known_fault(digits):
    x, y = digits[0][:300], digits[0][300:600]
    options = {"calibration": "published", "subsample": 150, "repeats": 5}
    assert subsample_test(x, y, "local_energy", **options).shifted
    assert perturbation_test(x, y, **options).shifted
    larger = subsample_test(x[:40], y[:40] + 5, **options)
    assert larger.shifted and larger.p_value < 1e-6  # the paper's code gives NaN here


@pytest.mark.parametrize("distance", DISTANCES)
def test_as_published_a_small_set_is_taken_whole(digits, distance):
    x = digits[0][:80]
    found = subsample_test(x, x, distance, calibration="published")
    assert found.shifted is False and np.ptp([found.d_xx, found.d_xy]) == 0
    assert distance == "local_energy" or found.d_xy[0] == pytest.approx(0, abs=1e-4)


def test_published_ranges_are_of_the_repeats_medians(digits):
    x, y = digits[0][:300], digits[0][300:600]
    found = subsample_test(x, y, calibration="published", subsample=40, pairs=3, repeats=6)
    medians = [sorted(found.d_xy[start : start + 3])[1] for start in range(0, 18, 3)]
    row = summarise(found, published=True)
    assert [row.d_xy_low, row.d_xy_high] == pytest.approx(np.percentile(medians, [5, 95]))


def test_welch_against_scipy():
    a, b = np.random.default_rng(0).normal([[[0]], [[1]]], [[[1]], [[3]]], (2, 6, 15))
    np.testing.assert_allclose(welch(a, b), stats.ttest_ind(a, b, axis=1, equal_var=False).pvalue)


@pytest.mark.parametrize("width", [1, 30])
def test_the_effect_size_is_cohens_d_at_any_size(width):
    expected = 0.5
    covered = 0
    for seed in range(20):
        x, y = np.random.default_rng(seed).normal(size=(2, 100 + 10 * seed, width))
        effect = TESTS["subsample"](x, y + 0.5, permutations=19).effect_size
        covered += effect.low <= expected <= effect.high
        assert effect.high - effect.low < 0.8 / width**0.3
    assert covered >= 17


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_too_few_ids_give_no_verdict(test):
    x, y = np.random.default_rng(0).normal(size=(2, 60, 4))
    result = test(x, y + 9, x_ids=np.arange(60) % 3, y_ids=np.arange(60) % 2)
    assert result.shifted is None and "too few" in result.note and np.isnan(result.fit_score)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
def test_constant_and_identical_sets_are_not_shifted(test, distance):
    x = np.random.default_rng(0).normal(size=(40, 3))
    assert test(np.ones((40, 3)), np.ones((30, 3)), distance).shifted is False
    assert test(x, x, distance).shifted is False


def test_units_of_a_column_do_not_matter_and_a_seed_repeats():
    x, y = np.random.default_rng(0).normal(size=(2, 80, 3))
    scaled = subsample_test(x * [1, 1e6, 1e-6] + 7, y * [1, 1e6, 1e-6] + 7, seed=3)
    plain = subsample_test(x, y, seed=3)
    np.testing.assert_allclose(scaled.d_xy, plain.d_xy, rtol=1e-4)
    assert scaled.p_value == plain.p_value
    assert plain.yes + plain.no == 20 and len(plain.d_xx) == 300


def test_draws_are_disjoint_and_keep_ids_whole():
    rng = np.random.default_rng(0)
    ids = [np.repeat(np.arange(30) + 100 * side, rng.integers(1, 7, 30)) for side in (0, 1)]
    pool = make_pool(ids[0][:, None], ids[1][:, None], ids, 1000, lambda points: points, rng)
    owner = pool.points[:, 0]
    assert len(owner) > 0.6 * sum(map(len, ids))
    for kind in ("xx", "xy", "relabelled"):
        for a, b in zip(*pool.draw(kind, pool.counts(1000, halved=True), 20, rng), strict=True):
            assert not set(owner[a]) & set(owner[b])
            assert np.isin(owner, owner[a]).sum() == len(a) == len(b)


def test_the_pool_is_bounded_whatever_the_data():
    rng = np.random.default_rng(0)
    x = np.zeros((50_000, 1))
    for ids in (None, np.arange(50_000) % 40, np.arange(50_000) % 3000):
        pool = make_pool(x, x, (ids, ids), 100, lambda points: points, rng)
        assert len(pool.points) <= 800
        assert 80 <= pool.size(pool.counts(100, halved=False)) <= 100


def test_knn_recall_runs_from_one_to_chance():
    clean, other = np.random.default_rng(0).normal(size=(2, 201, 5))
    assert knn_recall(clean)(clean) == 1
    assert knn_recall(clean)(other) == pytest.approx(10 / 200, abs=0.02)


def test_the_accuracy_criterion_widens_the_range_and_tolerates_more(digits):
    points, labels = digits
    x, y = points[:400], points[400:800]
    result = perturbation_test(x, y, criterion="accuracy", labels=labels[:400])
    assert result.shifted is False and result.threshold == 0.95
    assert np.median(result.noise_criterion[0]) > 0.95 > np.median(result.noise_criterion[-1])
    easy = perturbation_test(x, y, criterion="accuracy", labels=labels[:400], threshold=0.3)
    assert easy.noise.max() == pytest.approx(100) and easy.boundary > result.boundary
    with pytest.raises(FaultlineError, match="needs `labels`"):
        perturbation_test(x, y, criterion="accuracy")


def test_a_criterion_that_no_level_meets_is_said(digits):
    result = perturbation_test(digits[0][:60], digits[0][60:120], threshold=1.5)
    assert result.note.startswith("No noise level from 0.0001") and result.shifted is False


def test_a_small_candidate_is_tested_against_all_of_the_reference():
    """Equal sides of 25 would find under half of these."""

    def found(seed, move):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(600, 16)), rng.normal(move, size=(25, 16))
        return subsample_test(x, y, seed=seed, repeats=1, pairs=2).shifted

    assert np.mean([found(seed, 0.22) for seed in range(80)]) > 0.62
    assert np.mean([found(seed, 0) for seed in range(100)]) <= 0.1


@pytest.mark.parametrize("test", [subsample_test, perturbation_test])
def test_constant_sets_are_shifted_with_no_size(test):
    ones = np.ones((60, 4))
    assert (found := test(ones, 2 * ones)).shifted and np.isnan(found.effect_size.value)
    assert not (found := test(ones, ones)).shifted and found.effect_size.value == 0


def test_the_columns_of_dataframes_are_matched_by_name():
    table = pd.DataFrame(
        np.random.default_rng(0).normal([0, 5, 9], size=(200, 3)), columns=list("abc")
    )
    x, y = table[:100], table[100:]
    assert subsample_test(x, y[["c", "a", "b"]]).p_value == subsample_test(x, y).p_value
    with pytest.raises(FaultlineError, match="same columns"):
        subsample_test(x, y.set_axis(list("bcd"), axis=1))


@pytest.mark.parametrize(
    ("shares", "move", "explained"),
    [([0.1, 0.1, 0.8], 0, True), ([0.4, 0.4, 0.2], 1, False), ([0.1, 0.1, 0.8], 2, False)],
)
def test_a_new_mix_of_classes_is_told_from_a_real_shift(shares, move, explained):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        old, new = rng.choice(3, 400, p=[0.4, 0.4, 0.2]), rng.choice(3, 300, p=shares)
        x, y = (rng.normal(3 * np.eye(8)[classes]) for classes in (old, new))
        y[:, 4:] += move
        found = class_mix(x, old, y, (None, None), seed)
        assert found.explained == explained
        assert move or (
            found.shares == pytest.approx(np.bincount(new) / 300, abs=0.08)
            and found.remaining.low < 0.1
        )


def energy_by_scipy(x, y):
    return 2 * cdist(x, y).mean() - cdist(x, x).mean() - cdist(y, y).mean()


@pytest.mark.parametrize("calibration", ["permutation", "published"])
def test_a_function_of_the_users_is_tested_as_the_built_in_distance_is(calibration):
    x, y = np.random.default_rng(0).normal(size=(2, 80, 5))
    options = {"calibration": calibration, "subsample": 30, "repeats": 3}
    ours, theirs = (
        perturbation_test(x, y + 1, distance, **options) for distance in ("energy", energy_by_scipy)
    )
    assert ours.shifted and theirs.shifted
    assert theirs.boundary == pytest.approx(ours.boundary, rel=1e-3)
    assert theirs.d_xy == pytest.approx(ours.d_xy, rel=1e-3)


def test_a_function_of_the_users_raises_few_false_alarms_and_finds_a_shift():
    def of_means(x, y):
        return np.linalg.norm(x.mean(axis=0) - y.mean(axis=0))

    def n_alarms(move):
        draws = np.random.default_rng(0).normal(size=(100, 2, 40, 3))
        return sum(TESTS["subsample"](x, y + move, of_means).shifted for x, y in draws)

    assert n_alarms(0) <= 10 and n_alarms(0.8) >= 95


@pytest.mark.parametrize(
    ("distance", "message"),
    [
        (lambda x: 0, "must take two arrays"),
        (lambda x, y: x - y, "return one number"),
        (lambda x, y: np.nan, "gave nan"),
        ("gone.py:mmd", "gone.py is neither a file"),
    ],
)
def test_a_faulty_function_of_the_users_is_named(distance, message):
    with pytest.raises(FaultlineError, match=message):
        subsample_test(*np.random.default_rng(0).normal(size=(2, 40, 3)), distance)
