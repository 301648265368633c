"""Whole runs: bad input, awkward input, and other ways to start the workflow."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from builders import (
    ROOT,
    SHARED,
    call,
    needs_shared,
    save_model,
    small_digits,
    snakemake,
    write_config,
    write_table,
)
from faultline.auditing.tables import read_result


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text("utf-8").replace(old, new), "utf-8")


def nan_model(_):
    nodes = [("Flatten", "x", "f"), ("Gemm", "f w b", "z"), ("Sqrt", "z", "y")]
    _, _, weights, bias = small_digits()
    ports = {"x": ("f", ["n", 1, 8, 8])}, {"y": ("f", ["n", 1])}
    save_model("model.onnx", nodes, *ports, {"w": weights, "b": bias})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: Path("images/3.png").unlink(), "old.csv, row 5: images/3.png: there is no such"),
        (lambda _: Path("model.onnx").unlink(), "model.onnx: No such file"),
        (lambda _: Path("new.csv").unlink(), "new.csv does not exist"),
        (lambda config: config.update(sead=1), "sead: unknown key. Did you mean 'seed'?"),
        (lambda _: edit("new.csv", "site", "place"), "new.csv has no column 'site'"),
        (lambda _: edit("old.csv", "/3.png,Yes", "/3.png,Odd"), "row 5: the label 'Odd' is not in"),
        (lambda _: Path("images/3.png").write_text("?"), "row 5: images/3.png: it cannot be read"),
        (nan_model, "model.onnx gave NaN or infinity for old.csv, row 2"),
    ],
)
def test_bad_input_stops_with_one_message(project, spoil, cause):
    spoil(project)
    target = "results/_cache/extracted/parity/old/scores.npy"
    done = snakemake(project, "--", target, check=False)
    (message,) = [line for line in done.stderr.split("\n") if line.startswith("Faultline error")]
    assert done.returncode and cause in message and "Traceback" not in done.stderr
    assert not list(Path("results").rglob("*.npy")) and not Path("results/audit").exists()


def test_hostile_text_skipped_files_and_an_awkward_folder(project, tmp_path, monkeypatch):
    classes = ["<script>alert(1)</script>", "=$\\frac{$_1/../x"]
    for table in ("old.csv", "new.csv"):
        edit(table, ",No,", f",{classes[0]},")
        edit(table, ",Yes,", f",{classes[1]},")
        edit(table, "north", "@{{ 7*7 }}'; touch ran; '")
        edit(table, "site", "class")
    project["models"]["parity"]["classes"] = classes
    project["results"] = "mes résultats/it's $HERE"
    project["datasets"]["old"].update(
        unreadable="skip", independent_rows=True, columns={"label": "odd", "subgroups": "class"}
    )
    project["datasets"]["new"].update(independent_rows=True, columns={})
    Path("images/3.png").unlink()
    Path("images/4.png").write_text("?")
    monkeypatch.chdir(tmp_path.rename(tmp_path.with_name(tmp_path.name + " à part")))
    said = call("faultline", "run", write_config(project)).stdout
    assert "leaves out 2 unreadable samples" in said and "new has no labels" in said

    audit = Path(project["results"], "audit")
    assert read_result(audit / "skipped.csv")["row"].tolist() == [5, 6]
    assert read_result(audit / "performance.csv")["n"][0] == 118
    shares = pd.read_csv(audit / "regions/composition.csv")
    assert set(shares["class"]) == {classes[0], "'" + classes[1]}
    assert shares["class_attribute"][0].startswith("'@{{ 7*7 }}")
    report = (audit / "report.html").read_text("utf-8")
    assert report.count("<script") == 2 and "&lt;script&gt;" in report and "{{ 7*7 }}" in report
    assert not Path("ran").exists()


def test_stored_embeddings_in_another_workflow(project):
    rng = np.random.default_rng(0)
    splits = {
        name: {"embeddings": rng.normal(centre, 1, (80, 5)), "ids": list(np.arange(80) // rows)}
        for name, centre, rows in (("train", 0, 1), ("test", 1, 2), ("val", 1, 80))
    }
    Path("e.pkl").write_bytes(pickle.dumps(splits))
    config = {
        "datasets": {name: {"embeddings": "e.pkl", "split": name} for name in splits},
        "audits": {"wilds": {"reference": "train", "candidates": ["test", "val"], "shift": {}}},
    }
    Path("Snakefile").write_text(
        f"module faultline:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {config}\n"
        "use rule * from faultline as faultline_*\n"
        "rule mine:\n    default_target: True\n    input: rules.faultline_all.input\n"
    )
    call("snakemake", "--cores", "2")
    tests = read_result(Path("results/wilds/shift/tests.csv"))
    assert tests["shifted"][:2].all() and tests["shifted"][2:].isna().all()
    assert "Whether val is shifted is undecided" in Path("results/wilds/report.html").read_text()


def test_a_multi_label_model_with_mixed_classes(project):
    _, digits, weights, bias = small_digits()
    ports = {"x": ("f", ["n", 64])}, {"y": ("f", ["n", 3])}
    three = {"w": np.hstack([0 * weights, -weights, weights]), "b": np.r_[bias, -bias, bias]}
    save_model("model.onnx", [("Gemm", "x w b", "y")], *ports, three)
    labels = ["digit|odd" if digit % 2 else "even; digit" for digit in digits[:120]]
    write_table("old.csv", [["path", "y"], *((f"images/{i}.png", y) for i, y in enumerate(labels))])
    project["models"]["parity"].update(classes=["digit", "even", "odd"], multi_label=True)
    project["datasets"]["old"]["columns"] = {"label": "y"}
    regions = {"sampling": "full", "mix_classes": True, "grid": "lattice", "steps": 4}
    regions["triplets"] = 30
    project["audits"]["audit"] = {
        "model": "parity",
        "target": "odd",
        "reference": "old",
        "regions": regions,
    }
    snakemake(project)
    assert read_result(Path("results/audit/performance.csv"))["accuracy"][0] > 0.85
    shares = read_result(Path("results/audit/regions/composition.csv"))
    assert set(shares["class"]) == {"not odd", "odd"} and set(shares["model_calls"]) == {15}
    assert shares.query("`class` == 'odd'")["share"].mean() == pytest.approx(0.5, abs=0.2)


@needs_shared
def test_a_third_party_model_from_init_to_report(project):
    with np.load(SHARED / "data/mnist/mnist.npz") as mnist:
        images, digits = mnist["x_test"], mnist["y_test"]
    for index, (image, digit) in enumerate(zip(images, digits, strict=True)):
        folder = Path("digits" if index % 20 else "more", str(digit))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{index}.png")
    model = SHARED / "data/models/winml_mnist.onnx"
    call("faultline", "init", "--model", model, "--table", "digits", "--candidate", "more")
    edit("faultline.yaml", "triplets: 50", "triplets: 5")
    assert "No errors, no warnings" in call("faultline", "check", "faultline.yaml").stdout
    assert "Warning" not in call("faultline", "run", "faultline.yaml").stdout

    audit = Path("results/winml_mnist")
    scores = read_result(audit / "performance.csv")
    assert np.average(scores["accuracy"], weights=scores["n"]) == pytest.approx(0.989, abs=0.0005)
    assert len(read_result(audit / "regions/composition.csv")) == 10 * 5 * 10
    assert read_result(audit / "shift/tests.csv")["effect_size"].max() < 0.1
    assert json.loads((audit / "provenance.json").read_bytes())["model"]["fixed_batch"] == 1
