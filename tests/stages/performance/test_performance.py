import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from faultline.models.decision import threshold_for_recall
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


def scored(rng, count, classes, skill):
    truth = rng.integers(classes, size=count)
    return truth, rng.normal(size=(count, classes)) + skill * np.eye(classes)[truth]


@pytest.mark.parametrize("classes", [2, 5])
def test_against_scikit_learn(classes):
    truth, logits = scored(np.random.default_rng(0), 300, classes, 1)
    site = np.array(["a", "b", "b"] * 100)
    logits = (logits - logits[:, :1]).round(1) if classes == 2 else logits  # with ties
    table, by_class = (
        own.set_index("subgroup") for own in measured(task(truth, logits, site=site))
    )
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
        for index, (_, row) in enumerate(by_class.loc[name].iterrows()):
            own, guess, chance = true == index, said == index, chances[rows, index]
            counted = [
                f(own ^ turn, guess ^ turn)
                for f in (metrics.recall_score, metrics.precision_score)
                for turn in (False, True)
            ]
            ranked = [
                f(own, chance) for f in (metrics.roc_auc_score, metrics.average_precision_score)
            ]
            names = ["n", "recall", "specificity", "precision", "npv", "auc", "average_precision"]
            assert list(row[names]) == pytest.approx([own.sum(), *counted, *ranked])


def test_a_multi_label_model_against_scikit_learn():
    rng = np.random.default_rng(0)
    truth = (rng.random((200, 3)) < 0.3).astype(int)
    odds = rng.normal(3 * truth - 1.5)
    table, by_class = measured(
        *(
            task(truth[:, i], odds[:, [i]] * [0, 1], classes=[f"not {n}", n])
            for i, n in enumerate("xyz")
        )
    )
    assert list(table.iloc[0][["accuracy", "auc"]]) == pytest.approx(
        [metrics.accuracy_score(truth, odds > 0), metrics.roc_auc_score(truth, odds)]
    )
    assert list(by_class["class"]) == list("xyz")
    assert list(by_class["precision"]) == pytest.approx(
        metrics.precision_score(truth, odds > 0, average=None)
    )


def test_each_point_of_a_curve_is_what_its_threshold_gives():
    truth, logits = scored(np.random.default_rng(0), 1000, 2, 1)
    chances = special.softmax(logits, axis=1)[:, 1]
    points = list(curve_points("d", [task(truth, logits)]))
    assert 150 < len(points) <= 200
    assert (points[-1].recall, points[-1].specificity) == (1, 0)
    for point in points[::20]:
        said = chances >= point.threshold - 1e-12
        assert [point.recall, point.specificity, point.precision] == pytest.approx(
            [said[truth == 1].mean(), 1 - said[truth == 0].mean(), truth[said].mean()]
        )


@pytest.mark.parametrize("seed", range(5))
def test_a_chosen_threshold_is_the_highest_that_gives_the_recall(seed):
    rng = np.random.default_rng(seed)
    scores, positive, wanted = (
        rng.normal(size=60).round(1),
        rng.random(60) < 0.4,
        (0.1, 0.5, 0.8, 0.9, 1)[seed],
    )
    cut = threshold_for_recall(scores, positive, wanted)
    assert (
        np.mean(scores[positive] > cut)
        >= wanted
        > np.mean(scores[positive] > scores[scores > cut].min())
    )


@pytest.mark.parametrize("hits", [0, 150, 399, 400])
def test_independent_rows_get_the_exact_binomial_interval(hits):
    found = proportion_interval(np.arange(400) < hits, np.arange(400))
    np.testing.assert_allclose(found[1:], stats.binomtest(hits, 400).proportion_ci(), atol=1e-9)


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
    rng, ids = np.random.default_rng(0), np.arange(20).repeat(rows_an_id)
    truth, turn = rng.integers(2, size=len(ids)), rng.permutation(len(ids))
    states = [turn >= errors for errors in range(21)]
    for lows in (
        [proportion_interval(right, ids).low for right in states],
        [balanced_accuracy(truth, np.where(right, truth, 1 - truth), ids).low for right in states],
    ):
        assert (np.diff(lows) <= 1e-9).all() and lows[0] > lows[-1]


