"""Labels come in by sheet, on the pages and from Label Studio, and none is ever lost."""

import io
import json
import re
import signal
import sqlite3
import subprocess
import sys
import wave
from pathlib import Path
from urllib.request import ProxyHandler, build_opener, urlopen
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from PIL import Image

import faultline
from annotating import batch_at, client_of, labels_in, served, skip_minutes, texts
from builders import ROOT, call, save_parity_model, write_config, write_table
from faultline import FaultlineError
from faultline.annotation.database import WorkerLinks
from faultline.annotation.label_studio import parse_export
from faultline.cli.main import main
from faultline.data.identity import format_key
from faultline.data.samples import Samples
from faultline.digests import file_digest
from faultline.stages.labelling.entry.intake import take_in
from faultline.stages.labelling.entry.label_studio import read_label_studio, write_tasks
from faultline.stages.labelling.entry.sheet import read_labels
from faultline.stages.labelling.store import CANNOT_TELL, open_store
from following import follow_findings

HEADER = ["row", "source", "label", "dataset", "key", "format_version"]
GIVEN = {0: "good", 1: "Bad", 2: CANNOT_TELL}


def sheet_of(batch, labels=("good", "Bad", "cannot tell"), name="new"):
    own = batch.samples[name]
    return [HEADER] + [
        [own.rows[i], own.name(i).replace("=", "'="), label, name, format_key(key), 1]
        for i, (label, key) in enumerate(zip(labels, batch.keys[name], strict=False))
    ]


def imported(batch, rows, path="copy.csv", overwrite=False):
    return take_in(batch, read_labels(write_table(path, rows), batch), path, overwrite)


def as_text(rows, separator=","):
    return pd.DataFrame(rows).to_csv(sep=separator, header=False, index=False)


