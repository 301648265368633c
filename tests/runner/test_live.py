"""`faultline.audit` takes a model that lives in Python."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import faultline
from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.data.datasets import read_samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.logged import predictions_from, read_saved
from faultline.runner.live import LiveModel, predict_dataset

pytestmark = pytest.mark.usefixtures("here")


def patients(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"ward": rng.choice(["01", "02"], 300), "dose": rng.normal(size=300)})
    is_ill = table["dose"] + (table["ward"] == "01") + rng.normal(size=300) > 0.5
    return table.assign(
        label=np.where(is_ill, "ill", "well"), text=np.where(is_ill, "aches", "fine")
    )


def fitted(classifier, table):
    encoder = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    return make_pipeline(encoder, classifier).fit(table[["ward", "dose"]], table["label"])


def predicted(section, table, here, frame=None, where=None, **columns):
    """The predictions as a run reads them."""
    table.to_csv("t.csv", index=False)
    dataset = Dataset(table="t.csv", where=where or {}, columns={"label": "label", **columns})
    model = LiveModel.of("m", section)
    keys = model.section()
    saved, described = predict_dataset(model, keys["classes"], dataset, frame)
    saved.to_csv(here / "saved.csv", index=False)
    settings = Model.model_validate(keys | {"predictions": keys["predictions"] | described})
    decision = Decision.of(settings, settings.classes)
    samples = read_samples(dataset, files=False)
    parts = list(read_saved(here / "saved.csv", settings.predictions, decision, samples))
    (task,) = predictions_from(parts, decision, samples)
    return task


def names(task):
    return list(np.array(task.classes)[task.predicted])


def test_a_changed_estimator_gets_new_results_and_an_unchanged_one_its_old_ones():
    test = patients(1)
    model = fitted(LogisticRegression(), patients(0))
    config = {
        "models": {"m": model},
        "datasets": {"test": {"table": test, "columns": {"label": "label"}}},
        "audits": {"a": {"model": "m", "reference": "test", "slices": {}}},
    }

    def assert_audited():
        audit = faultline.audit(config)
        row = audit.table("performance").iloc[0]
        y_score = model.predict_proba(test)[:, 1]
        assert row["accuracy"] == pytest.approx(model.score(test, test["label"]), abs=1e-5)
        assert row["auc"] == pytest.approx(roc_auc_score(test["label"], y_score), abs=1e-5)
        return audit.report.stat().st_mtime_ns

    first = assert_audited()
    assert assert_audited() == first
    model[-1].coef_[0, -1] = 0.3
    assert assert_audited() != first


@pytest.mark.parametrize(
    "classifier", [LinearSVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.2)]
)
@pytest.mark.parametrize("classes", [["ill", "well"], ["well", "ill"]])
def test_an_estimators_own_decision_counts_in_any_order_of_classes(classifier, classes, here):
    model = fitted(classifier, patients(0))
    test = patients(1)
    where = {"dose": {"min": -1}}
    task = predicted({"predict": model, "classes": classes}, test, here, test, where)
    kept = test[test["dose"] >= -1]
    assert names(task) == list(model.predict(kept))
    auc = roc_auc_score(kept["label"] == classes[1], task.scores(1, np.arange(len(kept))))
    assert auc == pytest.approx(roc_auc_score(kept["label"], model.decision_function(kept)))


def test_prices_that_a_model_took_for_categories_reach_it_as_text(here):
    table = patients(0).replace({"ward": {"01": "$5", "02": "$10"}})
    model = fitted(LogisticRegression(), table)
    assert names(predicted(model, table, here)) == list(model.predict(table))


def test_texts_reach_a_pipeline_and_unnamed_features_need_their_order(here):
    table = patients(0).assign(other=0.0)
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(
        table["text"], table["label"]
    )
    assert names(predicted(model, table, here, text="text")) == list(table["label"])

    matrix = table[["dose", "other"]].to_numpy()
    model = LogisticRegression().fit(matrix, table["label"])
    with pytest.raises(FaultlineError, match="fitted without column names.*`features`"):
        predicted(model, table, here, features=["other", "dose"])
    task = predicted({"predict": model, "features": ["dose", "other"]}, table, here)
    assert names(task) == list(model.predict(matrix))


def chance_of_ill(texts):
    return np.where(np.array(texts) == "aches", 0.9, 0.2)


def as_pipeline(texts, top_k):
    entries = [
        [{"label": "ILL", "score": p}, {"label": "WELL", "score": 1 - p}]
        for p in chance_of_ill(texts)
    ]
    ordered = [sorted(each, key=lambda entry: -entry["score"]) for each in entries]
    return [each[0] for each in ordered] if top_k == 1 else ordered


@pytest.mark.parametrize(
    "function",
    [
        chance_of_ill,
        lambda texts: [[1 - p, p] for p in chance_of_ill(texts)],
        lambda texts: as_pipeline(texts, top_k=1),
        lambda texts: as_pipeline(texts, top_k=None),
    ],
)
def test_a_function_may_return_scores_in_the_usual_forms(function, here):
    table = patients(0)
    task = predicted({"predict": function, "classes": ["well", "ill"]}, table, here, text="text")
    assert np.exp(task.log_probabilities()[:, 1]) == pytest.approx(chance_of_ill(table["text"]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: [0.5], "gave 1 result"),
        (lambda texts: np.zeros((len(texts), 2, 2)), "of shape"),
        (lambda texts: np.full((len(texts), 2), 3.0), "`scores: logits`"),
    ],
)
def test_what_is_no_score_is_refused(function, message, here):
    with pytest.raises(FaultlineError, match=message):
        predicted({"predict": function, "classes": ["well", "ill"]}, patients(0), here, text="text")
