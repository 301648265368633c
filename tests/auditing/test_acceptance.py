"""Ids that last, the file of accepted findings, and what counts as clearly worse."""

import shutil
from dataclasses import replace
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import faultline
from builders import ROOT, write_config
from faultline import FaultlineError
from faultline.auditing.acceptance import Entry, ended_ids, read_accepted, with_acceptance
from faultline.cli.main import main
from faultline.report.changes import compare_findings
from in_memory import drawn, findings_of, judged, results_for

STORED = ROOT / "tests/formats/accepted-1.yaml"


def week(seed, north=0.65, south=0.9, n=3000):
    """A fresh draw, in which the model finds these shares of each site's ill."""
    rng = np.random.default_rng(seed)
    site = rng.choice(["north", "south", "east", "west"], n)
    recall = np.select([site == "north", site == "south"], [north, south], 0.9)
    return {"log": drawn(rng, n, recalls=(0.9, recall), site=site)}


def on_sites(datasets):
    findings = findings_of(results_for(datasets))
    return next(finding for finding in findings if finding.subject.startswith("site="))


def entry_for(finding, **keys):
    covers = [vars(size) | {"what": size.measure} for size in finding.covers]
    covers = [{key: each[key] for key in ("what", "value", "low", "high")} for each in covers]
    keys |= {"id": finding.id, "severity": finding.severity, "covers": covers}
    return Entry.model_validate({"audit": "a", "reason": "Known."} | keys)


def state(finding, entry, ended=()):
    acceptance = with_acceptance(finding, [entry], ended).acceptance
    return acceptance and acceptance.state


def test_fresh_data_seldom_reopens_a_finding_and_a_real_worsening_does():
    findings = [on_sites(week(seed)) for seed in range(41)]
    assert len({finding.id for finding in findings}) == 1
    states = [state(new, entry_for(old)) for old, new in pairwise(findings)]
    assert states.count("accepted") >= 36
    worse = [
        state(on_sites(week(50 + seed, north=0.45)), entry_for(findings[seed]))
        for seed in range(10)
    ]
    assert worse == ["worsened"] * 10


def test_a_further_weak_subgroup_does_not_hide_under_an_accepted_one():
    accepted = on_sites(week(0, north=0.4))
    later = on_sites(week(1, north=0.4, south=0.55))
    assert later.id == accepted.id and state(later, entry_for(accepted)) == "worsened"


def test_it_stays_accepted_when_another_of_its_subgroups_leads():
    findings = [on_sites(week(seed, north=0.52, south=0.52, n=6000)) for seed in range(30)]
    pairs = [(old, new) for old, new in pairwise(findings) if old.id != new.id]
    assert len(pairs) >= 8
    states = [state(new, entry_for(old)) for old, new in pairs]
    assert states.count("accepted") >= 0.85 * len(pairs)
    results = results_for(week(0))
    changes = [change for old, new in pairs for change in compare_findings([old], [new], results)]
    assert [change.state for change in changes].count("same") >= 0.8 * len(pairs)
    assert len(changes) == len(pairs)


def test_a_higher_grade_or_the_last_day_ends_an_acceptance():
    finding = on_sites(week(0))
    assert state(finding, entry_for(replace(finding, severity="medium"))) == "worsened"
    entry = entry_for(finding, until="2027-03-31")
    for today, expected in ((date(2027, 3, 31), "accepted"), (date(2027, 4, 1), "ended")):
        assert state(finding, entry, ended_ids([entry], today)) == expected
    assert with_acceptance(finding, [entry], [entry.id]).fails("high")


@pytest.mark.parametrize("bound", [{"at_least": 0.97}, {"at_most": 0.3}])
def test_worse_means_further_from_a_requirements_bound(bound):
    def finding(recall):
        datasets = {"log": drawn(np.random.default_rng(0), 3000, recalls=(0.9, recall))}
        findings = judged(datasets, require=[{"metric": "recall", **bound}])
        return next(each for each in findings if each.kind == "requirement")

    states = [state(finding(recall), entry_for(finding(0.75))) for recall in (0.6, 0.9)]
    assert states == ["worsened", "accepted"][:: 1 if "at_least" in bound else -1]


