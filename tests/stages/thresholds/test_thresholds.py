"""Thresholds, predictive values, decisions by id, and how many cases a requirement needs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from scipy.special import expit, logit, ndtr

from faultline.models.decision import Decision
from faultline.models.per_id import MIXED, pool_by_id
from faultline.stats.decision_curves import ScoreTable
from faultline.stats.intervals import binomial_interval
from faultline.stats.sample_size import size_for_power
from in_memory import binary_logits, calibrated, findings_of, hard, results_for, task


@pytest.mark.parametrize("stated", [None, 0.02])
def test_the_intervals_hold_where_an_ids_rows_are_alike(stated):
    prevalence, recall, specificity = stated or 0.3, ndtr(1), ndtr(0.5)
    tp, fp = prevalence * recall, (1 - prevalence) * (1 - specificity)
    truths = {
        "recall": recall,
        "precision": tp / (tp + fp),
        "positive_lr": recall / (1 - specificity),
        "negative_lr": (1 - recall) / specificity,
        "net_benefit": tp - 0.25 * fp,
    }
    covered = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        ids = np.repeat(np.arange(200), 4)
        y_true = (rng.random(200) < 0.3)[ids]
        y_score = 1.5 * y_true + 0.8 * rng.normal(size=200)[ids] + 0.6 * rng.normal(size=800)
        measures = vars(ScoreTable(y_true, y_score, np.array([0.5]), ids).measures(0, 0.25, stated))
        covered.append([measures[k].low <= v <= measures[k].high for k, v in truths.items()])
    coverage = np.mean(covered, axis=0)
    assert (coverage >= 0.92).all() and (coverage < 1).any()


def test_weights_count_as_repeated_rows():
    rng = np.random.default_rng(0)
    y_true, y_score, times = rng.random(300) < 0.4, rng.normal(size=300), rng.integers(1, 5, 300)
    cuts, rows = np.array([-1, 0.3]), np.repeat(np.arange(300), times)
    weighted = ScoreTable(y_true, y_score, cuts, np.arange(300), times.astype(float))
    repeated = ScoreTable(y_true[rows], y_score[rows], cuts, rows)
    values = [table.measures(1, 0.5, None).net_benefit.value for table in (weighted, repeated)]
    assert values[0] == pytest.approx(values[1])


def test_a_dataset_of_one_class_or_with_no_false_alarm_has_what_can_be_known():
    scores = binary_logits(np.linspace(-3, 3, 60))
    datasets = {"old": [task(scores[:, 1] > 0, scores)], "new": [task(np.ones(60, int), scores)]}
    datasets["old"] = [replace(datasets["old"][0], truth=datasets["old"][0].truth.astype(int))]
    results = results_for(datasets, require=[{"metric": "positive_lr", "at_least": 3}])
    perfect, one_class = results.table("predictive_values").itertuples()
    assert perfect.positive_lr == np.inf and 3 < perfect.positive_lr_low < 30
    assert np.isnan(one_class.positive_lr)
    assert list(results.table("requirements")["verdict"]) == ["met", "undecided"]
    assert any("likelihood ratio" in finding.title for finding in findings_of(results))


def test_a_requirement_on_precision_is_judged_at_the_stated_prevalence():
    datasets = {"old": calibrated(np.random.default_rng(0), 4000)}
    require = [
        {"metric": "PPV", "at_least": 0.5},
        {"metric": "npv", "class": "well", "at_least": 0.5},
    ]
    assert set(results_for(datasets, require=require).table("requirements")["verdict"]) == {"met"}
    results = results_for(datasets, require=require, prevalence=0.01)
    rates = results.table("classes").set_index("class").loc["ill"]
    tp, fp = 0.01 * rates["recall"], 0.99 * (1 - rates["specificity"])
    assert list(results.table("requirements")["value"]) == pytest.approx([tp / (tp + fp)] * 2)
    assert "at a prevalence of 1% is not met" in findings_of(results)[0].title


def test_the_cases_that_a_requirement_asks_for_would_settle_it():
    y_true = np.arange(400) % 4 == 0
    is_right = np.arange(400) % 40 != 0
    old = hard(y_true.astype(int), is_right)
    new = [replace(old[0], truth=np.full(400, -1))]
    results = results_for(
        {"old": old, "new": new}, require=[{"metric": "recall", "at_least": 0.85}]
    )
    labelled, unlabelled = results.table("requirements").itertuples()
    for n_positives in (100 + labelled.more_positives, unlabelled.more_positives):
        assert binomial_interval(0.9, n_positives).low >= 0.85
        assert binomial_interval(0.9, n_positives - 3).low < 0.85
    assert (
        labelled.more_ids
        == labelled.more_labels
        == pytest.approx(4 * labelled.more_positives, abs=4)
    )


@pytest.mark.parametrize(("expected", "bound"), [(0.9, 0.8), (0.05, 0.1)])
def test_a_planned_size_has_its_power_and_no_more_than_it_needs(expected, bound):
    def power(size):
        intervals = [binomial_interval(hits / size, size) for hits in range(size + 1)]
        is_settled = [
            each.low > bound if expected > bound else each.high < bound for each in intervals
        ]
        return scipy.stats.binom.pmf(np.arange(size + 1), size, expected) @ is_settled

    size = int(size_for_power(expected, bound))
    assert power(size - 1) < 0.8 <= min(map(power, range(size, size + 20)))


@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_decisions_by_id_are_those_of_a_group_by(pooling):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"id": rng.integers(80, size=300), "p": rng.random(300)})
    log["y"] = rng.choice([0, 1, -1], 300, p=[0.8, 0.15, 0.05])
    log["site"] = np.where(log.index == 0, "odd", log["id"] % 2)
    cut = logit(0.6)
    logits = binary_logits(logit(log["p"].to_numpy()) - cut)
    by_row = replace(task(log["y"], logits, log["id"].to_numpy(), site=log["site"]), cut=cut)
    (pooled,) = pool_by_id([by_row], pooling)
    groups = log.groupby("id")
    assert expit(pooled.log_odds) == pytest.approx(groups["p"].agg(pooling).to_numpy())
    assert (pooled.predicted == (groups["p"].agg(pooling) > 0.6)).all()
    assert (pooled.truth == groups["y"].max().where(groups["y"].min() >= 0, -1)).all()
    assert pooled.samples.subgroups["site"].count(MIXED) == 1


def test_declining_the_least_certain_samples_avoids_their_errors():
    (model,) = calibrated(np.random.default_rng(0), 2000)
    rows = results_for({"old": [model]}).table("declining").set_index("n")
    surest_first = np.argsort(-np.abs(model.log_odds))
    is_right = (model.truth == model.predicted)[surest_first]
    assert list(rows["accuracy"]) == pytest.approx([is_right[:n].mean() for n in rows.index])
    assert list(rows["declined"]) == pytest.approx([0, 0.05, 0.1, 0.2, 0.3, 0.5], abs=1e-3)


def test_each_grade_is_a_threshold_that_flags_the_grades_from_it_on():
    grades = np.arange(1000) % 50 * 20.0
    decision = Decision(["well", "ill"], logged=True, score_form="ranks", positive_from=100)
    logits = binary_logits(decision.log_odds_of_ranks(grades))
    graded = replace(task((grades % 3 == 0).astype(int), logits), decision=decision)
    sweep = results_for({"old": [graded]}).table("thresholds")
    assert sweep["threshold"][0] == 100 and set(sweep["threshold"]) == set(grades)
    assert list(sweep["flagged"]) == [np.mean(grades >= each) for each in sweep["threshold"]]
