"""Every kind of finding leads to its own samples, opens the report, and makes a test set."""

import io
import json
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader
from scipy.special import expit

import faultline
from browsing import needs_chromium, opened
from builders import call, save_model, small_digits, write_config, write_digits
from faultline.cli.main import main
from faultline.stages import all_kinds
from following import follow_findings

pytestmark = needs_chromium
# The demo's tests follow these, and the probes' tests the last.
KINDS_FOLLOWED_ELSEWHERE = {"shortcut", "fragile", "behaviour"}


def patients(rng, n=2000, move=0.0, ill_share=0.5):
    ill = rng.random(n) < ill_share
    log = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)})
    log["logit"] = 2.5 * rng.normal(2.5 * (ill - 0.5)) + move
    return log.assign(
        truth=np.where(ill, "ill", "well"),
        sex=rng.choice(["f", "m"], n),
        ward=rng.choice(["x", "y"], n),
        patient=[f"p{number}" for number in rng.choice(10**9, n, replace=False)],
        day="2024-01-15",
        old=2.5 * rng.normal(2.5 * (ill - 0.5)),
    )


def logs(rng):
    is_ill = lambda log: log["truth"] == "ill"  # noqa: E731
    old = patients(rng)
    worse = patients(rng)
    worse["logit"] = np.where(rng.random(2000) < 0.3, -worse["logit"], worse["logit"])
    unfair = patients(rng)
    unfair["logit"] += np.where(unfair["sex"] == "f", 2.5, -2.5)
    corner = patients(rng, 4000)
    corner.loc[(corner["sex"] == "f") & (corner["ward"] == "x") & is_ill(corner), "logit"] -= 4
    sliced = patients(rng, 4000)
    sliced.loc[(sliced["a"] > 1) | (sliced["ward"] == "y") & (sliced["b"] > 1), "logit"] *= -1
    sited = patients(rng)
    sited["ward"] = np.where(is_ill(sited), "x", "y")
    noisy = patients(rng, 4000)
    noisy["logit"] = 4 * rng.normal(4 * (is_ill(noisy) - 0.5))
    flips = rng.random(4000) < 0.12
    noisy.loc[flips, "truth"] = np.where(is_ill(noisy)[flips], "well", "ill")
    foreign = patients(rng)
    foreign.loc[:99, ["a", "b"]] += 12
    months = [
        patients(rng, 500, move).assign(day=f"2024-0{n}-15")
        for n, move in enumerate([0, 0, -5, -5], 1)
    ]
    tables = {
        "old": old,
        "worse": worse,
        "missed": patients(rng, move=-4.5),
        "moved": patients(rng, move=2.5).assign(truth=""),
        "unfair": unfair,
        "corner": corner,
        "sliced": sliced,
        "sited": sited,
        "noisy": noisy,
        "foreign": foreign.assign(truth=""),
        "months": pd.concat(months),
        "fitted": pd.concat([old[old["sex"] == "m"][:300], patients(rng).assign(sex="m")]),
        "frail": old.assign(
            logit=old["logit"].where((old["sex"] == "m") | (old["a"] > 0), -old["logit"])
        ),
        "visits": patients(rng, move=-1, ill_share=0.02).assign(patient=np.arange(2000) // 25),
    }
    return {
        name: log.assign(p=expit(log["logit"]), q=expit(log["old"]))
        .round(6)
        .rename(columns={"ward": "site"})
        for name, log in tables.items()
    }


def tagged(rng, n=1500):
    """A log of two labels, the second of which the model mostly misses."""
    has = rng.random((n, 2)) < 0.4
    scores = expit(2 * rng.normal(3 * (has - 0.5)) - [0, 4]).round(4)
    tags = ["|".join(np.array(["cat", "dog"])[row]) or "none" for row in has]
    return pd.DataFrame({"tags": tags, "p_cat": scores[:, 0], "p_dog": scores[:, 1]})


def write_image_audits(folder):
    """The digits' model with its classes swapped, with its scores moved, and with a dark bias."""
    config = write_digits(folder)
    _, _, weights, bias = small_digits()
    nodes = [("Flatten", "pixels", "flat"), ("Gemm", "flat w b", "logit")]
    ports = {"pixels": ("f", ["n", 1, 8, 8])}, {"logit": ("f", ["n", 1])}
    rows = pd.concat([pd.read_csv(folder / f"{name}.csv") for name in ("old", "new")])
    rows.to_csv(folder / "digits.csv", index=False)
    variants = {"swapped": (-weights, -bias), "leaning": (weights, bias + 3.5)}
    models = {}
    for name, (w, b) in variants.items():
        save_model(folder / f"{name}.onnx", nodes, *ports, {"w": w, "b": b})
        models[name] = {"path": f"{name}.onnx", "classes": ["No", "Yes"]}
    return {
        "models": models,
        "datasets": {"digits": config["datasets"]["old"] | {"table": "digits.csv"}},
        "audits": {
            "swapped": {"model": "swapped", "reference": "digits"},
            "leaning": {"model": "leaning", "reference": "digits", "regions": {"triplets": 20}},
        },
    }


def log_audits():
    recall = {"metric": "recall", "at_least": 0.95, "by": "sex"}
    specificity = {"metric": "specificity", "at_least": 0.95}
    audits = {
        "sites": {"candidates": ["worse", "missed", "moved"], "compare": "earlier"},
        "required": {"candidates": ["worse"], "require": [recall, specificity]},
        "groups": {"reference": "unfair", "candidates": ["corner"]},
        "causes": {"reference": "sliced", "slices": {}},
        "sited": {"reference": "sited"},
        "noisy": {"reference": "noisy", "wrong_labels": {}},
        "watched": {"candidates": ["months", "foreign"], "monitor": {}},
        "trained": {"reference": "frail", "training": "fitted"},
        "visits": {"reference": "visits", "per_id": "max", "require": [specificity]},
    }
    return {name: {"model": "m", "reference": "old"} | keys for name, keys in audits.items()}


AUDITS = [*log_audits(), "tagged", "swapped", "leaning"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    rng = np.random.default_rng(0)
    config = write_image_audits(folder)
    columns = {"label": "truth", "id": "patient", "time": "day", "subgroups": ["sex", "site"]}
    columns["features"] = ["a", "b"]
    for name, log in logs(rng).items():
        log.to_csv(folder / f"log_{name}.csv", index=False)
        config["datasets"][name] = {"table": f"log_{name}.csv", "columns": columns}
    tagged(rng).to_csv(folder / "tagged.csv", index=False)
    config["datasets"]["tagged"] = {"table": "tagged.csv", "columns": {"label": "tags"}}
    config["models"] |= {
        "m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]},
        "earlier": {"predictions": {"scores": "q"}, "classes": ["well", "ill"]},
        "tagger": {
            "predictions": {"scores": ["p_cat", "p_dog"]},
            "classes": ["cat", "dog"],
            "multi_label": True,
        },
    }
    config["audits"] |= log_audits() | {"tagged": {"model": "tagger", "reference": "tagged"}}
    call("faultline", "run", write_config(config, folder / "faultline.yaml"), cwd=folder)
    return folder


def load(folder, name):
    return faultline.load(folder / "results" / name)


def test_these_audits_have_every_kind_of_finding(folder):
    kinds = {finding.kind for name in AUDITS for finding in load(folder, name).findings}
    assert kinds == all_kinds().keys() - KINDS_FOLLOWED_ELSEWHERE


@pytest.mark.parametrize("name", AUDITS)
def test_each_link_leads_to_as_many_samples_as_its_table_has(folder, name):
    assert follow_findings(load(folder, name))


def test_a_finding_on_specificity_leads_to_the_false_alarms(folder):
    findings = [each for each in load(folder, "required").findings if "specificity" in each.title]
    links = [each.evidence[0].parameters for each in findings if each.kind == "requirement"]
    assert links and all(link["predicted"] == "ill" for link in links)


def squeezed(text):
    return "".join(normalize("NFKC", text).split())


@pytest.mark.parametrize("file", ["report.html", "report-anonymous.html"])
@pytest.mark.parametrize("name", ["sites", "required", "watched"])
def test_the_first_screen_and_the_pages_to_sign_have_all_that_is_high_or_unmet(folder, name, file):
    audit = load(folder, name)
    high = [finding for finding in audit.findings if finding.severity == "high"]
    if name == "required":
        unmet = audit.table("requirements").query("verdict == 'unmet'")
        n_unmet = len(unmet.drop_duplicates(["requirement", "dataset"]))
        assert sum(finding.kind == "requirement" for finding in high) == n_unmet == 4
    with opened(audit.report.with_name(file)) as page:
        page.set_viewport_size({"width": 1280, "height": 720})
        box = page.locator("#worst").bounding_box()
        assert box["y"] + box["height"] <= 720
        assert audit.findings[0].title in page.locator("main p:visible").first.inner_text()
        first_screen = page.locator("#worst").inner_text()
        signed = "".join(each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages)
    for text in map(squeezed, (first_screen, signed)):
        assert len(high) > 1 and all(squeezed(finding.title) in text for finding in high)


def test_a_loss_in_either_class_is_in_the_first_paragraph_with_its_numbers(folder):
    audit = load(folder, "sites")
    recalls = audit.table("classes").query("subgroup == 'all'").set_index(["dataset", "class"])
    with opened(audit.report) as page:
        opening = page.locator("#opening").inner_text()
    for dataset, name in (("worse", "ill"), ("worse", "well"), ("missed", "ill")):
        assert f"{recalls['recall'][dataset, name]:.1%} in {dataset}" in opening


def test_a_slice_in_which_errors_cancel_out_is_not_taken_for_foreseen(folder):
    (finding,) = (each for each in load(folder, "causes").findings if each.kind == "weak_slice")
    assert finding.severity == "high"


def test_every_finding_is_on_the_list_of_things_to_do(folder):
    audit = load(folder, "watched")
    with opened(audit.report) as page:
        assert page.locator(".steps li").count() == len(audit.findings)
        assert page.locator(".related").count()


def test_a_row_of_a_log_shows_its_id_its_date_and_its_features(folder):
    log = pd.read_csv(folder / "log_sited.csv")
    with opened(load(folder, "sited").report) as page:
        sample = int(next(iter(json.loads(page.locator("#data").text_content())["cells"])))
        page.evaluate("sample => location.hash = `view=sample&sample=${sample}`", sample)
        page.get_by_role("heading", name="Its features").wait_for()
        facts = dict(row.split("\t") for row in page.locator("#view tr").all_inner_texts())
    assert (facts["Id"], facts["Date"]) == (log["patient"][sample], "2024-01-15")
    assert float(facts["a"]) == log["a"][sample]


@pytest.mark.parametrize("name", AUDITS)
def test_any_finding_makes_a_test_set_of_its_own_samples(folder, name, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    audit = load(folder, name)
    predictions = audit.table("predictions").set_index(["dataset", "row"])
    for finding in audit.findings:
        target = tmp_path / finding.id
        assert main(["testset", "faultline.yaml", finding.id, str(target), "--audit", name]) == 0
        cases = pd.read_csv(target / "samples.csv", keep_default_na=False)
        if finding.kind == "preferred_class":
            assert Image.open(Path(target, cases["path"][0])).size == (8, 8)
            continue
        rows = predictions.loc[list(zip(cases["case_dataset"], cases["case_row"], strict=True))]
        if finding.kind == "wrong_labels" or not rows["label"].any():
            assert not cases["true_class"].any()
        elif name != "tagged":
            assert list(rows["label"]) == list(cases["true_class"])
            assert (rows["label"] != rows["predicted"]).all()