def test_thirty_of_thirty_meet_an_exact_requirement():
    def verdict(recall, **keys):
        datasets = {"log": drawn(np.random.default_rng(0), 30, recalls=(recall, recall))}
        require = [{"metric": "accuracy", "at_least": 1, **keys}]
        return results_for(datasets, require=require).table("requirements")["verdict"][0]

    assert [verdict(1), verdict(1, exact=True), verdict(0.9, exact=True)] == [
        "undecided",
        "met",
        "unmet",
    ]


def test_a_finding_that_was_not_looked_for_is_not_called_gone():
    finding = on_sites(week(0))
    now = results_for({"other": week(1, north=0.9)["log"]})
    assert [change.state for change in compare_findings([finding], [], now)] == ["unchecked"]


def test_a_stored_file_still_accepts_its_finding():
    (entry,) = read_accepted(STORED)
    assert (entry.reason, entry.until) == ("A new scanner is on order.", date(2027, 3, 31))
    assert state(on_sites(week(0)), entry) == "accepted"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "2027-03-31",
            "31/03/2027",
            r"entry 1 \(weak-subgroup-\w+\): until: '31/03/2027' is no date",
        ),
        ("reason:", "raeson:", "raeson: unknown key. Did you mean 'reason'"),
        ("A new scanner is on order.", "", "entry 1 .*: reason: should be a valid string"),
        ("version: 1", "version: 2", "from a newer Faultline"),
        ("version: 1", "", "version: missing"),
        ("    audit: a", "   audit: a", r"line \d+"),
        ("severity: high", "severity: bad", "severity: should be 'high', 'medium' or 'low'"),
    ],
)
def test_a_wrong_file_gets_a_clear_error(tmp_path, old, new, message):
    path = tmp_path / "accepted.yaml"
    path.write_text(STORED.read_text().replace(old, new))
    with pytest.raises(FaultlineError, match=f"(?s)accepted.yaml.*{message}"):
        read_accepted(path)


def test_accept_keeps_what_was_written_by_hand(config, capsys):
    config["audits"]["audit"]["require"] = [{"metric": "accuracy", "at_least": 0.999}]
    path = write_config(config)
    assert main(["run", path]) == 0
    first, second = (each.id for each in faultline.load("results/audit").findings[:2])
    shutil.copy(STORED, "accepted.yaml")
    by_hand = STORED.read_text().replace("    reason:", "    # See ticket 12.\n    reason:")
    Path("accepted.yaml").write_text(by_hand, newline="\r\n")
    for name, reason in ((first, "no"), (second, "a: b # c"), (first.upper(), "007")):
        assert main(["accept", path, name, "--reason", reason]) == 0
    assert "# See ticket 12." in Path("accepted.yaml").read_text()
    stored, *added = read_accepted(Path("accepted.yaml"))
    assert [stored] == read_accepted(STORED)
    assert [(entry.id, entry.reason) for entry in added] == [(first, "007"), (second, "a: b # c")]

    written = Path("accepted.yaml").read_text()
    mistakes = {
        f"Did you mean {first!r}": [first[:-1], "--reason", "x"],
        "has passed": [first, "--reason", "x", "--until", "2020-01-01"],
        "--reason is blank": [first, "--reason", " "],
    }
    for message, arguments in mistakes.items():
        assert main(["accept", path, *arguments]) == 1
        assert message in capsys.readouterr().err
    assert Path("accepted.yaml").read_text() == written
    Path("accepted.yaml").write_text(written.replace("covers", "cover"))
    assert main(["check", path]) == main(["accept", path, first, "--reason", "x"]) == 1