def clustered(rng, ids, rows, bad):
    """With the chance `bad`, the model is far worse on an id. Half of the noise belongs to the
    id."""
    owner, truth = np.arange(ids).repeat(rows), (rng.random(ids * rows) < 0.4).astype(int)
    skill = np.where(rng.random(ids) < bad, -0.5, 2.5 if bad else 0.9)[owner]
    margin = skill + (rng.normal(size=ids)[owner] + rng.normal(size=len(owner))) / np.sqrt(2)
    return task(truth, np.column_stack([0 * margin, margin * (2 * truth - 1)]), owner)


def coverage(ids, rows, bad, trials, seed=0):
    def measures(own):
        whole, by_class = measured(own)
        return {**by_class.iloc[1], **whole.iloc[0]}

    rng = np.random.default_rng(seed)
    true, found = (
        measures(clustered(rng, 300_000, 1, bad)),
        [measures(clustered(rng, ids, rows, bad)) for _ in range(trials)],
    )
    names = [name for name in true if f"{name}_low" in true]
    return {
        name: np.mean([one[f"{name}_low"] <= true[name] <= one[f"{name}_high"] for one in found])
        for name in names
    }


@pytest.mark.parametrize(("ids", "rows", "bad"), [(100, 1, 0), (25, 8, 0), (20, 50, 0.05)])
def test_every_interval_covers(ids, rows, bad):
    covered = coverage(ids, rows, bad, 120)
    assert len(covered) == 8 and min(covered.values()) >= 0.9, covered


def test_gaps_and_paired_differences_cover_with_ids():
    rng, ids, covered = np.random.default_rng(0), np.arange(30).repeat(10), np.zeros(2)
    for _ in range(150):
        first, second = (
            rng.random(300) < rng.beta(4 * mean, 4 - 4 * mean, 30)[ids] for mean in (0.9, 0.7)
        )
        both = (
            difference_interval(Proportion.of(first, ids), Proportion.of(second, ids)),
            paired_difference(first, second, ids),
        )
        covered += [one.low <= 0.2 <= one.high for one in both]
    assert covered.min() >= 0.92 * 150


@pytest.mark.parametrize("seed", range(5))
def test_a_contrast_from_totals_equals_one_from_the_rows(seed):
    rng = np.random.default_rng(seed)
    truth, hits, ids, own = (
        rng.integers(3, size=300),
        rng.random(300) < 0.8,
        rng.integers(90, size=300),
        rng.random(300) < 0.2,
    )
    weights = rng.random(3)
    for side, rows in zip(
        Contrast(truth[:, None], hits[:, None], ids).split(np.flatnonzero(own)),
        (own, ~own),
        strict=True,
    ):
        assert side.accuracy(weights).low() == pytest.approx(
            Proportion.of(hits[rows], ids[rows], weights[truth[rows]]).low()
        )
        rows &= truth == 1
        assert side.recall(1).high() == pytest.approx(
            proportion_interval(hits[rows], ids[rows]).high
        )


def test_paired_differences_cover():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        kind = rng.choice(3, 60, p=[0.2, 0.05, 0.75])
        found = paired_difference(kind == 0, kind == 1, np.arange(60))
        covered += found.low <= 0.15 <= found.high
    assert 276 <= covered < 300


def test_unlabelled_rows_are_counted_apart():
    table, by_class = measured(task([0, 1, -1], np.eye(2)[[0, 0, 0]], s="aab"))
    assert table[["n", "unlabelled"]].to_numpy().tolist() == [[2, 1], [2, 0], [0, 1]]
    assert table["accuracy"][0] == by_class["precision"][0] == 0.5 and np.isnan(
        table["accuracy"][2]
    )


@pytest.mark.parametrize("classes", [2, 10])
def test_sanity_warnings(classes):
    def warning(truth, logits):
        return check_wiring([task(truth, logits)])

    for seed in range(10):
        truth, logits = scored(np.random.default_rng(seed), 300, classes, 2)
        assert warning(truth, logits) is None
        swapped = warning(truth, logits[:, [1, 0, *range(2, classes)]])
        assert "look swapped" in swapped.text and not swapped.is_inconclusive
        assert "probably wrong" in warning(truth, np.tile(logits[0], (300, 1))).text
    unlabelled = warning(np.full(300, -1), logits)
    assert "no labels" in unlabelled.text and unlabelled.is_inconclusive


def test_a_misplaced_threshold_is_told_from_a_useless_model():
    truth, logits = scored(np.random.default_rng(0), 300, 2, 2)
    note = check_wiring([task(truth, logits + np.array([0, 20]))])
    assert "`threshold`" in note.text and note.is_inconclusive
