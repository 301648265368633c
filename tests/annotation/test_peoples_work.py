"""Labels, corrections, answers and notes stay with their samples, or the run stops and says why."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from annotating import batch_at, client_of, labels_in, skip_minutes
from browsing import needs_chromium, opened
from builders import ROOT, call, save_model, write_config, write_table
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.data.datasets import read_samples
from faultline.data.identity import format_key
from faultline.data.labels import class_indices
from faultline.runner.config.loading import parse_config
from faultline.stages.labelling.entry.intake import take_in
from faultline.stages.labelling.entry.sheet import read_labels

FORMATS = ROOT / "tests/formats"
CLASSES = ["well", "ill"]
SUSPECTS = "results/a/wrong_labels.csv"
TO_LABEL = "results/a/labelling/new.csv"


def make_cases(count, seed=0, prefix="c"):
    """A log of cases, on all of which the model is right."""
    rng = np.random.default_rng(seed)
    ill = rng.random(count) < 0.5
    doubt = rng.uniform(0.01, 0.3, count)
    return pd.DataFrame(
        {
            "name": [f"{prefix}{number}" for number in range(count)],
            "sex": rng.choice(["F", "M"], count),
            "age": rng.integers(40, 50, count),
            "dose": rng.permutation(count) / 8,
            "p": np.where(ill, 1 - doubt, doubt).round(4),
            "truth": np.where(ill, "ill", "well"),
        }
    )


def make_mislabelled_cases(count, n_wrong):
    table = make_cases(count)
    flipped = table["truth"].map({"ill": "well", "well": "ill"})
    return table.assign(label=table["truth"].where(table.index >= n_wrong, flipped))


def make_config(datasets, **audit):
    reference, *candidates = datasets
    return {
        "models": {"m": {"predictions": {"scores": ["p"]}, "classes": CLASSES}},
        "datasets": datasets,
        "audits": {"a": {"model": "m", "reference": reference, "candidates": candidates, **audit}},
    }


def corrections_config(corrections=None, **columns):
    dataset = {"table": "log.csv", "columns": {"label": "label", **columns}}
    return make_config({"log": dataset | {"corrections": corrections}}, wrong_labels={})


def run(config, target):
    call("faultline", "run", write_config(config), target, "--cores", "1")


def refusal_message(config, capsys):
    capsys.readouterr()
    assert main(["check", write_config(config)]) == 1
    return capsys.readouterr().err


def names_still_wrong(config):
    """The names of the cases whose label is not the truth, once the corrections are applied."""
    table = pd.read_csv("log.csv")
    samples = read_samples(parse_config(config).datasets["log"], files=False)
    labels = class_indices(samples, CLASSES)
    return set(table["name"][np.array(CLASSES)[labels] != table["truth"]])


def fill_in(path, count):
    """The likeliest suspects get the suggested class, in a copy of the run's sheet."""
    sheet = pd.read_csv(SUSPECTS, dtype=str)
    chosen = sheet.index[sheet["corrected"].isna()][:count]
    sheet.loc[chosen, "corrected"] = sheet.loc[chosen, "suggested"]
    sheet.to_csv(path, index=False)


def shuffle_rows(path):
    pd.read_csv(path).sample(frac=1, random_state=1).to_csv(path, index=False)


@pytest.fixture(scope="module")
def audited_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited_folder")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        make_mislabelled_cases(500, 50).to_csv("log.csv", index=False)
        run(corrections_config(id="name"), SUSPECTS)
    return folder


@pytest.fixture
def suspects(audited_folder, here):
    """Work in a copy of a run that found 50 wrong labels among 500."""
    shutil.copytree(audited_folder, here, dirs_exist_ok=True)


def test_corrections_add_up_over_rounds(suspects, capsys):
    fill_in("first.csv", 40)
    assert len(names_still_wrong(corrections_config("first.csv", id="name"))) == 10
    run(corrections_config("first.csv", id="name"), SUSPECTS)
    fill_in("second.csv", 10)
    assert not names_still_wrong(corrections_config("second.csv", id="name"))

    second = pd.read_csv("second.csv")
    second[second["applied"].isna()].to_csv("only_new.csv", index=False)
    assert not names_still_wrong(corrections_config(["first.csv", "only_new.csv"], id="name"))
    assert "40 line(s)" in refusal_message(corrections_config("only_new.csv", id="name"), capsys)

    revised = second.index[second["applied"].notna()][0]
    second.loc[revised, "corrected"] = second.loc[revised, "label"]
    second.to_csv("second.csv", index=False)
    both = corrections_config(["first.csv", "second.csv"], id="name")
    assert names_still_wrong(both) == {second.loc[revised, "id"]}


def test_the_pages_to_sign_count_the_corrected_labels(suspects):
    fill_in("fixes.csv", 10)
    run(corrections_config("fixes.csv", id="name"), "all")
    assert "measured with 10 corrected labels" in Path("results/a/report.html").read_text()


