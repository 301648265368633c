"""The demo, as a user runs it, and what it must find."""

import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

import faultline
from browsing import cells, go, needs_chromium, opened, views
from builders import ROOT, call
from faultline.config.reading import read_yaml
from following import follow_findings, replayed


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


def test_the_experiments_find_the_mark_with_no_workers(demo):
    (row,) = table(demo, "shortcuts/features").to_dict("records")
    assert (row["class"], row["kind"], row["verdict"]) == ("odd", "mark", "used")
    seen = table(demo, "shortcuts/samples").set_index("row")["present"]
    digits = table(demo, "predictions").set_index("row")["subgroup_digit"]
    assert (digits[seen.index].isin([3, 5]) == seen).all()
    assert table(demo, "mechanisms/comparison")["experiment"][0] == "used"
    assert (table(demo, "label_noise")["severity"] == "low").all()


def test_every_file_and_column_is_documented(demo):
    page = (ROOT / "docs/reference/outputs.md").read_text("utf-8")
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
            columns = {
                re.sub("^(p|subgroup)_(even|odd|digit)$", r"\1_NAME", one) for one in columns
            }
            named = {one for one in columns if f"`{one}`" in page}
            assert {re.sub("_(low|high)$", "", one) for one in columns - named} <= named, name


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


def test_a_benchmark_shows_the_jobs_own_memory(demo):
    used = pd.read_csv(demo[0] / "results/_logs/train_model/parity.tsv", sep="\t")
    assert used["max_rss"][0] > 100 and used["cpu_time"][0] > 0.1  # its launcher takes some 15 MB


def test_a_second_run_does_nothing(demo):
    again = call("snakemake", "-s", ROOT / "Snakefile", "--cores", "all", cwd=demo[0])
    assert "Nothing to be done" in again.stderr


def test_each_link_leads_to_as_many_samples_as_its_table_has(demo):
    assert {"shortcut", "fragile"} <= follow_findings(faultline.load(demo[0] / "results/demo"))


def test_the_model_fails_the_edited_images_of_its_own_test_sets(demo, here):
    shutil.copytree(demo[0] / "results", "results")
    findings = faultline.load("results/demo").findings
    edited = [each for each in findings if each.stage in ("shortcuts", "robustness")]
    sets = replayed(read_yaml(ROOT / "config/config.yaml"), "demo", edited)
    assert len(sets) >= 2 and (sets["n"] >= 10).all() and (sets["passed"] == 0).all()


@pytest.fixture(scope="module")
def explorer(demo):
    with opened(demo[0] / "results/demo/report.html") as page:
        yield page


@pytest.fixture
def page(explorer):
    explorer.goto(explorer.url.split("#")[0])
    return explorer


def test_the_findings_name_the_faults_and_spare_the_held_out_sample(demo):
    found = json.loads((demo[0] / "results/demo/findings.json").read_bytes())
    assert {one["kind"] for one in found} == {
        "shortcut",
        "shift",
        "weak_class",
        "weak_subgroup",
        "weak_slice",
        "miscalibrated",
        "fragile",
        "confounded",
    }
    # Each digit has one parity, which is no fault.
    assert [one["severity"] for one in found if one["kind"] == "confounded"] == ["low"]
    assert "held_out" not in {one["dataset"] for one in found}
    estimates = table(demo, "estimates").set_index("candidate")
    assert list(estimates["effect_size"] <= 0.25) == [True, True, False, False]
    assert abs(estimates.eval("estimate - accuracy")["held_out"]) < 0.02


@needs_chromium
def test_the_planted_shortcut_is_one_click_from_the_first_screen(demo, page):
    first = page.locator(".finding").first
    expect(first).to_contain_text("a bright mark at the top left")
    expect(first.locator(".changes img")).to_have_count(3)
    page.locator(".finding", has_text="corner mark").get_by_text("See the images").click()
    row = table(demo, "mechanisms/comparison").iloc[0]
    expect(page.locator("#guide")).to_contain_text("corner mark")
    expect(page.locator("#view img.sample").first).to_be_visible()
    assert cells(page)[0][:3] == ["odd", str(row["both"]), f"{row['typicality']:.2f}"]
    page.locator("#view .tile").first.click()
    expect(page.locator("#view .large img")).to_have_count(2)
    expect(page.locator("#view table")).to_contain_text("corner mark")


