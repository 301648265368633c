"""Audits of logged predictions, of all a multi-label model's classes, and with a chosen
threshold."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import faultline
from builders import call, snakemake, write_config, write_table
from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.data.datasets import read_samples
from faultline.data.features import Feature, feature_matrix
from faultline.data.joins import TableReader
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.logged import read_logged
from faultline.runner.config.loading import parse_config
from in_memory import gist


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def patients(rng, part, count, share=0.3):
    ill = rng.random(count) < share
    odds = 2.5 * rng.normal(2.5 * (ill - 0.5)) + np.log(0.3 / 0.7)
    features = {
        "dose": rng.normal(3 * ill).round(2),
        "ward": rng.choice(["east", "west", ""], count),
    }
    said = {
        "p": expit(odds).round(4),
        "old_answer": np.where(ill ^ (rng.random(count) < 0.01), "ill", "well"),
    }
    return pd.DataFrame(
        {
            "part": part,
            "patient": [f"{part}{i}" for i in range(count)],
            "truth": np.where(ill, "ill", "well"),
            **features,
            **said,
        }
    )


def logged_config():
    def part(name, **columns):
        columns = {
            "label": "truth",
            "id": "patient",
            "subgroups": "ward",
            "features": ["dose", "ward"],
        } | columns
        return {"table": "log.csv.gz", "where": {"part": name}, "columns": columns}

    classes = {"classes": ["well", "ill"]}
    return {
        "models": {
            "new": {
                "predictions": {"scores": "p"},
                "threshold": {"recall": 0.95, "dataset": "tuning"},
                **classes,
            },
            "old": {"predictions": {"label": "old_answer"}, **classes},
        },
        "datasets": {name: part(name) for name in ("test", "tuning")}
        | {name: part(name, label=None) for name in ("sicker", "moved")}
        | {"fitted": {"table": "fitted.csv", "columns": {"id": "patient"}}},
        "audits": {
            "a": {
                "model": "new",
                "reference": "test",
                "candidates": ["sicker", "moved", "tuning"],
                "training": "fitted",
                "compare": "old",
                "require": [
                    {"metric": "specificity", "class": "ILL", "at_least": 0.95, "datasets": "test"}
                ],
                "shift": {"tests": "subsample"},
            }
        },
    }


def test_a_whole_audit_with_no_model_file():
    rng = np.random.default_rng(0)
    parts = [
        patients(rng, *own)
        for own in (("test", 800), ("tuning", 400), ("sicker", 400, 0.8), ("moved", 400))
    ]
    parts[3]["dose"] += 10
    pd.concat(parts).to_csv("log.csv.gz", index=False)
    write_table("fitted.csv", [["patient"], *([f"test{i}"] for i in range(700, 30_000))])
    path = write_config(logged_config())
    assert "No errors" in call("faultline", "check", path).stdout
    done = call("faultline", "run", path, "--fail-on", "high", check=False)
    assert done.returncode == 3 and "the figures for tuning are optimistic" in done.stdout, (
        done.stderr
    )
    audit = faultline.load("results/a")
    found = [one for one in gist(audit.findings) if one[0] != "regression"]
    assert found == [
        ("leakage", "high", "test"),
        ("requirement", "high", "ill"),
        ("shift", "high", "moved"),
        ("shift", "low", "sicker"),
    ]
    assert "regression" in {one.kind for one in audit.findings}
    assert "a model file to call" in Path("results/a/report.html").read_text("utf-8")

    rows, threshold = audit.table("predictions"), audit.table("thresholds")["threshold"][0]
    assert rows["p_ill"].to_numpy() == pytest.approx(
        pd.concat([parts[i] for i in (0, 2, 3, 1)])["p"].to_numpy(), abs=1e-12
    )
    assert ((rows["p_ill"] > threshold) == (rows["predicted"] == "ill")).all()
    tuning = rows.query("dataset == 'tuning' and label == 'ill'")
    assert 0.95 <= np.mean(tuning["predicted"] == "ill") < 0.95 + 1.01 / len(tuning)
    own = rows.query("dataset == 'test' and subgroup_ward == 'east'")
    row = (
        audit.table("classes")
        .set_index(["dataset", "subgroup", "class"])
        .loc["test", "ward=east", "ill"]
    )
    ill = own["label"] == "ill"
    expected = [
        metrics.precision_score(ill, own["predicted"] == "ill"),
        metrics.roc_auc_score(ill, own["p_ill"]),
    ]
    assert list(row[["precision", "auc"]]) == pytest.approx(expected, abs=1e-6)
    assert list(own["compare_predicted"]) == list(parts[0].query("ward == 'east'")["old_answer"])


def test_all_classes_of_a_multi_label_model_in_one_audit():
    rng, names = np.random.default_rng(0), ["mass", "edema", "hernia"]
    truth = rng.random((1200, 3)) < 0.2
    odds = 3 * rng.normal(3 * (truth - 0.5)) + np.log(0.25)
    odds[600:, 1] = -np.abs(odds[600:, 1])
    table = pd.DataFrame(truth.astype(int), columns=names).join(
        pd.DataFrame(expit(odds), columns=list("abc"))
    )
    keys = {"columns": {"label": "found"}, "one_hot": {"found": names}}
    audit = faultline.audit(
        {
            "models": {
                "m": {"predictions": {"scores": list("abc")}, "classes": names, "multi_label": True}
            },
            "datasets": {
                "old": {"table": table[:600], **keys},
                "new": {"table": table[600:], **keys},
            },
            "audits": {
                "a": {
                    "model": "m",
                    "reference": "old",
                    "candidates": "new",
                    "require": [{"metric": "recall", "at_least": 0.6}],
                }
            },
        }
    )
    assert gist(audit.findings)[:3] == [
        ("requirement", "high", "edema"),
        ("shift", "high", "new"),
        ("weak_class", "high", "edema"),
    ]
    assert list(audit.table("classes")["recall"][3:]) == pytest.approx(
        metrics.recall_score(truth[600:], odds[600:] > 0, average=None), abs=1e-6
    )
    assert "mass|edema" in set(audit.table("predictions")["label"])


def test_a_chosen_threshold_reaches_the_stages_that_call_the_model_and_a_logged_rival_lines_up(
    project,
):
    for name in ("old.csv", "new.csv"):
        pd.read_csv(name).assign(said=lambda rows: rows["odd"]).to_csv(name, index=False)
    Path("images/3.png").unlink()
    project["datasets"]["old"]["unreadable"] = "skip"
    project["models"]["parity"]["threshold"] = {"specificity": 0.5, "dataset": "new"}
    project["models"]["oracle"] = {"predictions": {"label": "said"}, "classes": ["No", "Yes"]}
    audit = project["audits"]["audit"]
    audit |= {
        "compare": "oracle",
        "candidates": [],
        "robustness": {"perturbations": ["gaussian_noise"], "severities": [1]},
    }
    del audit["shift"]
    snakemake(project)
    found = faultline.load("results/audit")
    accuracy = found.table("performance")["accuracy"][0]
    assert accuracy < 0.9 and found.table("robustness/summary")["accuracy"][0] == accuracy
    assert list(found.table("comparison").iloc[0][["n", "compare_value", "verdict"]]) == [
        119,
        1,
        "worse",
    ]


def test_the_training_data_is_found_whichever_way_round_it_is_listed():
    rng = np.random.default_rng(0)
    large = patients(rng, "p", 30_000)
    datasets = {"small": large[:200], "large": large}
    config = {
        "models": {"m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]}},
        "datasets": {},
        "audits": {
            a: {"model": "m", "reference": a, "candidates": b}
            for a, b in (datasets, reversed(datasets))
        },
    }
    for name, table in datasets.items():
        table.to_csv(f"{name}.csv", index=False)
        config["datasets"][name] = {
            "table": f"{name}.csv",
            "columns": {"label": "truth", "id": "patient"},
        }
    snakemake(config, "--until", "collect_findings")
    for name in datasets:
        (leak,) = [
            one
            for one in json.loads(Path(f"results/{name}/findings.json").read_bytes())
            if one["kind"] == "leakage"
        ]
        assert (leak["severity"], leak["subject"], leak["effect"]["value"]) == ("high", "small", 1)


def scores_of(rows, classes="xyz", kind=None, **columns):
    write_table("t.csv", [list("abc")[: len(rows[0])], *rows], delimiter=";")
    dataset = Dataset(table="t.csv", columns={"id": "a"})
    samples = read_samples(dataset, files=False)
    model = Model(predictions=columns, scores=kind, classes=list(classes))
    decision = Decision.of(model, model.classes)
    parts = read_logged(TableReader(dataset), model.predictions, decision, samples)
    return np.vstack([part.y_proba for part in parts])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["0.5", "", "0.5"], "row 3, column 'b': the score is missing"),
        (["0.5", "NaN", "0.5"], "row 3, column 'b': the score is missing"),
        (["1.5", "-0.5", "0"], "row 3, column 'a': 1.5 is not a probability"),
        (["0.5", "0.4", "0.3"], "row 3: the scores .* sum to 1.2"),
    ],
)
def test_bad_scores_name_their_row(row, message):
    with pytest.raises(FaultlineError, match=f"t.csv, {message}"):
        scores_of([[0.2, 0.3, 0.5], row], scores=list("abc"))


def test_scores_as_people_save_them():
    assert scores_of([["0,125", "37,5%", "5e-1"], ["0,33"] * 3], scores=list("abc")).tolist() == [
        [0.125, 0.375, 0.5],
        [0.33] * 3,
    ]
    assert scores_of([[0, np.log(3)]], "xy", "logits", scores=list("ab")) == pytest.approx(0.75)
    assert scores_of([["Z"], ["x "]], label="a").tolist() == [[0, 0, 1], [1, 0, 0]]
    with pytest.raises(FaultlineError, match="row 3: the label 'w'"):
        scores_of([["x"], ["w"]], label="a")


def test_a_cut_gzip_file_gets_a_message():
    Path("t.csv.gz").write_bytes(gzip.compress(b"path\n" + b"a.png\n" * 999)[:-12])
    with pytest.raises(FaultlineError, match="not a whole gzip file"):
        read_samples(Dataset(table="t.csv.gz"))


def test_features_have_the_same_dimensions_in_every_dataset():
    old = {"age": Feature.of(["1", "3"]), "ward": Feature.of(["East", "east"])}
    new = {"ward": Feature.of(["west", "EAST"]), "age": Feature.of(["", "2,0"])}
    samples = Samples("t.csv", [2, 3], ["", ""])
    assert [feature_matrix(own, [old, new], samples).tolist() for own in (old, new)] == [
        [[-1, 0, 1, 0, 0], [1, 0, 1, 0, 0]],
        [[0, 1, 0, 1, 0], [0, 0, 1, 0, 0]],
    ]
    ages, typo = {"age": Feature.of(list(map(str, range(20))))}, {"age": Feature.of(["5", "4O"])}
    with pytest.raises(FaultlineError, match="row 3, column 'age': '4O'"):
        feature_matrix(typo, [ages, typo], samples)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"regions": {}}, "regions: needs a model file to call"),
        ({"model": "old", "require": [{"metric": "auc", "at_least": 0.8}]}, "`auc` needs scores"),
        (
            {"require": [{"metric": "recall", "at_least": 80}]},
            "`at_least` must lie between 0 and 1",
        ),
        ({"require": [{"metric": "recall"}]}, "needs `at_least` or `at_most`"),
        (
            {"require": [{"metric": "recall", "at_least": 0.8, "clas": "ill"}]},
            "Did you mean 'class'",
        ),
        (
            {"require": [{"metric": "recall", "at_least": 0.8, "by": "sex"}]},
            "add 'sex' to datasets.test",
        ),
        (
            {"require": [{"metric": "recall", "at_least": 0.8, "datasets": "fitted"}]},
            "not audited on 'fitted'",
        ),
        ({"compare": "olde"}, "compare: 'olde' is not defined"),
        ({"training": "fited"}, "training: 'fited' is not defined"),
        ({"candidates": ["fitted"]}, "the same `columns.features`"),
    ],
)
def test_a_config_that_cannot_work_says_why(change, message):
    config = logged_config()
    config["audits"]["a"] |= change
    with pytest.raises(FaultlineError, match=message):
        parse_config(config)
