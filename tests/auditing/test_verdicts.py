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
    found = judged({"old": drawn(rng, 1000, 0.05), "new": drawn(rng, 1000, 0.05, (0.9, 0))})
    assert gist(found) == [("shift", "high", "new"), ("weak_class", "high", "ill")]
    assert (
        found[0].title == "On new, the model misses more “ill”"
        and "sensitivity" in found[0].summary
    )


def test_a_rare_class_that_is_lost_in_one_subgroup_is_named(rng):
    site = rng.choice(list("abcd"), 3000)
    (found,) = serious(
        judged({"old": drawn(rng, 3000, 0.05, (0.9, 0.9 * (site != "c")), site=site)})
    )
    assert (found.severity, found.subject) == ("high", "site=c") and "“ill”" in found.title


def test_a_subgroup_with_more_false_alarms_is_told_from_one_with_more_misses(rng):
    site = rng.choice(list("ab"), 2000)
    (found,) = judged(
        {"old": drawn(rng, 2000, 0.3, (np.where(site == "b", 0.6, 0.95), 0.9), site=site)}
    )
    assert (
        "false alarms" in found.title
        and "specificity" in found.summary
        and "sensitivity" not in found.summary
    )


def test_more_of_a_hard_class_accuses_nobody(rng):
    site, recalls = rng.choice(list("ab"), 2000), (0.98, 0.6)
    old, new = (
        drawn(rng, 2000, np.where(site == "b", 0.8, 0.1), recalls, site=site),
        drawn(rng, 1000, 0.9, recalls),
    )
    found = judged({"old": old, "new": new}, shift__verdicts=shifted(0.5))
    assert gist(found) == [("shift", "low", "new"), ("weak_subgroup", "low", "site=b")]
    assert all("mix of classes" in one.title and "precision" in one.summary for one in found)


def test_a_fall_spread_over_many_classes_is_found(rng):
    def digits(accuracy):
        return hard(rng.integers(10, size=400), rng.random(400) < accuracy, list("abcdefghij"))

    assert gist(judged({"old": digits(0.95), "new": digits(0.8)})) == [("shift", "high", "new")]


def test_a_threshold_that_finds_nothing_is_not_blamed_on_the_preprocessing(rng):
    tasks = calibrated(rng, 600, 0.1, skill=0.6)
    results = results_for({"old": tasks})
    (found,) = findings_of(results)
    positives = tasks[0].truth.sum()
    assert gist([found]) == [("weak_class", "high", "ill")] and check_wiring(tasks) is None
    assert (
        f"finds 0 of {positives} “ill” at its threshold of 0.5" in found.summary
        and "cause is the threshold" in found.summary
    )
    assert (
        section(results)
        .lead[0]
        .startswith(f"At a threshold of 0.5, the model finds 0 of {positives}")
    )
    # For two normal classes the errors balance where the probability is the class's share.
    assert results.table("weak_classes")["threshold"][1] == pytest.approx(0.1, abs=0.015)


def test_a_class_that_the_scores_cannot_tell_is_not_blamed_on_the_threshold(rng):
    (found,) = judged({"old": calibrated(rng, 600, 0.1, skill=1e-3)})
    assert "not clearly above chance" in found.summary and "balance" not in found.summary


@pytest.mark.parametrize(("temperature", "word"), [(3, "overconfident"), (0.4, "underconfident")])
def test_miscalibration_comes_with_its_temperature(rng, temperature, word):
    results = results_for({"old": calibrated(rng, 4000, skill=1.5, temperature=temperature)})
    (found,) = findings_of(results)
    assert (found.kind, found.severity) == ("miscalibrated", "medium") and word in found.title
    assert results.table("calibration_error")["temperature"][0] == pytest.approx(
        temperature, rel=0.1
    )


def test_small_calibrated_samples_are_left_alone(rng):
    errors = [
        results_for({"old": calibrated(rng, 60, skill=1.5)}).table("calibration_error").iloc[0]
        for _ in range(60)
    ]
    assert (
        np.mean([one["error"] for one in errors]) > 0.07
        and sum(one["clear"] for one in errors) <= 3
    )


def test_confidence_is_the_models_own_whatever_the_threshold():
    chances, cut = np.array([0.71, 0.92]), np.log(9)
    own = replace(
        task([1, 1], np.column_stack([[0, 0], np.log(chances / (1 - chances)) - cut])), cut=cut
    )
    assert own.predicted.tolist() == [0, 1] and own.confidence() == pytest.approx([0.29, 0.92])
    assert np.exp(own.log_probabilities()[:, 1]) == pytest.approx(chances)


