"""Attributes and columns that give the label away, and fair ones that only look so."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import faultline
from faultline.config.reading import read_yaml
from faultline.stages.confounding.attributes import (
    assess_datasets,
    assess_subgroups,
    unmixed_question,
)
from faultline.stages.confounding.features import assess_features, permute_columns
from faultline.stages.confounding.questions import class_questions
from faultline.stats.stratified import explained_variance, stratified_auc
from in_memory import binary_logits, gist, heard, saved, task
from logs import CONFIG, init


def sites(rng, prevalences, skill, site_effect, n=900):
    """Labels, log-odds and sites. The scores follow the label and the site by these amounts."""
    site = rng.integers(len(prevalences), size=n)
    prevalence = np.take(prevalences, site)
    y_true = (rng.random(n) < prevalence).astype(int)
    return y_true, rng.normal(skill * y_true + site_effect * prevalence), site


def attribute_findings(folder, y_true, log_odds, features=(), **subgroups):
    predictions = task(y_true, binary_logits(log_odds), **subgroups)
    rows = list(assess_subgroups("old", predictions, features))
    return heard(saved(folder, {"confounders": rows}), "confounding")[0]


def test_the_stratified_auc_is_the_weighted_mean_of_scikit_learns():
    y_true, scores, site = sites(np.random.default_rng(0), [0.1, 0.5, 0.8, 0], 1, 3)
    mixed = [site == code for code in range(3)]
    areas = [roc_auc_score(y_true[rows], scores[rows]) for rows in mixed]
    weights = [y_true[rows].sum() * (1 - y_true[rows]).sum() / rows.sum() for rows in mixed]
    area = stratified_auc(y_true == 1, scores, site, np.arange(900))
    assert area.value == pytest.approx(np.average(areas, weights=weights))


def test_its_interval_covers_a_half_where_the_scores_know_only_the_site():
    covered = []
    for seed in range(200):
        y_true, scores, site = sites(np.random.default_rng(seed), [0.05, 0.6], 0, 4, n=300)
        _, low, high = stratified_auc(y_true == 1, scores, site, np.arange(300)).interval()
        covered.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(covered) < 1


def test_explained_variance_is_an_adjusted_r_squared():
    rng = np.random.default_rng(0)
    strata = rng.integers(200, size=2000)
    assert explained_variance(rng.normal(size=2000), strata) < 0.03
    signal = rng.normal(size=200)[strata] + rng.normal(size=2000)
    assert explained_variance(signal, strata) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("name", "severity"), [("Hospital_ID", "high"), ("sex", "high"), ("species", "low")]
)
def test_an_attribute_that_is_nested_in_the_label_is_graded_by_its_name(name, severity, tmp_path):
    y_true, scores, site = sites(np.random.default_rng(0), [0, 1, 0, 1], 3, 0)
    (finding,) = attribute_findings(tmp_path, y_true, scores, **{name: site.astype(str)})
    assert finding.severity == severity and name in finding.title
    assert ("gives the label away" in finding.title) == (severity == "high")


def test_a_finer_label_is_no_confounder_because_some_labels_are_wrong(tmp_path):
    y_true, scores, kind = sites(np.random.default_rng(0), [0.1, 0.9] * 3, 0, 5)
    found = attribute_findings(tmp_path, y_true, scores, kind=kind.astype(str))
    assert gist(found) == [("confounded", "low", "old")]


def test_scores_that_know_only_the_site_are_named_and_working_ones_never(tmp_path):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y_true, scores, site = sites(rng, [0.03, 0.45], 0, 8)
        (finding,) = attribute_findings(tmp_path, y_true, scores, site=site.astype(str))
        assert finding.severity == "high" and "skill comes from telling the site" in finding.title
        for prevalences in ([0.03, 0.45], [0.05, 0.95], [0.3, 0.3]):
            y_true, scores, site = sites(rng, prevalences, 2, 2)
            assert not attribute_findings(tmp_path, y_true, scores, site=site.astype(str))


def test_a_risk_factor_that_the_model_was_given_is_no_confounder(tmp_path):
    y_true, scores, age = sites(np.random.default_rng(0), [0.05, 0.2, 0.5], 0, 8)
    assert attribute_findings(tmp_path, y_true, scores, age=age.astype(str))
    assert not attribute_findings(tmp_path, y_true, scores, ["age"], age=age.astype(str))


def test_datasets_of_one_class_each_are_a_source():
    rng = np.random.default_rng(0)
    tasks = [task(np.full(50, y), binary_logits(rng.normal(3 * y, size=50))) for y in (0, 1)]
    (row,) = assess_datasets({"a": unmixed_question(tasks[0]), "b": unmixed_question(tasks[1])})
    assert (row.verdict, row.severity, row.comparable) == ("inseparable", "high", 0)


def reliances(features, y_true, used):
    """Of a logistic regression on the columns `used`, by name."""
    model = LogisticRegression(max_iter=5000).fit(features[used].fillna(-3), y_true)

    def predict(rows):
        return model.predict_log_proba(pd.DataFrame(rows)[used].fillna(-3)).clip(-30), None

    rows = features.to_dict("records")
    predictions = task(y_true, predict(rows)[0])
    questions = list(class_questions(predictions, predictions.ids))
    shuffled = permute_columns(rows, y_true, predictions.ids, predict, np.random.default_rng(0))
    return {row.column: row for row in assess_features("old", features, questions, dict(shuffled))}


def test_a_column_that_is_filled_in_afterwards_is_named_where_the_model_follows_it():
    rng = np.random.default_rng(0)
    y_true = (rng.random(1000) < 0.3).astype(int)
    is_filled = (y_true == 1) & (rng.random(1000) < 0.75)
    features = pd.DataFrame(
        {"marker": rng.normal(y_true), "dose": np.where(is_filled, rng.gamma(2, size=1000), np.nan)}
    )
    followed = reliances(features, y_true, ["marker", "dose"])
    assert next(iter(followed)) == "dose"
    assert (followed["dose"].pattern, followed["dose"].severity) == ("marks", "high")
    assert followed["marker"].severity is None
    ignored = reliances(features, y_true, ["marker"])["dose"]
    assert (ignored.severity, ignored.changed.value) == ("low", 0)


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_no_column_of_an_easy_and_honest_table_is_accused(load):
    features, labels = load(return_X_y=True, as_frame=True)
    features = (features - features.mean()) / features.std()
    rows = reliances(features, labels.to_numpy(), list(features)).values()
    assert max(row.alone_auc.value for row in rows) > 0.95
    assert not any(row.severity for row in rows)


def test_init_keeps_a_site_that_repeats_the_label_and_the_run_names_it_first(here):
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=300)
    scores = expit(rng.normal(4 * y_true - 2)).round(3)
    log = pd.DataFrame({"label": y_true, "score": scores, "clinic": np.take(["a", "b"], y_true)})
    assert init(log) == 0
    first = faultline.audit(read_yaml(CONFIG)).findings[0]
    assert (first.kind, first.severity, first.subject) == ("confounded", "high", "clinic")
