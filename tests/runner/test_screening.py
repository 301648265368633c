"""One whole run on a screening log: ids, a stated prevalence, runs, sites and the monitor."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.special import expit, logit
from sklearn.metrics import recall_score, roc_auc_score

import faultline
from browsing import cells, needs_chromium, opened
from builders import call, write_config, write_table
from faultline import FaultlineError
from faultline.runner.config.loading import parse_config

THRESHOLD = 0.1
WARD = "<b>&_%$ #{1}"


def visits(rng, name, n_ids, moved=0.0):
    """Three images a patient. The model misses the old of one sex."""
    ids = np.repeat(np.arange(n_ids), 3)
    log = pd.DataFrame({"site": name, "patient": [f"{name}{number}" for number in ids]})
    log["ill"] = (rng.random(n_ids) < 0.15)[ids].astype(int)
    log["sex"] = rng.choice(["f", "m"], n_ids)[ids]
    log["ward"] = rng.choice([WARD, "day", "night"], n_ids)[ids]
    log["fold"] = ids % 4
    is_missed = (log["sex"] == "f") & (log["ward"] == "night")
    signal = 2.5 * log["ill"] * ~is_missed - 3.2 + moved
    for run in ("p", "p2", "p3"):
        log[run] = expit(signal + rng.normal(size=len(log)))
    return log.assign(x=rng.normal(size=len(log)), y=rng.normal(size=len(log)))


def config():
    def dataset(site, **columns):
        columns |= {"id": "patient", "subgroups": ["sex", "ward", "fold"]}
        return {"table": "log.csv", "where": {"site": site}, "columns": columns}

    model = {"classes": ["0", "1"], "threshold": THRESHOLD}
    sites = {"model": "p", "reference": "a"}
    return {
        "models": {name: model | {"predictions": {"scores": [name]}} for name in ("p", "p2", "p3")},
        "datasets": {
            "a": dataset("a", label="ill"),
            "b": dataset("b", label="ill"),
            "b_unlabelled": dataset("b"),
            "stream": dataset("stream"),
            "a_rows": dataset("a", label="ill", features=["x", "y"]),
            "odd_rows": dataset("odd", features=["x", "y"]),
        },
        "audits": {
            "patients": sites
            | {
                "per_id": "max",
                "prevalence": 0.01,
                "runs": ["p2", "p3"],
                "require": [{"metric": "specificity", "at_least": 0.8, "expected": 0.85}],
            },
            "sites": sites
            | {"candidates": ["b", "b_unlabelled"], "repair": {}, "runs": {"by": "fold"}},
            "watched": sites | {"candidates": ["stream"], "monitor": {"every": 1500}},
            "odd": {
                "model": "p",
                "reference": "a_rows",
                "candidates": ["odd_rows"],
                "monitor": {"every": 600},
            },
        },
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng = np.random.default_rng(0)
    stream = pd.concat([visits(rng, "s", 9500), visits(rng, "t", 500, 1)]).assign(site="stream")
    odd = visits(rng, "odd", 600)
    odd.loc[odd.index[-600::10], "x"] += 12
    log = pd.concat([visits(rng, "a", 2000), visits(rng, "b", 1500, 1.2), stream, odd])
    with chdir(folder := tmp_path_factory.mktemp("screening")):
        log.to_csv("log.csv", index=False)
        checked = call("faultline", "check", write_config(config())).stdout
        call("faultline", "run", "faultline.yaml")
    audits = {name: faultline.load(folder / "results" / name) for name in config()["audits"]}
    return log, audits, checked


def test_requirements_and_the_headline_count_patients(run):
    log, audits, checked = run
    patients = log.query("site == 'a'").groupby("patient")[["ill", "p"]].max()
    specificity = recall_score(patients["ill"], patients["p"] > THRESHOLD, pos_label=0)
    audit = audits["patients"]
    (row,) = audit.table("requirements").itertuples()
    assert (row.unit, row.n, row.verdict) == ("id", 2000, "unmet")
    assert row.value == pytest.approx(specificity, abs=1e-5)
    assert audit.table("thresholds")["specificity"][0] == pytest.approx(specificity, abs=1e-5)
    assert audit.table("classes").query("`class` == '1'")["specificity"].iloc[0] > 0.8
    summary = audit.report.with_name("summary.md").read_text("utf-8")
    assert "Counting ids in a" in summary and "stated prevalence of 1%" in summary
    assert "independent negatives" in checked


def test_the_spread_is_over_models_or_over_folds(run):
    log, audits, _ = run
    rows = log.query("site == 'a'")
    patients = rows.groupby("patient").max()
    expected = {
        "patients": [roc_auc_score(patients["ill"], patients[name]) for name in ("p", "p2", "p3")],
        "sites": [roc_auc_score(fold["ill"], fold["p"]) for _, fold in rows.groupby("fold")],
    }
    for name, aucs in expected.items():
        spread = audits[name].table("spread")
        (row,) = spread.query(
            "dataset == 'a' and subgroup == 'all' and metric == 'auc'"
        ).itertuples()
        measured = [row.runs, row.mean, row.sd]
        assert measured == pytest.approx([len(aucs), np.mean(aucs), np.std(aucs, ddof=1)], abs=1e-5)


def test_the_flow_and_the_make_up_reach_the_tables_for_a_paper(run):
    log, audits, _ = run
    audit = audits["sites"]
    flow = audit.table("flow").set_index("dataset")
    assert list(flow.loc["b_unlabelled"]) == [len(log), len(log) - 4500, 0, 4500, 4500, 0, 0]
    n_in_ward = len(log.query("site == 'a' and ward == @WARD"))
    html = audit.report.with_name("tables.html").read_text("utf-8")
    assert f"ward=&lt;b&gt;&amp;_%$ #{{1}}</td><td>{n_in_ward:,} (" in html
    latex = audit.report.with_name("tables.tex").read_text("utf-8")
    assert rf"{{ward=<b>\&\_\%\$ \#\{{1\}}}} & {{{n_in_ward:,} (" in latex
    assert latex.count(r"\begin{longtable}") == html.count("<table") > 4


def test_an_intersection_is_the_one_finding_on_its_attributes(run):
    _, audits, _ = run
    kinds = ("disparity", "weak_subgroup")
    findings = [each for each in audits["patients"].findings if each.kind in kinds]
    assert [(each.kind, each.subject) for each in findings] == [("disparity", "sex=f & ward=night")]


def test_a_threshold_for_the_site_is_the_best_repair_and_needs_no_labels(run):
    _, audits, _ = run
    audit = audits["sites"]
    assert audit.table("repair/attempts").query("kept")["method"].item() == "site thresholds"
    sites = audit.table("repair/thresholds").set_index("dataset")
    assert list(sites["verified"]) == [True, False]
    assert list(logit(sites["threshold"])) == pytest.approx([logit(THRESHOLD) + 1.2] * 2, abs=0.1)
    assert "prevalence is unchanged" in audit.report.with_name("summary.md").read_text("utf-8")


def test_the_monitor_names_moved_scores_and_outliers_in_the_latest_window(run):
    _, audits, _ = run
    for name, kind, column in (
        ("watched", "score_shift", "flagged_change"),
        ("odd", "outliers", "outliers"),
    ):
        has_sign = list(audits[name].table("monitor/windows")[column].notna())
        assert has_sign[-1] and not any(has_sign[:-1])
        assert kind in [each.kind for each in audits[name].findings if each.severity != "low"]
    log = run[0].reset_index(drop=True)
    named = audits["odd"].table("outliers").query("outlier")["row"] - 2
    assert (log["x"][named] > 6).sum() == 60 and len(named) < 75


@needs_chromium
def test_the_threshold_moves_and_an_intersections_link_counts_its_errors(run):
    log, audits, _ = run
    rows = log.query("site == 'a'")
    patients = rows.groupby("patient")[["ill", "p"]].max()
    audit = audits["patients"]
    with opened(audit.report) as page:
        address = page.url
        page.goto(f"{address}#view=threshold&threshold=0.3")
        page.press("#threshold", "ArrowRight")
        sensitivity = recall_score(patients["ill"], patients["p"] > 0.31)
        assert cells(page)[1][1].startswith(f"{sensitivity:.1%} (")
        assert "threshold=0.31" in page.url

        (finding,) = [each for each in audit.findings if each.kind == "disparity"]
        page.goto(f"{address}#{finding.evidence[0].link.partition('#')[2]}")
        missed = rows.query("sex == 'f' and ward == 'night' and ill == 1 and p <= @THRESHOLD")
        expect(page.locator("#view")).to_contain_text(f"{len(missed)} samples")
    with opened(audits["odd"].report) as page:
        page.goto(f"{page.url}#view=outliers")
        expect(page.locator("#view")).to_contain_text("The strangest samples come first")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"per_id": "sum"}, "per_id"),
        ({"prevalence": 6}, "prevalence"),
        ({"runs": ["p4"]}, "runs: 'p4' is not defined"),
        ({"runs": {"by": "seed"}}, "runs.by: add 'seed'"),
        ({"runs": ["three"]}, "same `classes`"),
        ({"model": "three", "per_id": "max"}, "per_id: needs a model of two classes"),
        ({"model": "three", "prevalence": 0.1}, "prevalence: needs a model of two classes"),
        ({"require": [{"metric": "ppv", "at_least": 90}]}, "Write 90 % as 0.9"),
        ({"require": [{"metric": "recall", "at_least": 0.9, "expected": 0.8}]}, "does not meet"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, message):
    faulty = config()
    faulty["models"]["three"] = {"classes": list("abc"), "predictions": {"scores": list("abc")}}
    faulty["audits"] = {"a": {"model": "p", "reference": "a"} | keys}
    with pytest.raises(FaultlineError, match=message):
        parse_config(faulty)


def test_ids_are_refused_for_a_file_of_three_classes(here):
    Path("classes.txt").write_text("a\nb\nc\n")
    write_table("log.csv", [["patient", "ill", "predicted"], [1, "a", "b"], [2, "c", "c"]])
    faulty = {
        "models": {
            "m": {"classes": {"file": "classes.txt"}, "predictions": {"label": "predicted"}}
        },
        "datasets": {"a": {"table": "log.csv", "columns": {"label": "ill", "id": "patient"}}},
        "audits": {"a": {"model": "m", "reference": "a", "per_id": "max"}},
    }
    done = call("faultline", "run", write_config(faulty), check=False)
    assert done.returncode and "per_id: needs a model of two classes" in done.stderr
