"""The verdicts that a user reads, on planted cases."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from faultline.stages.performance.report import section
from faultline.stages.performance.wiring import check_wiring
from in_memory import calibrated, drawn, findings_of, gist, hard, judged, results_for, serious, task


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def shifted(size):
    sizes = {"effect_size": size, "effect_low": size * 0.9, "effect_high": size * 1.1}
    return [{"candidate": "new", "verdict": "shifted", **sizes}]


def test_a_rare_class_that_is_lost_on_new_data_is_named(rng):
    findings = judged({"old": drawn(rng, 1000, 0.05), "new": drawn(rng, 1000, 0.05, (0.9, 0))})
    assert gist(findings) == [("shift", "high", "new"), ("weak_class", "high", "ill")]
    assert findings[0].title == "On new, the model misses more “ill”"
    assert "sensitivity" in findings[0].summary


def test_a_rare_class_that_is_lost_in_one_subgroup_is_named(rng):
    site = rng.choice(list("abcd"), 3000)
    (finding,) = serious(
        judged({"old": drawn(rng, 3000, 0.05, (0.9, 0.9 * (site != "c")), site=site)})
    )
    assert (finding.severity, finding.subject) == ("high", "site=c")
    assert "“ill”" in finding.title


def test_a_subgroup_with_more_false_alarms_is_told_from_one_with_more_misses(rng):
    site = rng.choice(list("ab"), 2000)
    (finding,) = judged(
        {"old": drawn(rng, 2000, 0.3, (np.where(site == "b", 0.6, 0.95), 0.9), site=site)}
    )
    assert "false alarms" in finding.title
    assert "specificity" in finding.summary
    assert "sensitivity" not in finding.summary


def test_more_of_a_hard_class_accuses_nobody(rng):
    site = rng.choice(list("ab"), 2000)
    recalls = (0.98, 0.6)
    old = drawn(rng, 2000, np.where(site == "b", 0.8, 0.1), recalls, site=site)
    new = drawn(rng, 1000, 0.9, recalls)
    findings = judged({"old": old, "new": new}, shift__verdicts=shifted(0.5))
    assert gist(findings) == [("shift", "low", "new"), ("weak_subgroup", "low", "site=b")]
    assert all(
        "mix of classes" in finding.title and "precision" in finding.summary for finding in findings
    )


def test_a_fall_spread_over_many_classes_is_found(rng):
    def digits(accuracy):
        return hard(rng.integers(10, size=400), rng.random(400) < accuracy, list("abcdefghij"))

    assert gist(judged({"old": digits(0.95), "new": digits(0.8)})) == [("shift", "high", "new")]


def test_a_threshold_that_finds_nothing_is_not_blamed_on_the_preprocessing(rng):
    tasks = calibrated(rng, 600, 0.1, skill=0.6)
    results = results_for({"old": tasks})
    (finding,) = findings_of(results)
    positives = tasks[0].truth.sum()
    assert gist([finding]) == [("weak_class", "high", "ill")]
    assert check_wiring(tasks) is None
    assert f"finds 0 of {positives} “ill” at its threshold of 0.5" in finding.summary
    assert "cause is the threshold" in finding.summary
    assert (
        section(results)
        .lead[0]
        .startswith(f"At a threshold of 0.5, the model finds 0 of {positives}")
    )
    # For two normal classes the errors balance where the probability is the class's share.
    assert results.table("weak_classes")["threshold"][1] == pytest.approx(0.1, abs=0.015)


def test_a_class_that_the_scores_cannot_tell_is_not_blamed_on_the_threshold(rng):
    (finding,) = judged({"old": calibrated(rng, 600, 0.1, skill=1e-3)})
    assert "not clearly above chance" in finding.summary
    assert "balance" not in finding.summary


@pytest.mark.parametrize(("temperature", "word"), [(3, "overconfident"), (0.4, "underconfident")])
def test_miscalibration_comes_with_its_temperature(rng, temperature, word):
    results = results_for({"old": calibrated(rng, 4000, skill=1.5, temperature=temperature)})
    (finding,) = findings_of(results)
    assert (finding.kind, finding.severity) == ("miscalibrated", "medium")
    assert word in finding.title
    assert results.table("calibration_error")["temperature"][0] == pytest.approx(
        temperature, rel=0.1
    )


def test_small_calibrated_samples_are_left_alone(rng):
    errors = [
        results_for({"old": calibrated(rng, 60, skill=1.5)}).table("calibration_error").iloc[0]
        for _ in range(60)
    ]
    assert np.mean([row["error"] for row in errors]) > 0.07
    assert sum(row["clear"] for row in errors) <= 3


def test_confidence_is_the_models_own_whatever_the_threshold():
    y_proba = np.array([0.71, 0.92])
    cut = np.log(9)
    predictions = replace(
        task([1, 1], np.column_stack([[0, 0], np.log(y_proba / (1 - y_proba)) - cut])), cut=cut
    )
    assert predictions.predicted.tolist() == [0, 1]
    assert predictions.confidence() == pytest.approx([0.29, 0.92])
    assert np.exp(predictions.log_probabilities()[:, 1]) == pytest.approx(y_proba)


@pytest.mark.parametrize(
    ("n_hits", "n_samples", "bounds", "verdict"),
    [
        (95, 100, {"at_least": 0.8}, "met"),
        (85, 100, {"at_least": 0.8}, "undecided"),
        (70, 100, {"at_least": 0.8}, "unmet"),
        (70, 100, {"at_most": 0.8}, "met"),
        (95, 100, {"at_least": 0.5, "at_most": 0.8}, "unmet"),
        (10, 10, {"at_least": 0.9}, "undecided"),
    ],
)
def test_requirements(n_hits, n_samples, bounds, verdict):
    results = results_for(
        {"old": hard(np.ones(n_samples, int), np.arange(n_samples) < n_hits)},
        require=[{"metric": "Sensitivity", **bounds}],
    )
    row = results.table("requirements").iloc[0]
    assert (row["class"], row["value"], row["verdict"]) == ("ill", n_hits / n_samples, verdict)
    assert [finding.severity for finding in findings_of(results)] == {
        "met": [],
        "undecided": ["medium"],
        "unmet": ["high"],
    }[verdict]
    if verdict == "undecided":  # so many more would do, and a tenth fewer would not
        sizes = np.array([0.9, 1]) * (n_samples + row["more_labels"])
        lows = stats.beta.ppf(
            0.025, sizes * n_hits / n_samples, sizes * (1 - n_hits / n_samples) + 1
        )
        assert lows[0] < bounds["at_least"] <= lows[1]


def test_every_subgroup_must_meet_a_requirement_and_no_labels_leave_it_undecided(rng):
    site = rng.choice(list("ab"), 3000, p=[0.9, 0.1])
    old = drawn(rng, 3000, 0.5, (0.9, np.where(site == "b", 0.6, 0.95)), site=site)
    new = hard(np.full(5, -1), np.ones(5, bool), site="aaaab")
    findings = judged(
        {"old": old, "new": new}, require=[{"metric": "recall", "at_least": 0.8, "by": "site"}]
    )
    assert gist([finding for finding in findings if finding.kind == "requirement"]) == [
        ("requirement", "high", "site=b"),
        ("requirement", "medium", "ill"),
    ]


@pytest.mark.parametrize(
    ("accuracy", "compared_accuracy", "count", "verdict"),
    [
        (0.69, 0.94, 300, "worse"),
        (0.94, 0.69, 300, "better"),
        (0.9, 0.9, 300, "no_worse"),
        (0.9, 0.9, 30, "undecided"),
        (0.895, 0.9, 20_000, "no_worse"),
    ],
)
def test_comparison(rng, accuracy, compared_accuracy, count, verdict):
    y_true = rng.integers(2, size=count)
    hardness = rng.random(count)
    results = results_for(
        {"old": hard(y_true, hardness < accuracy)},
        {"old": hard(y_true, hardness < compared_accuracy)},
    )
    row = results.table("comparison").iloc[0]
    changes = results.table("comparison_samples")["change"]
    assert (row["metric"], row["verdict"]) == ("accuracy", verdict)
    assert ((changes == "fixed").sum() - (changes == "broken").sum()) / count == pytest.approx(
        row["difference"]
    )
    expected = [("regression", "high", "old")] if verdict == "worse" else []
    assert gist(findings_of(results)) == expected


@pytest.mark.parametrize("subject", ["ill", "site=c"])
def test_a_regression_in_one_class_or_subgroup_is_named(rng, subject):
    y_true = (rng.random(3000) < 0.05).astype(int)
    site = rng.choice(list("abcd"), 3000)
    right = rng.random(3000) < 0.95
    lost = (rng.random(3000) < 0.45) & (y_true == 1 if subject == "ill" else site == "c")
    findings = judged(
        {"old": hard(y_true, right & ~lost, site=site)},
        compared={"old": hard(y_true, right, site=site)},
    )
    assert ("regression", "high", subject) in gist(findings)


def test_one_repeated_id_does_not_hide_a_small_weak_subgroup():
    rows = np.arange(2012)
    right = np.where(rows < 12, rows < 5, rows % 50 > 0)
    site = np.where(rows < 12, "b", "a")
    for ids in (rows, np.minimum(rows, 2010)):
        assert gist(judged({"old": hard(0 * rows, right, ids=ids, site=site)})) == [
            ("weak_subgroup", "high", "site=b")
        ]


@pytest.mark.parametrize(
    ("labelled", "severity"), [(0, "high"), (1, "high"), (5, "high"), (300, "low")]
)
def test_only_enough_labels_clear_a_far_shift(rng, labelled, severity):
    new = hard(np.where(np.arange(300) < labelled, np.arange(300) % 2, -1), np.ones(300, bool))
    findings = judged({"old": drawn(rng, 500), "new": new}, shift__verdicts=shifted(0.6))
    assert gist(findings)[0] == ("shift", severity, "new")


def test_a_shift_with_no_size_is_high(rng):
    (finding,) = judged({"old": drawn(rng, 500)}, shift__verdicts=shifted(np.nan))
    assert finding.severity == "high"
    assert "no size" in finding.summary