@needs_chromium
def test_the_explorers_numbers_are_the_tables_and_filters_hold(demo, page):
    expected = table(demo, "performance").set_index(["dataset", "subgroup"])
    go(page, "Overview")
    for name, size, _, accuracy, _ in cells(page):
        assert (int(size), accuracy) == (
            expected["n"][name, "all"],
            f"{expected['accuracy'][name, 'all']:.1%}",
        )
    page.select_option("#choose-dataset", "other_scanner")
    expect(page.locator("#view table").first.locator("tbody tr")).to_have_count(1)
    for name, size, _, accuracy, _ in cells(page, 1):
        own = expected.loc["other_scanner", name]
        assert int(size) == own["n"] and float(accuracy[:-1]) == pytest.approx(
            100 * own["accuracy"], abs=0.051
        )
    go(page, "Confusion")
    page.reload()
    counts = np.array([row[1:-1] for row in cells(page)], int)
    over = table(demo, "regions/over_prediction").query("candidate == 'other_scanner'")
    assert list(counts.sum(axis=0) / 500) == pytest.approx(list(over["predicted_share"]))
    assert list(counts.sum(axis=1) / 500) == pytest.approx(list(over["true_share"]))
    page.locator(".matrix a").nth(1).click()
    expect(page.locator("#view section")).to_have_count(4)
    expect(page.locator("#view section").first).to_contain_text(f"of {counts[0, 1]} samples")
    page.go_back()
    page.select_option("#choose-mode", "row")
    expect(page.locator(".matrix a").first).to_have_text(f"{counts[0, 0] / counts[0].sum():.1%}")
    page.get_by_label("Hide odd").click()
    expect(page.locator(".matrix thead")).to_contain_text("other")
    page.locator(".matrix tbody td:not(.total) a").last.click()
    expect(page.locator("#view")).to_contain_text(f"of {counts[1, 1]} samples")


@needs_chromium
def test_concepts_and_queries_match_the_tables(demo, page):
    typical = table(demo, "mechanisms/typicality").set_index(["concept", "class"])
    go(page, "Concepts")
    shared = [row for row in cells(page) if tuple(row[:2]) in typical.index]
    assert len(shared) > 5
    for name, predicted, _, images, _, typicality, *_ in shared:
        own = typical.loc[name, predicted]
        assert (int(images), float(typicality)) == pytest.approx(
            (own["images"], own["typicality"]), abs=0.006
        )
    shown = table(demo, "mechanisms/concepts").groupby("image")["concept"].agg(set)
    count = sum(
        "corner mark" in own or ("digit" in own and not own & {"two", "one"}) for own in shown
    )
    go(page, "Query")
    page.fill("#query", 'Corner mark OR digit and NOT (two OR "one")')
    page.keyboard.press("Enter")
    expect(page.locator("#matches")).to_have_text(
        f"{count} of {len(shown)} annotated images match."
    )
    page.fill("#query", "“corner mark” OR two")
    page.locator("#view button", has_text="odd digit").click()
    expect(page.locator("#query")).to_have_value('(“corner mark” OR two) AND "odd digit"')
    expect(page.locator("#matches")).to_be_visible()
    page.select_option("#choose-dataset", "held_out")
    expect(page.locator("#view")).to_contain_text("are all from reference")
    page.fill("#query", "(digit")
    page.keyboard.press("Enter")
    expect(page.locator("#view .warning")).to_contain_text("not closed")


@needs_chromium
def test_pointing_at_a_region_blends_its_corners_and_the_map_can_be_brushed(demo, page):
    go(page, "Regions")
    corners = table(demo, "regions/triplets").set_index("triplet")
    sources = corners["source"][table(demo, "regions/maps")["triplet"][0]]
    greys = [np.asarray(Image.open(demo[0] / source)).mean() for source in sources]
    region, mixture = page.locator(".region").first, page.locator(".mixture").first
    mean = """c => c.getContext('2d').getImageData(0, 0, 128, 128).data
        .reduce((sum, value, i) => i % 4 ? sum : sum + value, 0) / 128 ** 2"""
    for (x, y), weights in (((14, 226), [1, 0, 0]), ((203, 120), [0, 0.5, 0.5])):
        region.hover(position={"x": x, "y": y})
        assert mixture.evaluate(mean) == pytest.approx(np.dot(greys, weights), abs=1.5)
    region.press("ArrowLeft")
    expect(page.locator(".said").first).to_contain_text("0.06, 0.44, 0.50")

    go(page, "Shift")
    expect(page.locator("#choose-dataset")).to_have_value("other_scanner")  # the most shifted
    page.select_option("#choose-dataset", "held_out")
    expect(page.locator("#shift-verdict")).to_contain_text("No shift was found")
    expect(page.locator("#view")).not_to_contain_text("Share of the shift")
    page.locator("#map").scroll_into_view_if_needed()
    x, y, width, height = page.locator("#map").bounding_box().values()
    page.mouse.move(x + 2, y + 2)
    page.mouse.down()
    page.mouse.move(x + width / 2, y + height - 2)
    page.mouse.up()
    points = table(demo, "shift/map").query("candidate == 'held_out'")
    left = points[points["x"] <= (points["x"].min() + points["x"].max()) / 2]["set"].value_counts()
    expect(page.locator("#brushed h3")).to_have_text(
        [f"{left[s]} of the {s} in this area" for s in ("reference", "candidate")]
    )


@needs_chromium
def test_every_view_fits_a_phone_and_the_validation_summary_three_pages(page):
    page.set_viewport_size({"width": 375, "height": 700})
    for name in views(page):
        go(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    go(page, "Compare")
    expect(page.locator("#view pre")).to_contain_text("compare:")
    go(page, "Summary")
    assert len(PdfReader(io.BytesIO(page.pdf(format="A4"))).pages) <= 3
