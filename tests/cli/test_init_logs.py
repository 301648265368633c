"""`init` reads logs as people and libraries write them, or asks for the one flag that decides."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from builders import SHARED, needs_shared
from faultline.auditing.tables import cells_of
from faultline.stages.performance.metrics import class_tables, overall_metrics
from logs import binary_log, init, initialised, multiclass_log, read_back, written_columns

pytestmark = pytest.mark.usefixtures("here")
SENTIMENTS = ["negative", "neutral", "positive"]


def overall(task):
    return next(overall_metrics("d", [task]))


def assert_scores(task, y_true, y_pred, y_score):
    measured = overall(task)
    assert measured.accuracy.value == pytest.approx(accuracy_score(y_true, y_pred))
    assert measured.auc.value == pytest.approx(roc_auc_score(y_true, y_score, multi_class="ovr"))


def question(capsys, table, *flags):
    assert init(table, *flags) == 1
    return capsys.readouterr().err


def test_a_logged_decision_is_judged_and_its_threshold_is_read_off():
    log = binary_log()
    task = initialised(log.assign(prediction=(log["score"] > 0.2).astype(int)))
    assert_scores(task, log["label"], log["score"] > 0.2, log["score"])
    assert task.score_at(task.cut) == pytest.approx(0.2, abs=0.01)


def test_decisions_at_a_threshold_for_each_site_leave_the_scores_as_they_are():
    log = binary_log().assign(site=["a", "b"] * 200)
    y_pred = log["score"] > np.where(log["site"] == "a", 0.3, 0.6)
    task = initialised(log.assign(decision=y_pred))
    assert_scores(task, log["label"], y_pred, log["score"])
    assert (task.logits.argmax(axis=1) == y_pred).all()
    assert np.exp(task.log_probabilities()[:, 1]) == pytest.approx(log["score"])


@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_the_score_of_the_predicted_class_as_pycaret_logs_it(threshold):
    log = binary_log()
    y_pred = (log["score"] > threshold).astype(int)
    confidence = np.where(y_pred, log["score"], 1 - log["score"]).round(3)
    table = log.drop(columns="score").assign(prediction_label=y_pred, prediction_score=confidence)
    assert_scores(initialised(table), log["label"], y_pred, log["score"])


def test_that_score_gives_calibration_and_no_auc_among_more_classes():
    y_true, y_proba = multiclass_log(SENTIMENTS)
    y_pred = np.array(SENTIMENTS)[y_proba.argmax(axis=1)]
    table = pd.DataFrame({"label": y_true, "predicted": y_pred, "confidence": y_proba.max(axis=1)})
    task = initialised(table)
    assert overall(task).accuracy.value == pytest.approx(np.mean(y_true == y_pred))
    assert np.isnan(overall(task).auc.value)
    (calibration,) = class_tables([("d", [task])]).calibration_error
    assert calibration.confidence == pytest.approx(y_proba.max(axis=1).mean())


@pytest.mark.parametrize("header", ["{}_sentiment_pred_proba", "P({})", "{}", "prob{index}"])
def test_a_column_for_each_class_in_any_order(header):
    y_true, y_proba = multiclass_log(SENTIMENTS)
    names = [header.format(name, index=index) for index, name in enumerate(SENTIMENTS)]
    table = pd.DataFrame(y_proba, columns=names)[names[::-1]].assign(label=y_true)
    y_pred = np.array(SENTIMENTS)[y_proba.argmax(axis=1)]
    assert_scores(initialised(table), y_true, y_pred, y_proba)


def pipeline_entries(row):
    entries = [{"label": name.upper(), "score": p} for name, p in zip(SENTIMENTS, row, strict=True)]
    return sorted(entries, key=lambda entry: -entry["score"])


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda row: str(np.array(row)),
        lambda row: str(list(np.array(row))),
        lambda row: json.dumps(dict(zip(SENTIMENTS, row, strict=True))),
        lambda row: str(pipeline_entries(row)),
    ],
)
def test_all_scores_in_one_cell(spell):
    y_true, y_proba = multiclass_log(SENTIMENTS)
    table = pd.DataFrame({"label": y_true, "probabilities": list(map(spell, y_proba.tolist()))})
    y_pred = np.array(SENTIMENTS)[y_proba.argmax(axis=1)]
    assert_scores(initialised(table), y_true, y_pred, y_proba)


def test_a_pipelines_label_is_not_taken_for_the_truth(capsys):
    log = binary_log()
    is_positive = log["score"] > 0.5
    table = pd.DataFrame(
        {
            "label": np.where(is_positive, "POSITIVE", "NEGATIVE"),
            "score": np.maximum(log["score"], 1 - log["score"]).round(3),
            "sentiment": log["label"],
        }
    )
    assert "--label" in question(capsys, table)
    named = initialised(table, "--label", "sentiment")
    assert_scores(named, log["label"], is_positive, log["score"])
    usual = initialised(table.rename(columns={"sentiment": "true_label"}))
    assert_scores(usual, log["label"], is_positive, log["score"])
    cells = pd.DataFrame(
        {"label": log["label"], "output": table[["label", "score"]].to_dict("records")}
    )
    cells.to_json("log.jsonl", orient="records", lines=True)
    assert_scores(initialised("log.jsonl"), log["label"], is_positive, log["score"])


def test_large_logits_keep_their_order():
    log = binary_log()
    log_odds = 30 * logit(log["score"]) + 40
    task = initialised(pd.DataFrame({"label": log["label"], "logit": log_odds}))
    assert_scores(task, log["label"], log_odds > 0, log_odds)

    y_true, y_proba = multiclass_log([0, 1, 2])
    logits = 20 * np.log(y_proba)
    task = initialised(pd.DataFrame(logits).add_prefix("logit_").assign(label=y_true))
    margins = logits[:, 0] - np.logaddexp(logits[:, 1], logits[:, 2])
    first_class = class_tables([("d", [task])]).classes[0]
    assert first_class.auc.value == pytest.approx(roc_auc_score(y_true == 0, margins))


def test_grades_need_their_threshold_and_are_no_probabilities(capsys):
    log = binary_log()
    grades = np.ceil(10 * log["score"]).astype(int)
    table = pd.DataFrame({"relapsed": log["label"], "sex": ["F", "M"] * 200, "risk_score": grades})
    assert "predictions.positive_from" in question(capsys, table)
    task = initialised(table, "--set", "predictions.positive_from=5")
    assert_scores(task, log["label"], grades >= 5, grades)
    tables = class_tables([("d", [task])])
    assert tables.operating_points[0].threshold == 5 and not tables.calibration
    assert {round(point.threshold) for point in tables.curves} == set(grades)


def test_guesses_that_the_data_contradict_are_asked_about(capsys):
    log = binary_log()
    inverted = log.assign(score=1 - log["score"])
    assert "--classes '1' '0'" in question(capsys, inverted)
    assert overall(initialised(inverted, "--classes", "1", "0")).auc.value > 0.85
    assert overall(initialised(inverted, "--classes", "0", "1")).auc.value < 0.15

    unrelated = np.random.default_rng(1).integers(2, size=len(log))
    assert "do not fit the decisions" in question(capsys, log.assign(prediction=unrelated))
    unlabelled = log.drop(columns="label").assign(smoker=unrelated)
    assert "'smoker' was taken for the true classes" in question(capsys, unlabelled)
    assert (initialised(unlabelled, "--set", "columns.label=").truth < 0).all()


def test_classes_that_the_predictions_spell_otherwise_or_alone_have():
    log = binary_log()
    y_pred = (log["score"] > 0.5).astype(int)
    task = initialised(pd.DataFrame({"label": log["label"].astype(bool), "prediction": y_pred}))
    assert overall(task).accuracy.value == pytest.approx(np.mean(y_pred == log["label"]))
    for classes in (["cat", "dog"], ["3,7", "4,125", "other"]):
        y_true, y_proba = multiclass_log(classes)
        y_pred = np.array(classes)[y_proba.argmax(axis=1)]
        y_pred[::20] = "fox"
        ages = np.linspace(20.111, 80.111, len(y_true)).round(3)
        task = initialised(pd.DataFrame({"label": y_true, "prediction": y_pred, "age": ages}))
        assert sorted(task.classes) == sorted([*classes, "fox"])
        assert overall(task).accuracy.value == pytest.approx(np.mean(y_true == y_pred))


@pytest.mark.parametrize("stray", ["well.", "unsure"])
def test_a_mistyped_label_does_not_become_a_third_class(stray, capsys):
    log = binary_log()
    log["label"] = np.where(log["label"], "ill", "well")
    log["prediction"] = np.where(log["score"] > 0.5, "ill", "well")
    log.loc[7, "label"] = stray
    assert f"row 9, column 'label': {stray!r} is in only 1 row" in question(capsys, log)


def test_each_column_gets_a_role_or_a_reason(capsys):
    rng = np.random.default_rng(0)
    log = binary_log().assign(
        counter=np.arange(400) + 7000,
        partition=np.repeat(["2024-01", "2024-02"], 200),
        model_version="v1",
        job_code=rng.integers(40, size=400) * 100,
        visit_count=rng.integers(12, size=400),
        merchant=[f"shop {index % 150}" for index in range(400)],
        remark=[f"note {index}" for index in range(400)],
        weight=rng.normal(75, 12, 400).round(1),
    )
    initialised(log)
    columns = written_columns()
    assert columns["features"] == ["income", "job_code", "visit_count", "merchant", "weight"]
    assert columns["categories"] == ["job_code"] and "weight" not in columns
    printed = capsys.readouterr().out
    assert all(repr(name) in printed for name in log.columns)
    assert "'counter': left out, since it numbers the rows" in printed


def test_sampling_weights_are_found_and_an_unclear_weight_is_asked_about(capsys):
    log = binary_log()
    for name in ("sample_weight", "weight"):
        initialised(log.assign(**{name: np.where(log["label"], 1, 20)}))
        assert written_columns()["weight"] == name and written_columns()["features"] == ["income"]
    unclear = log.assign(weight=np.tile([0.5, 1, 2, 4], 100))
    assert "--set columns.weight=weight" in question(capsys, unclear)
    assert initialised(unclear, "--set", "columns.weight=").samples.weights is None


@pytest.mark.parametrize("flag", ["--join", "--label", "--table"])
def test_labels_in_a_second_file(flag):
    log = binary_log().assign(request_id=[f"{index:04}" for index in range(400)])
    late = log.sample(300, random_state=0)
    late[["request_id", "label"]].astype(int).to_csv("late.csv", index=False)
    binary_log(seed=1).drop(columns="label").to_csv("next.csv", index=False)
    task = initialised(log.drop(columns="label"), flag, "late.csv", "--candidate", "next.csv")
    assert (overall(task).n, overall(task).unlabelled) == (300, 100)
    assert_scores(task, late["label"], late["score"] > 0.5, late["score"])


def test_what_scikit_learn_predicts():
    wine = load_wine(as_frame=True)
    y_true = wine.target_names[wine.target]
    model = GaussianNB().fit(wine.data.iloc[:, :2], y_true)
    y_proba = model.predict_proba(wine.data.iloc[:, :2])
    y_pred = model.predict(wine.data.iloc[:, :2])
    table = wine.data.join(pd.DataFrame(y_proba, columns=model.classes_))
    assert_scores(initialised(table.assign(y_true=y_true, y_pred=y_pred)), y_true, y_pred, y_proba)

    x, y_true = load_breast_cancer(return_X_y=True)
    model = LinearSVC().fit(x[:, :2], y_true)
    margins = model.decision_function(x[:, :2])
    task = initialised(pd.DataFrame({"target": y_true, "decision_function": margins}))
    assert_scores(task, y_true, model.predict(x[:, :2]), margins)
    assert not task.has_probabilities


# Dialects


def spell_scores(log, rng):
    y_proba = log["score"]
    y_pred = (y_proba > 0.5).astype(int)
    confidence = np.maximum(y_proba, 1 - y_proba).round(3)
    forms = [
        {"score": y_proba},
        {"Probability": y_proba, "y_pred": y_pred},
        {"risk (%)": (100 * y_proba).round(1)},
        {"prob": [f"{100 * p:.1f}%" for p in y_proba]},
        {"logit": logit(y_proba)},
        {"proba_1": y_proba, "proba_0": (1 - y_proba).round(3)},
        {"predicted label": y_pred.astype(bool), "confidence": confidence},
        {"scores": [f"[{1 - p:.3f}, {p:.3f}]" for p in y_proba]},
    ]
    return forms[rng.integers(len(forms))]


def save_in_some_format(table, rng):
    choice = rng.integers(6)
    if choice == 0:
        table.to_parquet("log.parquet")
        return "log.parquet"
    if choice == 1:
        table.to_json("log.jsonl", orient="records", lines=True, double_precision=15)
        return "log.jsonl"
    if choice == 2:
        table.to_excel("log.xlsx", index=False, startrow=int(rng.integers(3)))
        return "log.xlsx"
    if choice == 3:
        table.to_csv("log.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False)
        return "log.csv"
    name = ["log.tsv", "log.csv.gz"][choice - 4]
    table.to_csv(name, sep="\t,"[choice - 4], index=bool(rng.integers(2)), lineterminator="\r\n")
    return name


def tables_of(task):
    tables = vars(class_tables([("d", [task])])) | {"performance": overall_metrics("d", [task])}
    frames = {name: pd.DataFrame(map(cells_of, rows)) for name, rows in tables.items()}
    return {name: frame.select_dtypes("number") for name, frame in frames.items()}


@pytest.mark.parametrize("seed", range(40))
def test_one_log_in_many_dialects_gives_the_same_tables(seed):
    rng = np.random.default_rng(seed)
    log = binary_log(200, seed).assign(sex=rng.choice(["F", "M"], 200))
    expected = tables_of(initialised(log))

    spellings = [[0, 1], [False, True], ["no", "yes"], [0.0, 1.0], ["Negative", "Positive"]]
    labels = np.array(spellings[rng.integers(len(spellings))])[log["label"]]
    incomes = log["income"] if rng.integers(2) else [f"{income:,.2f}" for income in log["income"]]
    columns = {rng.choice(["Label", "y_true", "TARGET", "ground-truth"]): labels, "Sex": log["sex"]}
    table = pd.DataFrame(columns | {"income": incomes} | spell_scores(log, rng))
    table = table[rng.permutation(table.columns)].sample(frac=1, random_state=seed)
    task = initialised(save_in_some_format(table.reset_index(drop=True), rng))
    assert written_columns()["features"] == [name for name in table if name in ("Sex", "income")]
    for name, frame in tables_of(task).items():
        pd.testing.assert_frame_equal(frame, expected[name], atol=1e-4, obj=name)


@needs_shared
@pytest.mark.parametrize(
    ("file", "label", "score", "threshold", "flags"),
    [
        ("mammography/predictions.csv.gz", "malignant", "probability", 0.5, []),
        ("compas/scores.csv", "two_year_recid", "decile_score", 4, ["predictions.positive_from=5"]),
    ],
)
def test_real_logs(file, label, score, threshold, flags):
    log = pd.read_csv(SHARED / "data" / file)
    assert init(SHARED / "data" / file, *(f"--set={flag}" for flag in flags)) == 0
    assert_scores(read_back()["reference"], log[label], log[score] > threshold, log[score])
