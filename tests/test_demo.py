"""The demo, as a user runs it, and what it must find."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from builders import ROOT, call


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    # CI has run it once already, from the wheel. Whatever differs here runs again.
    folder = Path(os.environ.get("FAULTLINE_DEMO") or tmp_path_factory.mktemp("demo"))
    return folder, call("faultline", "demo", cwd=folder).stdout


def table(demo, name):
    return pd.read_csv(demo[0] / f"results/demo/{name}.csv")


def test_the_held_out_sample_is_not_shifted_and_the_others_are(demo):
    tests = table(demo, "shift/tests")
    assert len(tests) == 4 * 2 and set(tests["calibration"]) == {"permutation"}
    assert not tests.query("candidate == 'held_out'")["shifted"].any()
    assert tests.query("candidate != 'held_out' and distance == 'energy'")["shifted"].all()
    effects = tests.groupby("candidate", sort=False)["effect_size"].first()
    assert effects.is_monotonic_increasing
    assert "No shift was found in held_out" in demo[1] and "unseen_digits is shifted" in demo[1]


def test_performance_and_regions(demo):
    overall = table(demo, "performance").query("subgroup == 'all'").set_index("dataset")
    assert overall["accuracy"]["held_out"] > 0.93 > 0.8 > overall["accuracy"]["unseen_digits"]
    shares = table(demo, "regions/composition")
    assert set(shares["digit"]) == set(range(8))
    assert shares.groupby("triplet")["share"].sum().between(0.9999, 1.0001).all()
    summary = table(demo, "regions/summary").query("level == 'group'").set_index(["group", "class"])
    means = shares.groupby(["group", "class"])["share"].mean()
    pd.testing.assert_series_equal(summary["share"].sort_index(), means, atol=1e-5)
    assert ((summary["low"] <= summary["share"]) & (summary["share"] <= summary["high"])).all()


def test_the_model_breaks_under_a_move_and_not_under_jpeg(demo):
    points = table(demo, "robustness/breaking_points").query("subgroup == 'all'")
    points = points.set_index("perturbation")["breaking_point"]
    assert points["translation"] <= 3 and pd.isna(points["jpeg"])
    assert set(table(demo, "robustness/search_summary")["guide"]) == {
        "margin",
        "coverage",
        "random",
    }


def test_the_planted_mark_is_the_one_shortcut_and_the_ledger_adds_up(demo):
    accused = table(demo, "mechanisms/comparison").query("verdict == 'unexpected'")
    assert accused[["class", "mechanism"]].to_numpy().tolist() == [["odd", "corner mark"]]
    digits = pd.read_csv(demo[0] / "results/_demo/digits.csv").set_index("path")["digit"]
    assert digits[table(demo, "mechanisms/implicit_errors")["image"]].isin([3, 5]).mean() > 0.8
    outside = table(demo, "mechanisms/outside")
    marked = digits[outside["image"]].isin([3, 5]).to_numpy()
    assert (
        outside["saliency_outside"][marked].mean()
        > 0.5
        > 0.1
        > outside["saliency_outside"][~marked].mean()
    )
    ledger = table(demo, "mechanisms/ledger")
    assert (
        ledger["spent"].iloc[-1] == pytest.approx(ledger["price"].sum())
        and ledger["simulated"].all()
    )
    assert (
        ledger["price"].sum() <= table(demo, "mechanisms/plan")["cost"].sum() == pytest.approx(30)
    )
    assert "Simulated workers" in demo[1] and not (demo[0] / "annotations").exists()


def test_every_file_and_column_is_documented(demo):
    page = (ROOT / "docs/outputs.md").read_text("utf-8")
    audit = demo[0] / "results/demo"
    for file in filter(lambda f: f.is_file() and f.parent.name != "samples", audit.rglob("*")):
        name = file.relative_to(audit)
        if file.suffix == ".pdf":
            name = name.with_suffix(".png")
        elif file.suffix == ".png":
            assert file.with_suffix(".pdf").is_file()
        assert f"`{name}`" in page
        if file.suffix == ".csv":
            columns = set(pd.read_csv(file, nrows=0)) - {"digit"}
            assert not {column for column in columns if f"`{column}`" not in page}, name


def test_the_report_stands_alone_and_the_provenance_is_whole(demo):
    audit = demo[0] / "results/demo"
    report = (audit / "report.html").read_text("utf-8")
    assert report.count("<img alt") == len(list(audit.rglob("*.pdf"))) and "://" not in report
    assert str(audit / "report.html") in demo[1]
    record = json.loads((audit / "provenance.json").read_bytes())
    assert record["format_version"] == 1 and record["model"]["embedding"] == "hidden1"
    assert (
        len(record["hashes"]["model"])
        == len(record["hashes"]["datasets"]["train"]["samples"])
        == 64
    )
    assert {"onnxruntime", "faultline"} <= set(record["packages"])


def test_a_second_run_does_nothing(demo):
    again = call("snakemake", "-s", ROOT / "Snakefile", "--cores", "all", cwd=demo[0])
    assert "Nothing to be done" in again.stderr