@pytest.mark.parametrize(
    ("found", "of", "asked", "verdict"),
    [
        (95, 100, {"at_least": 0.8}, "met"),
        (85, 100, {"at_least": 0.8}, "undecided"),
        (70, 100, {"at_least": 0.8}, "unmet"),
        (70, 100, {"at_most": 0.8}, "met"),
        (95, 100, {"at_least": 0.5, "at_most": 0.8}, "unmet"),
        (10, 10, {"at_least": 0.9}, "undecided"),
    ],
)
def test_requirements(found, of, asked, verdict):
    results = results_for(
        {"old": hard(np.ones(of, int), np.arange(of) < found)},
        require=[{"metric": "Sensitivity", **asked}],
    )
    row = results.table("requirements").iloc[0]
    assert (row["class"], row["value"], row["verdict"]) == ("ill", found / of, verdict)
    assert [one.severity for one in findings_of(results)] == {
        "met": [],
        "undecided": ["medium"],
        "unmet": ["high"],
    }[verdict]
    if verdict == "undecided":  # so many more would do, and a tenth fewer would not
        sizes = np.array([0.9, 1]) * (of + row["more_labels"])
        lows = stats.beta.ppf(0.025, sizes * found / of, sizes * (1 - found / of) + 1)
        assert lows[0] < asked["at_least"] <= lows[1]


def test_every_subgroup_must_meet_a_requirement_and_no_labels_leave_it_undecided(rng):
    site = rng.choice(list("ab"), 3000, p=[0.9, 0.1])
    old = drawn(rng, 3000, 0.5, (0.9, np.where(site == "b", 0.6, 0.95)), site=site)
    new = hard(np.full(5, -1), np.ones(5, bool), site="aaaab")
    found = judged(
        {"old": old, "new": new}, require=[{"metric": "recall", "at_least": 0.8, "by": "site"}]
    )
    assert gist([one for one in found if one.kind == "requirement"]) == [
        ("requirement", "high", "site=b"),
        ("requirement", "medium", "ill"),
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "count", "verdict"),
    [
        (0.69, 0.94, 300, "worse"),
        (0.94, 0.69, 300, "better"),
        (0.9, 0.9, 300, "no_worse"),
        (0.9, 0.9, 30, "undecided"),
        (0.895, 0.9, 20_000, "no_worse"),
    ],
)
def test_comparison(rng, ours, theirs, count, verdict):
    truth, hardness = rng.integers(2, size=count), rng.random(count)
    results = results_for(
        {"old": hard(truth, hardness < ours)}, {"old": hard(truth, hardness < theirs)}
    )
    row, changes = (
        results.table("comparison").iloc[0],
        results.table("comparison_samples")["change"],
    )
    assert (row["metric"], row["verdict"]) == ("accuracy", verdict)
    assert ((changes == "fixed").sum() - (changes == "broken").sum()) / count == pytest.approx(
        row["difference"]
    )
    assert gist(findings_of(results)) == [("regression", "high", "old")] * (verdict == "worse")


@pytest.mark.parametrize("subject", ["ill", "site=c"])
def test_a_regression_in_one_class_or_subgroup_is_named(rng, subject):
    truth, site, right = (
        (rng.random(3000) < 0.05).astype(int),
        rng.choice(list("abcd"), 3000),
        rng.random(3000) < 0.95,
    )
    lost = (rng.random(3000) < 0.45) & (truth == 1 if subject == "ill" else site == "c")
    found = judged(
        {"old": hard(truth, right & ~lost, site=site)}, rival={"old": hard(truth, right, site=site)}
    )
    assert ("regression", "high", subject) in gist(found)


def test_one_repeated_id_does_not_hide_a_small_weak_subgroup():
    rows = np.arange(2012)
    right, site = np.where(rows < 12, rows < 5, rows % 50 > 0), np.where(rows < 12, "b", "a")
    for ids in (rows, np.minimum(rows, 2010)):
        assert gist(judged({"old": hard(0 * rows, right, ids=ids, site=site)})) == [
            ("weak_subgroup", "high", "site=b")
        ]


@pytest.mark.parametrize(
    ("labelled", "severity"), [(0, "high"), (1, "high"), (5, "high"), (300, "low")]
)
def test_only_enough_labels_clear_a_far_shift(rng, labelled, severity):
    new = hard(np.where(np.arange(300) < labelled, np.arange(300) % 2, -1), np.ones(300, bool))
    assert gist(judged({"old": drawn(rng, 500), "new": new}, shift__verdicts=shifted(0.6))) == [
        ("shift", severity, "new")
    ]


def test_a_shift_with_no_size_is_high(rng):
    (found,) = judged({"old": drawn(rng, 500)}, shift__verdicts=shifted(np.nan))
    assert found.severity == "high" and "no size" in found.summary
