"""A binary model's risks, and how its errors fall on subgroups."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import LogisticRegression

from builders import SHARED, needs_shared
from faultline.stats.risk import assess_risk, calibration_curve
from in_memory import binary_logits, calibrated, drawn, hard, judged, results_for, serious, task


def risks(rng, n_samples, prevalence, auc):
    """Labels, and their true log-odds."""
    distance = np.sqrt(2) * ndtri(auc)
    y_true = rng.random(n_samples) < prevalence
    return y_true, distance * rng.normal(distance * (y_true - 0.5)) + logit(prevalence)


def audited(y_true, log_odds, **subgroups):
    return [task(y_true.astype(int), binary_logits(log_odds), **subgroups)]


@pytest.mark.parametrize("seed", range(4))
def test_slope_and_intercept_equal_an_independent_fit(seed):
    rng = np.random.default_rng(seed)
    y_true, log_odds = risks(rng, 2000, 0.1, 0.8)
    stated = rng.uniform(0.5, 2) * log_odds + rng.uniform(-2, 2)
    weights = rng.lognormal(size=2000)
    measured = assess_risk(y_true, stated, np.arange(2000), weights)
    fitted = LogisticRegression(C=np.inf, tol=1e-10).fit(stated[:, None], y_true, weights)
    assert measured.slope.value == pytest.approx(fitted.coef_[0, 0], abs=1e-3)
    intercept = brentq(lambda shift: weights @ (y_true - expit(stated + shift)), -20, 20)
    assert measured.intercept.value == pytest.approx(intercept, abs=1e-6)


def test_the_intervals_hold_where_an_ids_rows_are_copies():
    n_covered = np.zeros(3)
    for seed in range(200):
        y_true, log_odds = risks(np.random.default_rng(seed), 600, 0.3, 0.8)
        rows = np.repeat(np.arange(600), 3)
        arrays = y_true[rows], 2 * log_odds[rows], rows
        middle = calibration_curve(*arrays)[25]
        estimates = [
            (assess_risk(*arrays).slope, 0.5),
            (assess_risk(y_true[rows], log_odds[rows] + 1, rows).intercept, -1),
            (middle.observed, expit(logit(middle.risk) / 2)),
        ]
        n_covered += [estimate.low <= truth <= estimate.high for estimate, truth in estimates]
    assert (n_covered >= 180).all()


@pytest.mark.parametrize(("shift", "verb"), [(1.5, "overestimates"), (-2, "underestimates")])
def test_a_rare_risk_that_is_several_times_off_is_named_with_its_direction(shift, verb):
    y_true, log_odds = risks(np.random.default_rng(0), 8000, 0.01, 0.75)
    findings = judged({"old": audited(y_true, log_odds + shift)})
    (finding,) = [each for each in findings if each.kind == "miscalibrated"]
    assert finding.severity == "medium" and f"{verb} the risk of “ill”" in finding.title


def test_a_new_prevalence_alone_is_graded_low():
    rng = np.random.default_rng(0)
    y_true, log_odds = risks(rng, 6000, 0.02, 0.8)
    at_reference = log_odds - logit(0.02) + logit(0.1)
    datasets = {"old": audited(*risks(rng, 6000, 0.1, 0.8)), "new": audited(y_true, at_reference)}
    (finding,) = [each for each in judged(datasets) if each.kind == "miscalibrated"]
    assert (
        finding.severity == "low" and "prevalence there is not the reference's" in finding.summary
    )


def test_sound_risk_models_are_seldom_accused():
    n_accused = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        prevalence = rng.choice([0.01, 0.05, 0.2, 0.5])
        y_true, log_odds = risks(rng, 2000, prevalence, rng.uniform(0.65, 0.99))
        findings = judged({"old": audited(y_true, log_odds, site=rng.choice(list("abcd"), 2000))})
        n_accused += any(each.kind in ("miscalibrated", "disparity") for each in findings)
    assert n_accused <= 3


def test_a_trade_of_errors_is_one_disparity_and_a_worse_subgroup_stays_weak():
    rng = np.random.default_rng(0)
    y_true, log_odds = risks(rng, 4000, 0.5, 0.85)
    site = rng.choice(["a", "b"], 4000)
    traded = audited(y_true, log_odds + np.where(site == "a", 0.7, -0.7), site=site)
    (finding,) = serious(judged({"old": traded}))
    assert (finding.kind, finding.severity, finding.subject) == ("disparity", "high", "site=a")
    rates = pd.Series(traded[0].predicted[~y_true]).groupby(site[~y_true]).mean()
    assert finding.effect.value == pytest.approx(rates["a"] - rates["b"])

    (sound,) = calibrated(rng, 4000)
    is_right = rng.random(4000) < np.where(site == "a", 0.7, 0.9)
    (finding,) = serious(judged({"old": hard(sound.truth, is_right, site=site)}))
    assert (finding.kind, finding.subject) == ("weak_subgroup", "site=a")


@needs_shared
def test_compas_gives_the_published_rates_first():
    """Angwin et al. (ProPublica, 2016) report 44.85 % against 23.45 %."""
    log = pd.read_csv(SHARED / "data/compas/scores.csv")
    is_right = (log["decile_score"] >= 5) == log["two_year_recid"]
    attributes = {name: log[name] for name in ("race", "sex", "age_cat")}
    findings = judged({"old": hard(log["two_year_recid"], is_right, **attributes)})
    finding = next(each for each in findings[:3] if each.subject == "race=African-American")
    assert finding.chart.bars == [
        ("race=African-American", pytest.approx(0.4485, abs=1e-4)),
        ("race=Caucasian", pytest.approx(0.2345, abs=1e-4)),
    ]


@needs_shared
def test_the_mammography_model_overestimates_its_risk():
    log = pd.read_csv(SHARED / "data/mammography/predictions.csv.gz").query("scanner == 'A'")
    tasks = audited(log["malignant"], logit(log["probability"]), ids=pd.factorize(log["id"])[0])
    row = results_for({"old": tasks}).table("risk_calibration").iloc[0]
    assert row["mean_risk"] == pytest.approx(log["probability"].mean())
    assert any("overestimates the risk" in each.title for each in serious(judged({"old": tasks})))


def test_two_names_for_the_same_samples_give_one_finding():
    rng = np.random.default_rng(0)
    y_true, log_odds = risks(rng, 4000, 0.5, 0.85)
    site = rng.choice(["a", "b"], 4000)
    scanner = np.where((site == "a") ^ (rng.random(4000) < 0.03), "old", "new")
    traded = audited(
        y_true, log_odds + np.where(site == "a", 0.7, -0.7), site=site, scanner=scanner
    )
    (finding,) = serious(judged({"old": traded}))
    assert finding.subject == "site=a" and "scanner=old is nearly the same" in finding.summary


def test_two_gaps_that_only_add_up_are_no_intersection_and_the_costlier_leads():
    rng = np.random.default_rng(0)
    site, age = rng.choice(["a", "b"], 12000), rng.choice(["old", "young"], 12000, p=[0.1, 0.9])
    recall = 0.95 - 0.2 * (site == "a") - 0.3 * (age == "old")
    findings = serious(
        judged({"old": drawn(rng, 12000, recalls=(0.9, recall), age=age, site=site)})
    )
    assert [each.subject for each in findings] == ["site=a", "age=old"]
    assert [each.cost for each in findings] == pytest.approx([0.1, 0.03], abs=0.015)
