"""Columns that change what a table means are read rightly, or settled in the config."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from builders import write_config
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.runner.config.loading import parse_config
from faultline.stages.leakage.matches import shared_ids
from faultline.stages.wrong_labels.review import review
from in_memory import task

pytestmark = pytest.mark.usefixtures("here")
PATIENTS = np.repeat([f"p{number}" for number in range(30)], 2)


def log(**columns):
    rng = np.random.default_rng(0)
    label = np.arange(60) % 2
    score = expit(rng.normal(4 * label - 2)).round(3)
    return pd.DataFrame({"label": label, "score": score, "dose": rng.random(60), **columns})


def problems(table, capsys, columns=None, **keys):
    """What `check` refuses in a config that somebody wrote by hand."""
    table.to_csv("log.csv", index=False)
    dataset = {"table": "log.csv", "columns": {"label": "label", **(columns or {})}, **keys}
    config = {
        "models": {"m": {"predictions": {"scores": ["score"]}, "classes": [0, 1]}},
        "datasets": {"log": dataset},
        "audits": {"a": {"model": "m", "reference": "log"}},
    }
    main(["check", write_config(config, "mine.yaml")])
    return capsys.readouterr().err


def written_by_init(*arguments):
    assert main(["init", *arguments]) == 0 and main(["check", "faultline.yaml"]) == 0
    return parse_config(yaml.safe_load(Path("faultline.yaml").read_text("utf-8")))


@pytest.mark.parametrize("name", ["patient_id", "Patient ID", "SubjectID", "mrn", "visit_id"])
def test_repeating_ids_are_named_or_said_to_be_independent(capsys, name):
    table = log(**{name: PATIENTS, "photo": range(60)})
    assert f"Set datasets.log.columns.id to {name!r}" in problems(table, capsys)
    assert "'photo' can stay" in problems(table, capsys, {"id": "photo"})
    assert not problems(table, capsys, {"id": name})
    assert not problems(table, capsys, independent_rows=True)


@pytest.mark.parametrize(
    ("reference", "candidate", "keys", "refused"),
    [
        ("Mass|Edema", "Mass", {}, None),
        ("Mass", "Mass", {}, "old"),
        ("Mass|Edema", "Mass|Congestion", {}, "new"),
        ("Mass", "Mass", {"all_classes_recorded": True}, None),
    ],
)
def test_a_class_that_a_table_may_not_record_is_asked_about(
    capsys, reference, candidate, keys, refused
):
    datasets = {}
    for name, label in (("old", reference), ("new", candidate)):
        log().assign(label=[label, "No Finding"] * 30, other=0.5).to_csv(f"{name}.csv", index=False)
        datasets[name] = {"table": f"{name}.csv", "columns": {"label": "label"}, **keys}
    model = {"predictions": {"scores": ["score", "other"]}, "classes": ["Mass", "Edema"]}
    config = {
        "models": {"m": model | {"multi_label": True}},
        "datasets": datasets,
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"]}},
    }
    failed = main(["check", write_config(config)])
    assert bool(failed) == bool(refused)
    assert not refused or f"{refused}.csv: no label names 'Edema'" in capsys.readouterr().err


def test_an_id_within_the_paths_is_asked_for_too(capsys):
    table = log(path=[f"patient{row // 2}/{row}.png" for row in range(60)])
    assert r"`id_pattern` to 'patient\d+'" in problems(table, capsys)
    assert not problems(table, capsys, {"id": "path"}, id_pattern=r"patient\d+")


def test_columns_that_group_no_rows_are_not_asked_about(capsys):
    many = np.arange(60) // 2
    table = log(patient_id=range(60), site_id=many % 3, class_id=many, store_id=many, case="")
    assert not problems(table, capsys, {"features": ["store_id"]})
    one_row_each = log(patient_id=PATIENTS, visit=[1, 2] * 30)
    assert not problems(one_row_each, capsys, where={"visit": 1})


@pytest.mark.parametrize(
    ("column", "training", "other"),
    [
        ("split", "train", "test"),
        ("Data Split", "Training set", "Validation"),
        ("partition", "TRAIN", "holdout"),
        ("is_train", "True", "False"),
    ],
)
def test_training_rows_are_the_training_data_and_never_the_reference(
    capsys, column, training, other
):
    table = log(**{column: [training] * 40 + [other] * 20})
    assert f'Add `where: {{"{column}": ["{other}"]}}`' in problems(table, capsys)
    assert not problems(table, capsys, where={column: other})

    config = written_by_init("--table", "log.csv", "--candidate", "log.csv")
    (audit,) = config.audits.values()
    rows = {name: read_samples(one, files=False).rows for name, one in config.datasets.items()}
    assert rows[audit.training] == list(range(2, 42))
    assert [rows[name] for name in audit.datasets] == [list(range(42, 62))] * 2
    assert config.datasets[audit.reference].columns.features == ["dose"]


@pytest.mark.parametrize(
    ("cells", "cause"), [(["train"] * 60, "training"), ([0, 1, 2] * 20, "not clear which")]
)
def test_a_split_that_leaves_no_sure_reference_is_asked_about(capsys, cells, cause):
    assert cause in problems(log(split=cells), capsys)
    assert main(["init", "--table", "log.csv"]) == 1 and cause in capsys.readouterr().err
    written_by_init("--table", "log.csv", "--set", f"where.split={cells[-1]}")


def test_a_table_of_held_out_splits_needs_no_word(capsys):
    assert not problems(log(split=["val", "test"] * 30), capsys)


@pytest.mark.parametrize("index", [np.arange(60) ** 2, [f"r{row}" for row in range(60)]])
def test_the_index_that_pandas_saves_is_no_feature(index):
    log().set_axis(index).to_parquet("log.parquet")
    config = written_by_init("--table", "log.parquet")
    assert config.datasets["reference"].columns.features == ["dose"]


def test_init_names_the_rows_of_a_log_whose_ids_repeat():
    log(patient_id=PATIENTS, scan_id=np.arange(60) * 7, id=range(60)).to_csv("log.csv", index=False)
    columns = written_by_init("--table", "log.csv").datasets["reference"].columns
    assert (columns.id, columns.key) == ("patient_id", "scan_id")


def with_ids(*ids, table="t.csv"):
    return Samples(table, list(range(len(ids))), [""] * len(ids), ids=list(ids))


def test_letter_case_tells_made_up_ids_apart_and_not_typed_ones():
    assert list(with_ids("aB3", "Ab3", "aB3", "ab3").id_codes()) == [0, 1, 0, 2]
    assert list(with_ids("P01", "p01", "Ann", "ANN", "7", "7.0").id_codes()) == [0, 0, 1, 1, 2, 2]
    shared = shared_ids(with_ids("Ab3", "xY1"), with_ids("aB3", "xY1", table="other.csv"))
    assert [match[:2] for match in shared] == [(1, 1)]


def test_a_pair_of_texts_is_one_sample_and_init_finds_it():
    premises = [f"door {row} is open" for row in range(60)]
    log(Premise=premises, Hypothesis=["it is shut", "it is not"] * 30).to_csv("log.csv")
    config = written_by_init("--table", "log.csv", "--candidate", "log.csv")
    for dataset in config.datasets.values():
        assert dataset.columns.text == ["Premise", "Hypothesis"] and not dataset.columns.subgroups
        assert read_samples(dataset).sources[1] == "door 1 is open ‖¶‖ it is not"
    with pytest.raises(FaultlineError, match="no column 'claim'"):
        read_samples(Dataset(table="log.csv", columns={"text": ["premise", "claim"]}))
    with pytest.raises(ValueError, match="at most two"):
        Dataset(table="log.csv", columns={"text": ["a", "b", "c"]})


def severities(counts, skill, noise=0.0):
    """Of four draws of normal classes, scored by a model that expects equal shares of them."""
    truth = np.repeat(range(len(counts)), counts)
    graded = []
    for rng in map(np.random.default_rng, range(4)):
        points = skill * np.eye(len(counts))[truth] + rng.normal(size=(len(truth), len(counts)))
        labels = np.where(rng.random(len(truth)) < noise, (truth + 1) % len(counts), truth)
        graded.append(review(task(labels, skill * points), points.astype("f"), 0).severity)
    return graded


@pytest.mark.parametrize("counts", [(205, 0), (1000, 0), (600, 6), (300, 300, 0)])
def test_right_labels_do_not_look_wrong_where_a_class_is_absent_or_rare(counts):
    assert set(severities(counts, skill=2.2)) == {"low"}


def test_wrong_labels_are_still_found_where_a_class_is_absent():
    assert "low" not in severities((600, 600, 0), skill=3.5, noise=0.12)


def test_the_rows_of_one_file_are_not_taken_as_independent(capsys):
    table = log(path=[f"{row // 3}.png" for row in range(60)])
    assert "60 rows share 20 value(s) of 'path'" in problems(table, capsys)
    assert not problems(table, capsys, repeated_files="keep")
    assert written_by_init("--table", "log.csv").datasets["reference"].columns.id == "path"