def test_corrections_follow_their_samples_through_a_shuffle_and_a_new_row(suspects):
    fill_in("fixes.csv", 10)
    config = corrections_config("fixes.csv", id="name")
    before = names_still_wrong(config)
    assert len(before) == 40
    added = make_cases(1, prefix="new").assign(label=lambda row: row["truth"])
    pd.concat([added, pd.read_csv("log.csv")]).to_csv("log.csv", index=False)
    assert names_still_wrong(config) == before
    shuffle_rows("log.csv")
    assert names_still_wrong(config) == before


def test_a_correction_whose_sample_has_gone_stops_the_run(suspects, capsys):
    fill_in("fixes.csv", 1)
    gone = pd.read_csv("fixes.csv")["row"][0] - 2
    pd.read_csv("log.csv").drop(gone).to_csv("log.csv", index=False)
    assert "If the sample has gone" in refusal_message(
        corrections_config("fixes.csv", id="name"), capsys
    )


def test_corrections_follow_a_renamed_dataset(suspects):
    fill_in("fixes.csv", 10)
    config = corrections_config("fixes.csv", id="name")
    config = make_config({"march": config["datasets"]["log"]}, wrong_labels={})
    run(config, "results/a/performance.csv")
    performance = pd.read_csv("results/a/performance.csv")
    assert performance["accuracy"][0] == pytest.approx(460 / 500)


def test_a_correction_never_passes_to_an_id_of_other_letter_case(here):
    table = make_cases(4).assign(name=["aB3", "Ab3", "xY1", "Xy1"], truth="ill", label="well")
    table[1:].to_csv("log.csv", index=False)
    write_table("fixes.csv", [["row", "id", "corrected"], [2, "aB3", "ill"]])
    with pytest.raises(FaultlineError, match="with the id 'aB3'"):
        names_still_wrong(corrections_config("fixes.csv", id="name"))


def test_a_released_sheet_with_only_row_numbers_opens_whole_and_never_moves(here):
    shutil.copy(FORMATS / "log-1.csv", "log.csv")
    config = corrections_config(str(FORMATS / "corrections-1-logged.csv"), id="name")
    assert not names_still_wrong(config)
    shuffle_rows("log.csv")
    with pytest.raises(FaultlineError, match="may be another sample"):
        names_still_wrong(config)


def labelling_config(candidate="new", **columns):
    datasets = {
        "old": {"table": "old.csv", "columns": {"label": "truth", **columns}},
        candidate: {"table": "new.csv", "columns": columns},
    }
    return make_config(datasets, labelling={"budget": 30})


def label_all(config):
    """Fill in and import the sheet of samples to label. Returns each case's label, by name."""
    run(config, TO_LABEL)
    sheet = pd.read_csv(TO_LABEL)
    chosen = pd.read_csv("new.csv").iloc[sheet["row"] - 2]
    _, candidate = config["datasets"].values()
    for name in candidate["columns"].get("features", []):
        assert list(sheet[f"feature_{name}"]) == list(chosen[name])
    sheet.assign(label=chosen["truth"].to_numpy()).to_csv("filled.csv", index=False)
    assert main(["import", write_config(config), "filled.csv"]) == 0
    return dict(zip(chosen["name"], chosen["truth"], strict=True))


def labels_after_a_run(config):
    run(config, "results/a/labelled_samples.csv")
    listed = pd.read_csv("results/a/labelled_samples.csv").dropna(subset="label")
    names = pd.read_csv("new.csv")["name"][listed["row"] - 2]
    return dict(zip(names, listed["label"], strict=True))


@pytest.fixture
def logs(here):
    make_cases(120, seed=1, prefix="old").to_csv("old.csv", index=False)
    shutil.copy(FORMATS / "log-1.csv", "new.csv")


def test_rows_that_only_their_order_tells_apart_are_refused_until_they_have_a_key(logs, capsys):
    assert "columns.key" in refusal_message(labelling_config(features=["sex", "age"]), capsys)
    config = labelling_config(features=["sex", "age"], key="name")
    labels = label_all(config)
    shuffle_rows("new.csv")
    assert labels_after_a_run(config) == labels and len(labels) == 30


def test_labels_outlast_a_renamed_dataset_and_stop_the_run_when_their_rows_go(logs, capsys):
    labels = label_all(labelling_config(id="name"))
    config = labelling_config("march", id="name")
    assert labels_after_a_run(config) == labels

    table = pd.read_csv("new.csv")
    table[table["name"] != min(labels)].to_csv("new.csv", index=False)
    message = refusal_message(config, capsys)
    assert f"name={min(labels)}" in message and "set_aside to 1" in message
    config["audits"]["a"]["labelling"]["set_aside"] = 1
    assert main(["check", write_config(config)]) == 0


def tabular_config(features):
    """A config whose model reads these columns, and goes by the first."""
    weights = np.zeros((len(features), 2), "f")
    weights[0] = -9, 9
    save_model(
        "model.onnx",
        [("Gemm", "x w b", "logits")],
        {"x": ("f", ["n", len(features)])},
        {"logits": ("f", ["n", 2])},
        {"w": weights, "b": np.float32([4.5, -4.5])},
    )
    model = {"path": "model.onnx", "classes": CLASSES, "features": features}
    return labelling_config(path=None, features=features) | {"models": {"m": model}}


