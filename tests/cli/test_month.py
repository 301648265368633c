"""A team's month with the gate on: accept, worsen, repair, and what `diff` says each time."""

import shutil
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import faultline
from builders import SHARED_WARM, write_config
from faultline.cli.main import main

CONFIG = "faultline.yaml"
SECRET = "p-4711"  # a patient's id, which is also the name of a subgroup


def log_week(seed, missed_in_north, shuffle=False):
    """The same 3,000 patients. The model misses this share of the north's ill, and no others."""
    rng = np.random.default_rng(0)
    is_ill = rng.random(3000) < 0.5
    log = pd.DataFrame({"case": range(3000), "truth": np.where(is_ill, "ill", "well")})
    log["site"] = rng.choice(["north", "south", "east"], 3000)
    is_missed = (log["site"] == "north") & (rng.random(3000) < missed_in_north)
    noise = np.random.default_rng(seed).uniform(3, 5, 3000)
    log["p"] = expit(np.where(is_ill & ~is_missed, noise, -noise)).round(4)
    (log.sample(frac=1, random_state=0) if shuffle else log).to_csv("log.csv", index=False)


def configure(**audit):
    columns = {"label": "truth", "key": "case", "subgroups": "site"}
    config = {
        "models": {"m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]}},
        "datasets": {"log": {"table": "log.csv", "columns": columns}},
        "audits": {"a": {"model": "m", "reference": "log", **audit}},
    }
    write_config(config)


@pytest.fixture
def command(here, capsys, monkeypatch):
    for name, value in SHARED_WARM.items():
        monkeypatch.setenv(name, value)

    def command(*arguments, status=0):
        capsys.readouterr()
        assert main(list(arguments)) == status
        output = capsys.readouterr()
        return output.out + output.err

    return command


def test_a_month_of_a_team(command):
    def gate(status):
        """Returns what the run says, what `diff` says since the last one, and the JUnit case."""
        shutil.rmtree("last", ignore_errors=True)
        if Path("results/a").is_dir():
            shutil.copytree("results/a", "last")
        said = command("run", CONFIG, "--fail-on", "high", "--junit", "gate.xml", status=status)
        suite = ElementTree.parse("gate.xml").find("testsuite")
        assert bool(int(suite.get("failures"))) == bool(status)
        outcomes = {case.get("name"): [each.tag for each in case] for case in suite}
        return said, command("diff", "last", "results/a") if Path("last").is_dir() else "", outcomes

    configure()
    log_week(1, missed_in_north=0.25)
    said, _, outcomes = gate(status=3)
    (finding,) = (each for each in faultline.load("results/a").findings if each.severity == "high")
    name = finding.id
    assert finding.subject == "site=north" and f"[{name}]" in said and outcomes[name] == ["failure"]

    until = date.today() + timedelta(days=30)
    command("accept", CONFIG, name, "--reason", "A new scanner is on order.", "--until", str(until))
    log_week(2, missed_in_north=0.27)
    said, changes, outcomes = gate(status=0)
    assert "Passed: 0 findings at high or worse, beside 1 accepted." in said
    assert f"High, accepted: {finding.title}" in said and "skipped" in outcomes[name]
    assert "Unchanged (high, accepted)" in changes and f"Accepted until {until}" in changes
    for file in ("report.html", "report-anonymous.html", "summary.md"):
        assert "A new scanner is on order." in Path("results/a", file).read_text()

    log_week(3, missed_in_north=0.45)
    said, changes, outcomes = gate(status=3)
    assert f"{name}: high, worse than accepted" in said and outcomes[name] == ["failure"]
    assert f"Worse (high, worse than accepted): {finding.title}" in changes
    recalls = [
        faultline.load(folder).table("classes").query("subgroup == 'all'")["recall"].iloc[1]
        for folder in ("last", "results/a")
    ]
    assert "Sensitivity for “ill” in log: from {:.1%} to {:.1%}\n".format(*recalls) in changes
    markdown = command("diff", "last", "results/a", "--markdown")
    assert "- **Worse (high, worse than accepted).**" in markdown and f"`{name}`" in markdown
    assert "| log | Sensitivity for “ill” | {:.1%} | {:.1%} | yes |".format(*recalls) in markdown

    # Its failures become a requirement, which the repaired model meets on those very samples.
    errors = faultline.load("results/a").table("predictions").query("label != predicted")
    assert f"Wrote {len(errors)} cases" in command("testset", CONFIG, name, "north")
    configure(test_sets="north")
    log_week(4, missed_in_north=0.2)
    said, changes, _ = gate(status=3)
    n_wrong = len(faultline.load("results/a").table("predictions").query("label != predicted"))
    assert f"New (high): The model fails {n_wrong} cases of the test set north" in changes
    assert f"Better (high, accepted): {finding.title}" in changes

    log_week(5, missed_in_north=0, shuffle=True)
    said, changes, _ = gate(status=0)
    assert f"the model passes {len(errors)} of {len(errors)} cases" in said
    assert f"Accepted, and no longer found: {name}." in said
    assert f"Gone (high, accepted): {finding.title}" in changes
    assert "Gone (high): The model fails" in changes and "Changed data: log." in changes


def test_what_is_committed_or_published_names_no_person(command):
    log_week(1, missed_in_north=0.4)
    log = pd.read_csv("log.csv")
    is_theirs = log.pop("site") == "north"
    log["patient"] = log["case"].astype(str).mask(is_theirs, SECRET)
    log["ward"] = np.where(is_theirs, SECRET, "others")
    log.to_csv("log.csv", index=False)
    config = {
        "models": {"m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]}},
        "datasets": {
            "log": {
                "table": "log.csv",
                "columns": {"label": "truth", "id": "patient", "subgroups": "ward"},
            }
        },
        "audits": {"a": {"model": "m", "reference": "log"}},
    }
    config["audits"]["a"]["require"] = [
        {"metric": "recall", "at_least": 0.9, "by": "ward", "exact": True}
    ]
    write_config(config)
    assert SECRET in command("run", CONFIG, "--junit", "gate.xml")
    shutil.copytree("results/a", "last")
    (finding,) = (each for each in faultline.load("last").findings if each.kind == "requirement")
    command("accept", CONFIG, finding.id, "--reason", "Known.")
    assert "High, accepted: The required" in command("run", CONFIG)
    published = [Path(file).read_text() for file in ("gate.xml", "accepted.yaml")]
    published += [command("diff", "last", "results/a", "--markdown")]
    published += [Path("results/a/findings-anonymous.json").read_text()]
    assert all("ward=withheld" in text and SECRET not in text for text in published)


def test_a_run_that_fails_leaves_no_earlier_verdict_in_the_junit_file(command):
    Path("gate.xml").write_text("<testsuites/>")
    Path(CONFIG).write_text("audits: [")
    command("run", CONFIG, "--junit", "gate.xml", status=1)
    assert ElementTree.parse("gate.xml").getroot().get("errors") == "1"
