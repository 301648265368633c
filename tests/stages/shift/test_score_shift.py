"""A change in the flagged share: its two readings, and the threshold that undoes it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from builders import SHARED, needs_shared
from faultline.stages.repair.sites import Sites
from faultline.stages.wrong_labels.review import review
from in_memory import binary_logits, findings_of, gist, judged, results_for, serious, task


def scored(rng, prevalence, moved=0.0, n_samples=6000, distance=2.0):
    """Two normal classes, and a threshold halfway between them."""
    y_true = (rng.random(n_samples) < prevalence).astype(int)
    return task(y_true, binary_logits(rng.normal(distance * (y_true - 0.5)) + moved))


def hidden(predictions):
    return [replace(predictions, truth=np.full(len(predictions.ids), -1))]


def on_new(findings):
    return [finding for finding in findings if finding.dataset == "new"]


def specificity(predictions, cut=0.0):
    return np.mean(predictions.log_odds[predictions.truth == 0] <= cut)


@pytest.mark.parametrize("moved", [1.0, -0.7])
def test_moved_scores_are_graded_by_what_they_truly_cost(moved):
    rng = np.random.default_rng(0)
    old, new = scored(rng, 0.1), scored(rng, 0.1, moved)
    results = results_for({"old": [old], "new": hidden(new)})
    (finding,) = on_new(findings_of(results))
    assert (finding.kind, finding.severity) == ("score_shift", "high")
    row = results.table("score_shifts").iloc[0]
    harmed = new.truth == (moved < 0)
    assert row["value"] == pytest.approx(np.mean((new.truth == new.predicted)[harmed]), abs=0.04)
    assert logit(row["matched_threshold"]) == pytest.approx(moved, abs=0.08)
    band = np.abs(new.log_odds - moved / 2) < abs(moved) / 2
    assert row["positives_if_moved"] == pytest.approx(new.truth[band].mean(), abs=0.05)


def test_a_new_prevalence_is_low_unless_it_is_beyond_belief():
    rng = np.random.default_rng(1)
    old = [scored(rng, 0.03)]
    results = results_for({"old": old, "new": hidden(scored(rng, 0.1))})
    assert gist(on_new(findings_of(results))) == [("score_shift", "low", "new")]
    assert results.table("score_shifts")["prevalence"].item() == pytest.approx(0.1, abs=0.02)
    (finding,) = on_new(judged({"old": old, "new": hidden(scored(rng, 0.6))}))
    assert finding.severity == "high" and "not credible" in finding.summary


def test_sound_models_seldom_get_a_serious_score_shift():
    n_accused = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        prevalence, distance = rng.choice([0.02, 0.1, 0.4]), rng.uniform(0.6, 3.3)
        old = scored(rng, prevalence, n_samples=2500, distance=distance)
        new = scored(rng, prevalence * rng.choice([0.4, 1, 2]), n_samples=2500, distance=distance)
        n_accused += bool(serious(on_new(judged({"old": [old], "new": hidden(new)}))))
    assert n_accused <= 2


def test_a_good_accuracy_on_some_labels_does_not_clear_a_rare_class():
    rng = np.random.default_rng(2)
    old, new = scored(rng, 0.03), scored(rng, 0.03, moved=-0.8)
    some = replace(new, truth=np.where(np.arange(6000) < 150, new.truth, -1))
    (finding,) = serious(on_new(judged({"old": [old], "new": [some]})))
    assert finding.kind == "score_shift"


@pytest.fixture(scope="module")
def scanners():
    log = pd.read_csv(SHARED / "data/mammography/predictions.csv.gz")
    log["id"] = pd.factorize(log["id"])[0]
    halves = dict(list(log.query("scanner == 'A'").groupby(log["id"] % 2)))
    cut = logit(0.192)
    return {
        name: replace(
            task(
                rows["malignant"],
                binary_logits(logit(rows["probability"].to_numpy()) - cut),
                rows["id"].to_numpy(),
            ),
            cut=cut,
        )
        for name, rows in (dict(list(log.groupby("scanner"))) | halves).items()
    }


@needs_shared
@pytest.mark.parametrize("name", ["A_after_update", "B", "C"])
def test_each_changed_scanner_is_found_and_mended_with_no_label(scanners, name):
    old, new = scanners["A"], scanners[name]
    (finding,) = serious(on_new(judged({"old": [old], "new": hidden(new)})))
    assert finding.kind == "score_shift"
    cut = Sites.of(old, {"new": new.log_odds}).by_quantiles("new").cut
    assert specificity(new, cut) == pytest.approx(specificity(old, old.cut), abs=0.03)
    assert review(new, None, 0).severity == "low"


@needs_shared
def test_two_halves_of_one_scanner_get_no_finding(scanners):
    assert not on_new(judged({"old": [scanners[0]], "new": hidden(scanners[1])}))


@needs_shared
def test_the_loss_at_another_hospital_is_not_taken_for_a_new_prevalence():
    log = pd.read_csv(SHARED / "data/camelyon17/predictions.csv.gz")
    old, new = (
        task(rows["tumour"], rows[["logit0", "logit1"]].to_numpy())
        for rows in (log.query("split == 'id_val'"), log.query("split == 'val'"))
    )
    (finding,) = serious(on_new(judged({"old": [old], "new": hidden(new)})))
    assert finding.kind == "score_shift" and "sensitivity has fallen" in finding.summary
