import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from faultline.core.statistics.differences import paired_difference
from faultline.core.statistics.intervals import mean_share
from faultline.stages.performance.overall import performance
from faultline.stages.performance.sanity import sanity_warning


def scored(rng, count, classes, skill):
    truth = rng.integers(classes, size=count)
    return truth, rng.normal(size=(count, classes)) + skill * np.eye(classes)[truth]


@pytest.mark.parametrize("classes", [2, 5])
def test_against_scikit_learn(classes):
    truth, logits = scored(np.random.default_rng(0), 300, classes, 1)
    site = np.array(["a", "b", "b"] * 100)
    table = performance(truth, logits, np.arange(300), {"site": site}).set_index("subgroup")
    chances = special.softmax(logits, axis=1)
    for name, rows in {"all": site != "", "site=b": site == "b"}.items():
        true, said = truth[rows], logits[rows].argmax(axis=1)
        scores = chances[rows, 1] if classes == 2 else chances[rows]
        expected = [
            rows.sum(),
            metrics.accuracy_score(true, said),
            metrics.balanced_accuracy_score(true, said),
            metrics.roc_auc_score(true, scores, multi_class="ovr"),
        ]
        np.testing.assert_allclose(
            table.loc[name, ["n", "accuracy", "balanced_accuracy", "auc"]], expected
        )


@pytest.mark.parametrize("hits", [0, 150, 399, 400])
def test_independent_rows_get_the_exact_binomial_interval(hits):
    found = mean_share(np.arange(400) < hits, np.arange(400))
    np.testing.assert_allclose(found[1:], stats.binomtest(hits, 400).proportion_ci(), atol=1e-3)


@pytest.mark.parametrize(("ids", "rows"), [(30, 1), (25, 8)])
def test_intervals_cover_when_an_ids_rows_are_alike(ids, rows):
    rng = np.random.default_rng(0)
    accuracy, area = stats.norm.cdf(1.5 / np.sqrt(2)), stats.norm.cdf(1.5)
    true = {"accuracy": accuracy, "balanced_accuracy": accuracy, "auc": area}
    covered = dict.fromkeys(true, 0)
    for _ in range(200):
        truth, logits = (np.repeat(part, rows, axis=0) for part in scored(rng, ids, 2, 1.5))
        row = performance(truth, logits, np.repeat(np.arange(ids), rows), {}).iloc[0]
        for name, value in true.items():
            covered[name] += row[f"{name}_low"] <= value <= row[f"{name}_high"]
    assert min(covered.values()) >= 182, covered


def test_paired_differences_cover():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        kind = rng.choice(3, 60, p=[0.2, 0.05, 0.75])
        found = paired_difference(kind == 0, kind == 1, np.arange(60))
        covered += found.low <= 0.15 <= found.high
    assert 276 <= covered < 300


def test_unlabelled_rows_are_counted_apart():
    table = performance(
        np.array([0, 1, -1]), np.eye(2)[[0, 0, 0]], np.arange(3), {"s": list("aab")}
    )
    assert table[["n", "unlabelled"]].to_numpy().tolist() == [[2, 1], [2, 0], [0, 1]]
    assert table["accuracy"][0] == 0.5 and np.isnan(table["accuracy"][2])


@pytest.mark.parametrize("classes", [2, 10])
def test_sanity_warnings(classes):
    names, ids = list("abcdefghij")[:classes], np.arange(300)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth, logits = scored(rng, 300, classes, 2)
        assert sanity_warning(truth, logits, ids, names) is None
        swapped = logits[:, [1, 0, *range(2, classes)]]
        assert "look swapped" in sanity_warning(truth, swapped, ids, names).text
        assert "chance" in sanity_warning(truth, np.tile(logits[0], (300, 1)), ids, names).text
    assert "no labels" in sanity_warning(np.full(300, -1), logits, ids, names).text
    assert sanity_warning(np.full(300, -1), logits, ids, names).doubt
    assert not sanity_warning(truth, swapped, ids, names).doubt


def test_a_misplaced_threshold_is_told_from_a_useless_model():
    truth, logits = scored(np.random.default_rng(0), 300, 2, 2)
    assert (
        "`threshold`"
        in sanity_warning(truth, logits + np.array([0, 20]), np.arange(300), "ab").text
    )
