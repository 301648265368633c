"""Harm that must reach the gate, and parts of one report that must agree. One run has them all."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import faultline
from builders import call, write_config

FEATURES = ["a", "b", "c"]
SEPARATION = 3  # between the classes' means along `a`, so that 93 % of the predictions are right


def patients(rng, count=1500, share=0.47, lean=0.0, masked=0.0, day="2024-01-15"):
    """`lean` moves everyone towards “ill”. A share `masked` of the ill move most of the way to
    “well”. The score is the true probability where neither happens."""
    ill = rng.random(count) < share
    table = pd.DataFrame(rng.normal(size=(count, 3)), columns=FEATURES)
    table["a"] += SEPARATION * (ill - 0.5) + lean
    table["a"] -= 2 * (ill & (rng.random(count) < masked))
    table["b"] += lean
    return table.assign(
        p=expit(SEPARATION * table["a"] + logit(0.47)),
        truth=np.where(ill, "ill", "well"),
        sex=rng.choice(["f", "m"], count),
        day=day,
    )


def months(rng, *settings):
    return pd.concat(
        patients(rng, **{"count": 400, "day": f"2024-{number:02}-15"} | setting)
        for number, setting in enumerate(settings, start=1)
    )


def relabelled(table):
    """A stricter definition: only the clearer cases are still called ill."""
    return table.assign(truth=table["truth"].where(table["a"] > 1.5, "well"))


def candidates(rng):
    harmed = {"lean": 3}
    pending = months(rng, {}, {}, {"count": 400}, {"count": 120})
    pending.loc[pending["day"] == "2024-03-15", "truth"] = rng.choice(["ill", "well"], 400)
    pending.loc[pending["day"] == "2024-04-15", "truth"] = ""
    unlabelled = {
        "zeros": patients(rng).assign(p=0),
        "halves": patients(rng).assign(p=0.5),
        "masked": patients(rng, masked=0.6),
        "rarer": patients(rng, share=0.15),
        "leaning": patients(rng, lean=3),
        "swinging": months(rng, *[{"lean": 2.5}, {"lean": -2.5}] * 2),
    }
    return {name: table.assign(truth="") for name, table in unlabelled.items()} | {
        "old": patients(rng),
        "men": patients(rng).assign(sex="m"),
        "stricter": relabelled(patients(rng)),
        "mended": months(rng, harmed, harmed, {}, {}),
        "pending": pending,
        "muddled": patients(rng, share=0.2).assign(p=lambda table: 0.4 + 0.2 * table["p"]),
    }


AUDITS = {
    "tested": {"candidates": ["zeros", "halves", "masked", "rarer", "stricter"], "shift": {}},
    "untested": {"candidates": ["zeros", "leaning", "rarer", "muddled"]},
    "watched": {
        "candidates": ["mended", "pending", "swinging"],
        "monitor": {},
        "require": [{"metric": "accuracy", "at_least": 0.8, "datasets": ["mended"]}],
    },
    "by_sex": {
        "candidates": ["men"],
        "require": [{"metric": "recall", "at_least": 0.8, "by": ["sex"], "datasets": ["men"]}],
    },
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    tables = candidates(np.random.default_rng(0))
    columns = {"label": "truth", "features": FEATURES, "subgroups": ["sex"], "time": "day"}
    for name, table in tables.items():
        table.round(6).to_csv(folder / f"{name}.csv", index=False)
    config = {
        "models": {"m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]}},
        "datasets": {name: {"table": f"{name}.csv", "columns": columns} for name in tables},
        "audits": {name: {"model": "m", "reference": "old"} | own for name, own in AUDITS.items()},
    }
    path = write_config(config, folder / "faultline.yaml")
    done = call("faultline", "run", path, "--fail-on", "high", check=False, cwd=folder)
    assert done.returncode in (0, 3), done.stdout + done.stderr
    return folder / "results", done


def finding(run, audit, dataset, kind="shift"):
    findings = faultline.load(run[0] / audit).findings
    (only,) = (one for one in findings if (one.kind, one.dataset) == (kind, dataset))
    return only


def table(run, audit, name, candidate):
    return faultline.load(run[0] / audit).table(name).query("candidate == @candidate")


def summary(run, audit):
    return Path(run[0], audit, "summary.md").read_text().replace("\\", "")


@pytest.mark.parametrize(
    ("audit", "name"), [("tested", "zeros"), ("tested", "halves"), ("untested", "zeros")]
)
def test_a_model_that_gives_everyone_one_score_has_stopped_answering(run, audit, name):
    found = finding(run, audit, name)
    assert found.severity == "high" and "stopped answering" in found.title
    assert table(run, audit, "estimates", name)["estimate"].item() == pytest.approx(0.53, abs=0.04)
    reassuring = [line for line in summary(run, audit).splitlines() if "No shift was" in line]
    assert not any(name in line for line in reassuring)


def test_one_class_taken_for_another_is_no_new_mix(run):
    found = finding(run, "tested", "masked", "score_shift")
    assert found.severity != "low" and "no mix of the reference's classes" in found.summary


def test_a_plain_change_of_prevalence_stays_low(run):
    found = finding(run, "tested", "rarer")
    assert found.severity == "low" and "mix of classes changed" in found.title
    (note,) = [
        one for one in faultline.load(run[0] / "untested").findings if one.dataset == "rarer"
    ]
    assert (note.kind, note.severity) == ("score_shift", "low")


def test_a_low_estimate_is_a_finding_without_the_shift_tests(run):
    assert finding(run, "untested", "leaning").severity == "high"


def test_a_new_mix_excuses_only_the_miscalibration_that_it_causes(run):
    assert finding(run, "untested", "muddled", "miscalibrated").severity == "medium"


def test_labels_that_change_on_the_same_inputs_are_named_as_the_cause(run):
    found = finding(run, "tested", "stricter")
    assert found.severity == "high" and "labels have changed" in found.title
    assert "labels probably came to mean" in finding(run, "watched", "pending", "drift").summary


def test_a_requirement_stays_unmet_after_the_harm_has_ended(run):
    assert finding(run, "watched", "mended", "drift").severity == "low"
    assert finding(run, "watched", "mended", "shift").severity == "low"
    assert finding(run, "watched", "mended", "requirement").severity == "high"


def test_the_summary_gives_the_verdict_that_the_finding_has(run):
    assert "is steady. Verdict: the harm is over." in summary(run, "watched")
    assert "harm that ended on 2024-03-01" in finding(run, "watched", "mended").summary
    assert "labels to tell. Verdict: the model is harmed there." in summary(run, "watched")
    assert finding(run, "watched", "pending").severity == "high"
    reassuring = [line for line in summary(run, "tested").splitlines() if "No shift was" in line]
    assert not any("stricter" in line for line in reassuring)


def test_windows_without_labels_do_not_call_ongoing_harm_steady(run):
    assert finding(run, "watched", "pending", "drift").severity == "high"
    states = table(run, "watched", "monitor/windows", "pending")["state"]
    assert list(states) == ["steady", "steady", "harmed", "undecided"]
    assert "2024-04-01, has too few samples or labels to tell" in summary(run, "watched")


def test_the_headline_estimate_is_no_better_than_the_monitors(run):
    windows = table(run, "watched", "monitor/windows", "swinging")
    whole = table(run, "watched", "estimates", "swinging")["estimate"].item()
    assert whole <= np.average(windows["estimate"], weights=windows["n"]) + 1e-4


def test_a_requirement_by_sex_is_undecided_where_there_are_no_women(run):
    found = finding(run, "by_sex", "men", "requirement")
    assert (found.severity, found.subject) == ("medium", "sex=f")
    assert "1 of 1 requirement met" not in run[1].stdout


def test_more_false_alarms_cannot_be_read_the_other_way_round(run):
    title = finding(run, "watched", "mended").title
    assert title.endswith("raises more false alarms on samples that are truly “well”")


def test_the_exit_code_counts_the_findings_of_every_audit(run):
    saved = (json.loads((run[0] / name / "findings.json").read_bytes()) for name in AUDITS)
    high = sum(one["severity"] == "high" for findings in saved for one in findings)
    assert run[1].returncode == 3 and f"Failed: {high} findings" in run[1].stdout