def as_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "semicolons.csv": lambda rows: as_text(rows, ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs.txt": lambda rows: as_text(rows, "\t").encode(),
    "capitals.csv": lambda rows: as_text(rows).upper().encode(),
    "title.csv": lambda rows: f"My labels\n\n{as_text([*rows[:2], [''] * 6, *rows[2:]])}".encode(),
    "sorted.csv": lambda rows: as_text([row[::-1] for row in rows[:1] + rows[:0:-1]]).encode(),
    "three_columns.csv": lambda rows: as_text([row[:3] for row in rows]).encode(),
    "book.xlsx": as_workbook,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_sheet_as_people_save_it_finds_its_samples_in_a_table_sorted_since(here, name):
    before = batch_at(here)
    Path(name).write_bytes(SAVED[name](sheet_of(before)))
    batch = batch_at(here, new=texts(*before.samples["new"].sources[::-1]))
    assert take_in(batch, read_labels(Path(name), batch), name).new == 3
    assert labels_in(before) == GIVEN


def test_a_faulty_sheet_names_each_row_and_nothing_comes_in(here):
    batch = batch_at(here)
    header, first, second, third = sheet_of(batch)
    rows = [
        header,
        first,
        [*second[:2], "goood", *second[3:]],
        [*third[:4], first[4], 1],
        [*first[:2], "Bad", *first[3:]],
        [*third[:3], "other", "", 1],
        [*third[:4], "k" + "0" * 16, 1],
    ]
    with pytest.raises(FaultlineError, match="Nothing was imported") as caught:
        imported(batch, rows)
    causes = ["Did you mean 'good'", "different samples", "another label", "--audit", "or gone"]
    for row, (line, cause) in enumerate(zip(str(caught.value).split("\n"), causes, strict=True), 3):
        assert line.startswith(f"copy.csv, row {row}: ") and cause in line
    assert not labels_in(batch)


def test_row_numbers_alone_count_only_where_they_cannot_be_an_older_sheets(here):
    cases = Samples("t.csv", list(range(2, 102)), [""] * 100, ids=[f"p{i}" for i in range(100)])
    batch = batch_at(here, budget=10, new=cases)
    rows = [row[:3] for row in sheet_of(batch, ["good"] * 10)]
    for doubtful in (rows[:2], [*rows, [50, "", "good"]]):
        with pytest.raises(FaultlineError, match="row 2: .* Copy the key from labelling/new.csv"):
            imported(batch, doubtful)
    assert imported(batch, rows).new == 10 and list(labels_in(batch)) == list(range(10))


def test_a_bare_sheet_finds_its_candidate_by_source_or_by_the_files_name(here):
    batch = batch_at(here, a=texts("one", "both"), b=texts("two", "both"))
    rows = [HEADER[:3], [2, "two", "good"], [3, "both", "bad"]]
    with pytest.raises(FaultlineError, match="row 3: nothing says which of 'a', 'b'"):
        imported(batch, rows)
    imported(batch, rows, "b.csv")
    assert labels_in(batch, "b") == {0: "good", 1: "Bad"}


def test_a_class_may_be_called_unknown_or_look_like_a_formula(here):
    batch = batch_at(here, ["unknown", "+ve", "7"])
    imported(batch, sheet_of(batch, ["Unknown", "'+ve", "7.0", "?"]))
    assert labels_in(batch) == {0: "unknown", 1: "+ve", 2: "7", 3: CANNOT_TELL}


def test_an_old_sheet_does_not_undo_a_correction_unless_told_to(here):
    batch = batch_at(here)
    imported(batch, sheet_of(batch, ["good"]))
    assert imported(batch, sheet_of(batch, ["bad"])).new == 1
    receipt = imported(batch, sheet_of(batch))  # the first copy, filled in further
    assert (receipt.new, receipt.outdated) == (2, ["copy.csv, row 2"])
    assert labels_in(batch) == GIVEN | {0: "Bad"}
    assert imported(batch, sheet_of(batch), overwrite=True).new == 1 and labels_in(batch) == GIVEN


def test_the_pages_share_the_samples_out_and_take_a_correction(here, monkeypatch):
    batch = batch_at(here)
    (client, ann), (_, bob) = client_of(batch, "ann"), client_of(batch, "bob")

    def send(link, task, value):
        return client.post(f"{link}answer", json={"task": task["task"], "value": value}).status_code

    first, second, again = (client.post(f"{link}task").json for link in (ann, bob, ann))
    assert (first["passage"], second["passage"]) == ("fine, thanks", "=1+1") and again == first
    assert [send(ann, first, value) for value in ("cat", ["good"], "Bad")] == [400, 400, 200]
    assert send(ann, first, "good") == 200 and labels_in(batch) == {0: "good"}
    skip_minutes(monkeypatch, 16)
    assert client.post(f"{ann}task").json["task"] == second["task"]
    assert (send(ann, second, None), send(bob, second, "good")) == (200, 409)
    assert labels_in(batch) == {0: "good", 1: CANNOT_TELL}
    send(ann, client.post(f"{ann}task").json, "good")
    assert "The budget of labels is spent" in client.post(f"{ann}task").json["remarks"][0]
    assert "Ask whoever runs this audit" in client.get("/w/revoked/").text


def test_the_pages_show_sounds_and_images_but_none_that_has_changed(here):
    soundfile.write("a.flac", np.sin(np.arange(800)) / 2, 8000)
    for name in ("b.tiff", "c.png"):
        Image.new("L", (8, 4), 99).save(name)
    names = ["a.flac", "c.png", "b.tiff"]
    files = Samples("t.csv", [2, 3, 4], names).with_contents([file_digest(Path(n)) for n in names])
    Image.new("L", (8, 4)).save("c.png")
    client, own = client_of(batch_at(here, new=files))
    shown = []
    while "task" in (task := client.post(f"{own}task").json):
        shown.append(io.BytesIO(client.get(own + (task["sound"] or task["pictures"][0])).data))
        client.post(f"{own}answer", json={"task": task["task"], "value": "good"})
    sound, image = shown
    with wave.open(sound) as heard:
        assert (heard.getnframes(), heard.getframerate()) == (800, 8000)
    assert np.array_equal(Image.open(image), np.full((160, 320), 99))
    assert task["waiting"] == 1 and "c.png" in task["remarks"][0]


def chosen(task, label, time="2026-01-01T00:00:00Z"):
    result = [{"from_name": "label", "value": {"choices": [label]}}] if label else []
    return task | {"annotations": [{"completed_by": 1, "result": result, "updated_at": time}]}


def test_a_round_trip_through_label_studio(here):
    batch = batch_at(here, ["good", "Bad", ">$50k"])
    assert write_tasks(here, batch) == 3
    tasks = json.loads(Path("label-text.json").read_text())
    tags = {tag.tag: tag.attrib for tag in ElementTree.parse("label-text.xml").iter()}
    assert tags["Choices"]["required"] == "true"
    offered = [one["value"] for one in tasks[0]["data"][tags["Choices"]["value"][1:]]]
    assert offered == ["good", "Bad", ">\N{FULLWIDTH DOLLAR SIGN}50k", "I cannot tell"]
    client, own = client_of(batch)
    assert client.post(f"{own}task").json["exported"] == 3

    def take(*content):
        labels = read_label_studio(parse_export(Path("e.json"), list(content)), batch)
        return take_in(batch, labels, "e.json")

    assert take(*map(chosen, tasks, ["good", "", offered[-1]])).new == 2
    assert take(chosen(tasks[0], offered[2], "2026-01-03T00:00:00Z")).new == 1
    assert take(chosen(tasks[0], "Bad", "2026-01-02T00:00:00Z")).outdated
    assert labels_in(batch) == {0: ">$50k", 2: CANNOT_TELL}
    with pytest.raises(FaultlineError, match="task 1, annotation 1: the label 'cat' is not a"):
        take(chosen(tasks[1], "cat"))


def test_an_exported_sound_outlasts_the_query_that_label_studio_adds_to_it(here):
    soundfile.write("a.wav", np.zeros(801), 8000)
    write_tasks(here, batch_at(here, new=Samples("t.csv", [2], ["a.wav"])))
    address = json.loads(Path("label-sound.json").read_text())[0]["data"]["sample"]
    with urlopen(f"{address}?lsref=1") as file:
        assert len(soundfile.read(io.BytesIO(file.read()))[0]) == 801
    assert address.startswith("data:audio/wav,")


def test_the_first_format_of_the_labels_opens_whole(here):
    batch = batch_at(here)
    with sqlite3.connect(batch.store) as connection:
        connection.executescript((ROOT / "tests/formats/labels-1.sql").read_text("utf-8"))
    first, second, third, _ = batch.keys["new"]  # so the recipe for keys is held too
    assert labels_in(batch) == {0: "good", 1: CANNOT_TELL}
    with open_store(batch.store) as store:
        assert store.labels("Mass") == {third: "not Mass"}
        assert [one.worker for one in store.history("")[first]] == ["sheet", "worker 1"]
        assert store.holders("") == {third: "label_studio"}
        (draw,) = store.draws("")
    assert (list(draw.keys), list(draw.masses)) == ([second, first, third], [0.5, 0.25, 0.25])
    assert WorkerLinks([lambda: open_store(batch.store)]).worker("not-a-real-token") == "worker 1"
    assert imported(batch, sheet_of(batch), overwrite=True).new == 2


def test_a_kill_half_way_through_an_import_leaves_the_earlier_labels_whole(here):
    batch = batch_at(here)
    imported(batch, sheet_of(batch))
    before = batch.store.stat().st_size
    script = f"""
import os, pathlib
from faultline.stages.labelling.store import open_store
with open_store(pathlib.Path("labels.db")) as store:
    for key in {batch.keys["new"]} * 100:
        store.add(key, "", "x" * 10_000, "sheet", "")
    os.kill(os.getpid(), {int(signal.SIGKILL)})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert batch.store.stat().st_size > before and labels_in(batch) == GIVEN


def test_a_whole_run_keeps_its_labels_through_a_kill_a_sorted_table_and_a_new_model(
    project, capsys
):
    del project["datasets"]["new"]["columns"]["label"]
    audit = {"model": "parity", "reference": "old", "candidates": ["new"]}
    project["audits"] = {"a": audit | {"labelling": {"budget": 20}}}
    config, sheet_file = write_config(project), "results/a/labelling/new.csv"
    assert main(["annotate", config]) == 1 and "First: faultline run" in capsys.readouterr().err
    call("faultline", "run", config, sheet_file)
    table, sheet = pd.read_csv("new.csv"), pd.read_csv(sheet_file, index_col="key")
    truth = table.set_index("path")["odd"]
    sheet["label"] = sheet["source"].map(truth.map({"Yes": "No", "No": "Yes"}))  # it must fail

    with served(0) as link:
        post = build_opener(ProxyHandler({})).open
        task = json.load(post(f"{link}task", b""))
        assert task.pop("classes") == ["No", "Yes"]
        assert not re.search('"(No|Yes)"', json.dumps(task))  # so it shows no prediction
        answer = {"task": task["task"], "value": sheet["label"][task["task"]]}
        assert json.load(post(f"{link}answer", json.dumps(answer).encode()))["saved"]
    assert main(["export", config, "--audit", "a", "out"]) == 0
    exported = json.loads(Path("out/label-image.json").read_text())
    assert len(exported) == 19
    last = exported[-1]["data"]["key"]
    Path("e.json").write_text(json.dumps([chosen(exported[-1], sheet["label"][last])]))
    sheet.drop([task["task"], last]).to_csv("copy.csv", sep=";")
    for arguments, expected in (
        (["import", config, "e.json"], "Imported 1 labels"),
        (["annotate", config, "--release"], "Released 18 "),
        (["import", config, "copy.csv"], "Imported 18 labels"),
        (["annotate", config, "--revoke", "worker 1"], "no longer works"),
    ):
        assert main(arguments) == 0 and expected in capsys.readouterr().out

    def labelled():
        found = pd.read_csv("results/a/labelled_samples.csv")
        paths = pd.read_csv("new.csv")["path"][found["row"] - 2]
        return dict(zip(paths, found["label"], strict=True))

    assert "By 20 labels" in call("faultline", "run", config).stdout
    findings = faultline.load("results/a").findings
    assert ("high", "new") in [(one.severity, one.dataset) for one in findings]
    assert "shift" in follow_findings(faultline.load("results/a"))
    assert labelled() == dict(zip(sheet["source"], sheet["label"], strict=True))
    before, accuracy = labelled(), pd.read_csv("results/a/labelled_verdicts.csv")["accuracy"][0]

    sheet.assign(label=sheet["label"].map({"Yes": "No", "No": "Yes"})).to_csv(sheet_file)
    assert main(["check", config]) == 1 and "would overwrite it" in capsys.readouterr().err
    sheet.to_csv(sheet_file)  # all of which is in the store

    table[::-1].to_csv("new.csv", index=False)
    save_parity_model("model.onnx", sign=-1)
    call("faultline", "run", config, sheet_file)
    assert labelled() == before and pd.read_csv(sheet_file).empty
    after = pd.read_csv("results/a/labelled_verdicts.csv")["accuracy"][0]
    assert after == pytest.approx(1 - accuracy, abs=1e-5)