def test_labels_stay_when_a_tabular_model_reads_one_more_column(logs):
    labels = label_all(tabular_config(["p", "dose"]))
    shuffle_rows("new.csv")
    assert labels_after_a_run(tabular_config(["p", "dose", "age"])) == labels


def test_the_released_store_of_labels_opens_whole_and_then_follows_its_samples(logs):
    Path("annotations").mkdir()
    with closing(sqlite3.connect("annotations/labels.db")) as connection:
        connection.executescript((FORMATS / "labels-1-logged.sql").read_text("utf-8"))
    labels = labels_after_a_run(labelling_config(id="name"))
    truth = pd.read_csv("new.csv", index_col="name")["truth"]
    assert len(labels) == 30 and labels == truth[list(labels)].to_dict()
    shuffle_rows("new.csv")
    assert labels_after_a_run(labelling_config("march", id="name")) == labels


def post_answer(client, link, task, value):
    return client.post(f"{link}answer", json={"task": task["task"], "value": value}).status_code


def test_a_sheet_does_not_overrule_a_label_from_the_pages(here):
    batch = batch_at(here)
    client, link = client_of(batch, "ann")
    post_answer(client, link, client.post(f"{link}task").json, "good")
    rows = [["row", "key", "label"], [2, format_key(batch.keys["new"][0]), "Bad"]]
    labels = read_labels(write_table("sheet.csv", rows), batch)
    receipt = take_in(batch, labels, "sheet.csv")
    assert labels_in(batch) == {0: "good"}
    assert receipt.conflicts == ["sheet.csv, row 2 has 'Bad', and 'ann' gave 'good'."]
    assert take_in(batch, labels, "sheet.csv", overwrite=True).replaced
    assert labels_in(batch) == {0: "Bad"}


def test_a_task_that_another_person_holds_takes_no_answer(here, monkeypatch):
    batch = batch_at(here)
    client, ann = client_of(batch, "ann")
    _, bob = client_of(batch, "bob")
    task = client.post(f"{ann}task").json
    assert post_answer(client, bob, task, "good") == 409 and not labels_in(batch)
    skip_minutes(monkeypatch, 16)
    assert post_answer(client, bob, task, "good") == 200


def test_annotations_follow_their_images_or_stop_the_run(project, capsys):
    audit = {"model": "parity", "reference": "old", "mechanisms": {"images": 6}}
    project["audits"] = {"a": audit}
    maps = "results/a/mechanisms/saliency.csv"
    run(project, maps)
    mapped = pd.read_csv(maps)[:4]
    box = {"left": 0, "top": 0, "width": 4, "height": 4, "object_label": "loop"}
    seca_names = {"true_class": "true_label", "predicted_class": "predicted_label"}
    answers = mapped.rename(columns=seca_names)[["image", *seca_names.values()]]
    lines = [json.dumps(line | {"boxes": [box]}) for line in answers.to_dict("records")]
    Path("answers.jsonl").write_text("\n".join(lines))
    assert main(["import", write_config(project), "answers.jsonl"]) == 0

    shuffle_rows("old.csv")
    run(project, maps)
    assert set(mapped["image"]) <= set(pd.read_csv(maps)["image"])

    renamed = project | {"audits": {"b": audit}}
    assert "rename the file to b.sqlite" in refusal_message(renamed, capsys)
    Path(mapped["image"][0]).rename("images/moved.png")
    pd.read_csv("old.csv").replace(mapped["image"][0], "images/moved.png").to_csv("old.csv")
    assert "mechanisms.set_aside to 1" in refusal_message(project, capsys)


@needs_chromium
def test_notes_stay_with_their_samples_and_outlast_a_new_name(here):
    make_mislabelled_cases(30, 0).assign(path=lambda table: table["name"] + ".png").to_csv(
        "files.csv"
    )
    make_cases(30, seed=1).rename(columns={"truth": "label"}).to_csv("rows.csv")
    columns = {"label": "label"}
    names = ["files", "rows"]
    config = make_config({name: {"table": f"{name}.csv", "columns": columns} for name in names})
    run(config, "results/a/report.html")
    with opened("results/a/report.html", here) as page:
        for sample in (3, 33):
            page.goto(page.url.partition("#")[0] + f"#view=sample&sample={sample}")
            page.get_by_role("link", name="Add a note").click()
            page.click("#add-note")
            page.keyboard.insert_text("Ask about this one.")
        expect(page.get_by_text("The view it is about")).to_have_count(2)

        shuffle_rows("files.csv")
        shuffle_rows("rows.csv")
        config["audits"] = {"b": config["audits"]["a"]}
        run(config, "results/b/report.html")
        page.goto(f"{(here / 'results/b/report.html').as_uri()}#view=notes")
        page.get_by_text("Import 2 notes").click()
        expect(page.locator("#view")).to_contain_text("About what was rows, row 5.")
        page.get_by_text("The view it is about").click()
        expect(page.locator("#view")).to_contain_text("c3.png")
