"""The metrics against scikit-learn and scipy, the coverage of intervals, and the wiring check."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from faultline.models.thresholds import threshold_for_recall
from faultline.stages.performance.contrast import Contrast
from faultline.stages.performance.metrics import class_metrics, curve_points, overall_metrics
from faultline.stages.performance.wiring import check_wiring
from faultline.stats.metrics import balanced_accuracy
from faultline.stats.proportions import (
    PairedProportions,
    Proportion,
    difference_interval,
    difference_p_value,
    paired_difference,
    proportion_interval,
)
from in_memory import frame, task


def measured(*tasks):
    """performance.csv and classes.csv."""
    overall = frame("performance", overall_metrics("d", list(tasks)))
    by_class = frame("classes", class_metrics("d", list(tasks)))
    return overall, by_class


def scored(rng, n_samples, n_classes, skill):
    y_true = rng.integers(n_classes, size=n_samples)
    return y_true, rng.normal(size=(n_samples, n_classes)) + skill * np.eye(n_classes)[y_true]


@pytest.mark.parametrize("classes", [2, 5])
def test_against_scikit_learn(classes):
    y_true, logits = scored(np.random.default_rng(0), 300, classes, 1)
    site = np.array(["a", "b", "b"] * 100)
    logits = (logits - logits[:, :1]).round(1) if classes == 2 else logits  # with ties
    table, by_class = measured(task(y_true, logits, site=site))
    table = table.set_index("subgroup")
    by_class = by_class.set_index("subgroup")
    y_proba = special.softmax(logits, axis=1)
    for name, rows in {"all": site != "", "site=b": site == "b"}.items():
        subgroup_y_true = y_true[rows]
        y_pred = logits[rows].argmax(axis=1)
        scores = y_proba[rows, 1] if classes == 2 else y_proba[rows]
        expected = [
            rows.sum(),
            metrics.accuracy_score(subgroup_y_true, y_pred),
            metrics.balanced_accuracy_score(subgroup_y_true, y_pred),
            metrics.roc_auc_score(subgroup_y_true, scores, multi_class="ovr"),
        ]
        np.testing.assert_allclose(
            table.loc[name, ["n", "accuracy", "balanced_accuracy", "auc"]], expected
        )
        for index, (_, row) in enumerate(by_class.loc[name].iterrows()):
            is_positive = subgroup_y_true == index
            is_flagged = y_pred == index
            y_score = y_proba[rows, index]
            expected = {
                "n": is_positive.sum(),
                "recall": metrics.recall_score(is_positive, is_flagged),
                "specificity": metrics.recall_score(~is_positive, ~is_flagged),
                "precision": metrics.precision_score(is_positive, is_flagged),
                "npv": metrics.precision_score(~is_positive, ~is_flagged),
                "auc": metrics.roc_auc_score(is_positive, y_score),
                "average_precision": metrics.average_precision_score(is_positive, y_score),
            }
            assert dict(row[list(expected)]) == pytest.approx(expected)


def test_a_multi_label_model_against_scikit_learn():
    rng = np.random.default_rng(0)
    y_true = (rng.random((200, 3)) < 0.3).astype(int)
    odds = rng.normal(3 * y_true - 1.5)
    table, by_class = measured(
        *(
            task(y_true[:, i], odds[:, [i]] * [0, 1], classes=[f"not {n}", n])
            for i, n in enumerate("xyz")
        )
    )
    assert list(table.iloc[0][["accuracy", "auc"]]) == pytest.approx(
        [metrics.accuracy_score(y_true, odds > 0), metrics.roc_auc_score(y_true, odds)]
    )
    assert list(by_class["class"]) == list("xyz")
    assert list(by_class["precision"]) == pytest.approx(
        metrics.precision_score(y_true, odds > 0, average=None)
    )


def test_each_point_of_a_curve_is_what_its_threshold_gives():
    y_true, logits = scored(np.random.default_rng(0), 1000, 2, 1)
    y_proba = special.softmax(logits, axis=1)[:, 1]
    points = list(curve_points("d", [task(y_true, logits)]))
    assert 150 < len(points) <= 200
    assert (points[-1].recall, points[-1].specificity) == (1, 0)
    for point in points[::20]:
        y_pred = y_proba >= point.threshold - 1e-12
        assert [point.recall, point.specificity, point.precision] == pytest.approx(
            [y_pred[y_true == 1].mean(), 1 - y_pred[y_true == 0].mean(), y_true[y_pred].mean()]
        )


@pytest.mark.parametrize("seed", range(5))
def test_a_chosen_threshold_is_the_highest_that_gives_the_recall(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=60).round(1)
    positive = rng.random(60) < 0.4
    wanted = (0.1, 0.5, 0.8, 0.9, 1)[seed]
    threshold = threshold_for_recall(scores, positive, wanted)
    assert (
        np.mean(scores[positive] > threshold)
        >= wanted
        > np.mean(scores[positive] > scores[scores > threshold].min())
    )


@pytest.mark.parametrize("hits", [0, 150, 399, 400])
def test_independent_rows_get_the_exact_binomial_interval(hits):
    interval = proportion_interval(np.arange(400) < hits, np.arange(400))
    np.testing.assert_allclose(interval[1:], stats.binomtest(hits, 400).proportion_ci(), atol=1e-9)


def test_independent_rows_get_fishers_and_mcnemars_tests():
    first, second = (
        Proportion.of(np.arange(n) < hits, np.arange(n)) for hits, n in ((45, 50), (20, 30))
    )
    assert difference_p_value(first, second) == pytest.approx(
        stats.fisher_exact([[45, 5], [20, 10]], "greater").pvalue
    )
    kind = np.repeat([0, 1, 2], [12, 3, 50])
    assert PairedProportions(kind == 0, kind == 1, np.arange(65)).p_values()[0] == pytest.approx(
        stats.binomtest(12, 15, alternative="greater").pvalue
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_saddlepoint_matches_the_bootstrap_that_it_stands_for(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 30, 5 + 10 * seed)
    hits = rng.binomial(rows, rng.beta(8, 1, len(rows)))
    draws = rng.exponential(size=(100_000, len(rows) + 1))
    shares = draws[:, 1:] @ hits / (draws @ np.append(rows @ rows / rows.sum(), rows))
    assert Proportion.from_totals(hits, rows, np.ones(len(rows))).low() == pytest.approx(
        np.quantile(shares, 0.025), abs=0.006
    )


@pytest.mark.parametrize("rows_an_id", [1, 3, 50])
def test_one_more_error_never_raises_a_lower_bound(rows_an_id):
    rng = np.random.default_rng(0)
    ids = np.arange(20).repeat(rows_an_id)
    y_true = rng.integers(2, size=len(ids))
    error_order = rng.permutation(len(ids))
    states = [error_order >= errors for errors in range(21)]
    for lows in (
        [proportion_interval(right, ids).low for right in states],
        [
            balanced_accuracy(y_true, np.where(right, y_true, 1 - y_true), ids).low
            for right in states
        ],
    ):
        assert (np.diff(lows) <= 1e-9).all()
        assert lows[0] > lows[-1]


def clustered(rng, n_ids, rows_per_id, bad):
    """With the chance `bad`, the model is far worse on an id. Half of the noise belongs to the
    id."""
    groups = np.arange(n_ids).repeat(rows_per_id)
    y_true = (rng.random(n_ids * rows_per_id) < 0.4).astype(int)
    skill = np.where(rng.random(n_ids) < bad, -0.5, 2.5 if bad else 0.9)[groups]
    margin = skill + (rng.normal(size=n_ids)[groups] + rng.normal(size=len(groups))) / np.sqrt(2)
    return task(y_true, np.column_stack([0 * margin, margin * (2 * y_true - 1)]), groups)


def coverage(n_ids, rows_per_id, bad, trials, seed=0):
    def measures(predictions):
        whole, by_class = measured(predictions)
        return {**by_class.iloc[1], **whole.iloc[0]}

    rng = np.random.default_rng(seed)
    population = measures(clustered(rng, 300_000, 1, bad))
    estimates = [measures(clustered(rng, n_ids, rows_per_id, bad)) for _ in range(trials)]
    names = [name for name in population if f"{name}_low" in population]
    return {
        name: np.mean(
            [
                estimate[f"{name}_low"] <= population[name] <= estimate[f"{name}_high"]
                for estimate in estimates
            ]
        )
        for name in names
    }


@pytest.mark.parametrize(("ids", "rows", "bad"), [(100, 1, 0), (25, 8, 0), (20, 50, 0.05)])
def test_every_interval_covers(ids, rows, bad):
    covered = coverage(ids, rows, bad, 120)
    assert len(covered) == 8 and min(covered.values()) >= 0.9, covered


def test_gaps_and_paired_differences_cover_with_ids():
    rng = np.random.default_rng(0)
    ids = np.arange(30).repeat(10)
    covered = np.zeros(2)
    for _ in range(150):
        first, second = (
            rng.random(300) < rng.beta(4 * mean, 4 - 4 * mean, 30)[ids] for mean in (0.9, 0.7)
        )
        intervals = (
            difference_interval(Proportion.of(first, ids), Proportion.of(second, ids)),
            paired_difference(first, second, ids),
        )
        covered += [interval.low <= 0.2 <= interval.high for interval in intervals]
    assert covered.min() >= 0.92 * 150


@pytest.mark.parametrize("seed", range(5))
def test_a_contrast_from_totals_equals_one_from_the_rows(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.integers(3, size=300)
    hits = rng.random(300) < 0.8
    ids = rng.integers(90, size=300)
    in_subgroup = rng.random(300) < 0.2
    weights = rng.random(3)
    for side, rows in zip(
        Contrast(y_true[:, None], hits[:, None], ids).split(np.flatnonzero(in_subgroup)),
        (in_subgroup, ~in_subgroup),
        strict=True,
    ):
        assert side.accuracy(weights).low() == pytest.approx(
            Proportion.of(hits[rows], ids[rows], weights[y_true[rows]]).low()
        )
        rows &= y_true == 1
        assert side.recall(1).high() == pytest.approx(
            proportion_interval(hits[rows], ids[rows]).high
        )


def test_paired_differences_cover():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        kind = rng.choice(3, 60, p=[0.2, 0.05, 0.75])
        difference = paired_difference(kind == 0, kind == 1, np.arange(60))
        covered += difference.low <= 0.15 <= difference.high
    assert 276 <= covered < 300


def test_unlabelled_rows_are_counted_apart():
    table, by_class = measured(task([0, 1, -1], np.eye(2)[[0, 0, 0]], s="aab"))
    assert table[["n", "unlabelled"]].to_numpy().tolist() == [[2, 1], [2, 0], [0, 1]]
    assert table["accuracy"][0] == by_class["precision"][0] == 0.5
    assert np.isnan(table["accuracy"][2])


@pytest.mark.parametrize("classes", [2, 10])
def test_sanity_warnings(classes):
    def warning(y_true, logits):
        return check_wiring([task(y_true, logits)])

    for seed in range(10):
        y_true, logits = scored(np.random.default_rng(seed), 300, classes, 2)
        assert warning(y_true, logits) is None
        swapped = warning(y_true, logits[:, [1, 0, *range(2, classes)]])
        assert "look swapped" in swapped.text
        assert not swapped.is_inconclusive
        assert "probably wrong" in warning(y_true, np.tile(logits[0], (300, 1))).text
    unlabelled = warning(np.full(300, -1), logits)
    assert "no labels" in unlabelled.text
    assert unlabelled.is_inconclusive


def test_a_misplaced_threshold_is_told_from_a_useless_model():
    y_true, logits = scored(np.random.default_rng(0), 300, 2, 2)
    note = check_wiring([task(y_true, logits + np.array([0, 20]))])
    assert "`threshold`" in note.text
    assert note.is_inconclusive
