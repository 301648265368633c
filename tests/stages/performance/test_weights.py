"""Sampling weights reach every measure and interval, and other stages say that they do not run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics

import faultline
from browsing import CHROMIUM, opened
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.errors import FaultlineError
from faultline.models.thresholds import threshold_for_recall
from faultline.stages.performance.metrics import class_metrics
from in_memory import binary_logits, judged, results_for, serious, task
from logs import binary_log


def weighted(y_true, log_odds, weights, **subgroups):
    plain = task(y_true, binary_logits(log_odds), **subgroups)
    return [replace(plain, samples=replace(plain.samples, weights=list(map(float, weights))))]


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.integers(2, size=300)
    log_odds = rng.normal(2 * y_true - 1).round(1) + 0.01
    weights = rng.lognormal(size=300)
    _, measured = class_metrics("d", weighted(y_true, log_odds, weights))
    for estimate, metric, y in [
        (measured.recall, metrics.recall_score, log_odds > 0),
        (measured.precision, metrics.precision_score, log_odds > 0),
        (measured.auc, metrics.roc_auc_score, log_odds),
        (measured.average_precision, metrics.average_precision_score, log_odds),
    ]:
        assert estimate.value == pytest.approx(metric(y_true, y, sample_weight=weights))
    cut = threshold_for_recall(log_odds, y_true == 1, 0.9, weights)
    recalls = [
        metrics.recall_score(y_true, log_odds > at, sample_weight=weights)
        for at in (cut, cut + 0.1)
    ]
    assert recalls[0] >= 0.9 > recalls[1]


@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_give_the_values_of_repeated_rows_in_every_table(seed):
    rng = np.random.default_rng(seed)
    by_weight = [{}, {}]
    by_repeating = [{}, {}]
    for name in ("old", "new"):
        y_true = rng.integers(2, size=400)
        site = rng.choice(["a", "b", "c"], 400)
        counts = rng.integers(1, 6, 400)
        rows = np.repeat(np.arange(400), counts)
        for model in (0, 1):
            log_odds = rng.normal(2 * y_true - 1)
            by_weight[model][name] = weighted(y_true, log_odds, counts, site=site)
            by_repeating[model][name] = [
                task(y_true[rows], binary_logits(log_odds[rows]), site=site[rows])
            ]
    actual, expected = (results_for(*models) for models in (by_weight, by_repeating))
    values = {
        "performance": "accuracy balanced_accuracy auc",
        "classes": "recall specificity precision npv auc average_precision",
        "weak_classes": "recall",
        "curves": "threshold recall specificity precision",
        "calibration": "confidence observed",
        "calibration_error": "confidence accuracy error temperature",
        "gaps": "accuracy others_accuracy share others_share precision others_precision",
        "class_gaps": "value others_value",
        "risk_calibration": "mean_risk observed intercept slope",
        "comparison": "value compare_value difference",
    }
    for name, columns in values.items():
        frames = (results.table(name)[columns.split()] for results in (actual, expected))
        pd.testing.assert_frame_equal(*frames, atol=2e-3, obj=name)
    assert actual.table("gaps")["n"].max() == 400


def enriched(rng, **subgroups):
    """Of 20,000 cases at 2 %, every positive and each 20th negative, with high scores oftener."""
    y_true = (rng.random(20_000) < 0.02).astype(int)
    log_odds = 2 * rng.normal(2 * y_true - 1) + np.log(0.02 / 0.98)
    chance = np.where(y_true, 1, np.where(log_odds > -4, 0.2, 0.03))
    kept = rng.random(len(y_true)) < chance
    sites = {name: rng.choice(values, kept.sum()) for name, values in subgroups.items()}
    return weighted(y_true[kept], log_odds[kept], 1 / chance[kept], **sites)


def test_intervals_cover_the_populations_values():
    boundary = np.log(0.98 / 0.02) / 2
    found, false_alarms = 0.02 * norm.sf(boundary - 1), 0.98 * norm.sf(boundary + 1)
    truth = {
        "specificity": norm.cdf(boundary + 1),
        "precision": found / (found + false_alarms),
        "auc": norm.cdf(np.sqrt(2)),
    }
    runs = [list(class_metrics("d", enriched(np.random.default_rng(n))))[1] for n in range(100)]
    for name, value in truth.items():
        assert sum(getattr(run, name).low <= value <= getattr(run, name).high for run in runs) >= 90


def test_a_calibrated_model_is_not_accused_for_how_its_rows_were_drawn():
    n_accused = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        findings = judged({name: enriched(rng, site=["a", "b"]) for name in ("old", "new")})
        n_accused += any(finding.kind != "weak_class" for finding in serious(findings))
    assert n_accused <= 2


def test_a_bad_weight_is_refused_and_a_row_of_no_weight_left_out(here):
    dataset = Dataset(table="t.csv", columns={"weight": "w"})
    for cell in ("", "-1", "inf"):
        Path("t.csv").write_text(f"y,w\na,2\nb,{cell}\n")
        with pytest.raises(FaultlineError, match="t.csv, row 3, column 'w'.*is no weight"):
            read_samples(dataset, files=False)
    Path("t.csv").write_text("y,w\na,2\nb,0\n")
    assert read_samples(dataset, files=False).rows == [2]


def test_a_whole_run_is_weighted_and_names_the_stages_that_cannot_be(here):
    logs = {name: binary_log(seed=seed) for seed, name in enumerate(["old", "new"])}
    for log in logs.values():
        log["w"] = np.where(log["label"], 1, 20)
    logs["new"] = logs["new"].assign(score=0.0, label="")
    columns = {"label": "label", "weight": "w", "features": ["income"]}
    audit = faultline.audit(
        {
            "models": {"m": {"predictions": {"scores": ["score"]}, "classes": ["0", "1"]}},
            "datasets": {name: {"table": log, "columns": columns} for name, log in logs.items()},
            "audits": {
                "a": {
                    "model": "m",
                    "reference": "old",
                    "candidates": ["new"],
                    "shift": {},
                    "slices": {},
                }
            },
        }
    )
    old = logs["old"]
    precision = metrics.precision_score(old["label"], old["score"] > 0.5, sample_weight=old["w"])
    assert audit.table("classes")["precision"][1] == pytest.approx(precision, abs=1e-5)
    summary = audit.report.with_name("summary.md").read_text().replace("\\", "")
    for topic in ("Shift on new data", "Accuracy without labels"):
        assert f"{topic}: this is not run, since it cannot allow for `columns.weight`" in summary
    assert not audit.report.with_name("slices.csv").exists()
    assert "stopped answering" in audit.findings[0].title
    if CHROMIUM:
        with opened(audit.report) as page:
            page.goto(f"{audit.report.as_uri()}#view=overview&dataset=old")
            assert f"{precision:.1%}" in page.locator("#view").inner_text()
        with opened(audit.anonymous_report) as page:
            page.goto(f"{audit.anonymous_report.as_uri()}#view=overview&dataset=old")
            text = page.locator("#view").inner_text()
            assert "only counts" in text and "%" not in text
