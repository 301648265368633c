"""Dates, windows, their states, and the gate over time."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import faultline
from builders import call, write_config
from faultline.data.dates import EPOCH, parse_days
from faultline.errors import FaultlineError
from faultline.stages.monitor.jobs import episode_row, window_rows
from faultline.stages.monitor.states import HarmDetector
from faultline.stages.monitor.timeline import cut_windows, find_episodes, judge_windows
from in_memory import heard, saved, task


def days(*cells, order=None):
    return parse_days(cells, order, lambda index: f"t.csv, row {index + 2}")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-31", "2024/3/31", "20240331", "2024-03-31T23:30:00+09:00", "31.03.2024", "3/31/24",
        "31/03/2024 08:15", "31 March 2024", "Mar 31, 2024", "31-Mar-24", "45382", "1711886400",
        "2024年3月31日",
    ],
)  # fmt: skip
def test_dates_are_read_as_people_write_them(cell):
    assert days(cell, "") == [(date(2024, 3, 31) - EPOCH).days, None]


def test_dates_that_could_be_either_are_asked_about():
    with pytest.raises(
        FaultlineError, match=r"row 3: in '01/02/2024', is the day or the month first.*`dates`"
    ):
        days("01/01/2024", "01/02/2024")
    assert (
        days("01/02/2024", order="day_first")
        == days("2024-02-01")
        == days("1/2/2024", "13/2/2024")[:1]
    )
    with pytest.raises(FaultlineError, match="has the month first, and '13/2/2024' the day"):
        days("13/2/2024", "2/13/2024")
    for cell in ("soon", "March 31", "2024-02-30"):
        with pytest.raises(FaultlineError, match=r"row 2.*cannot be read as a date"):
            days(cell)


def stream(rng, leans, size=200):
    """A window for each lean, which moves the embeddings and so the scores."""
    lean = np.repeat(leans, size)
    truth = rng.integers(2, size=len(lean))
    vectors = rng.normal(size=(len(lean), 6))
    vectors[:, 0] += 3 * (truth - 0.5) + lean
    vectors[:, 1] += lean
    return task(truth, np.column_stack([0 * lean, 3 * vectors[:, 0]])), vectors


def timeline(old, new, every=200, memo=None):
    predictions, embeddings = new
    judge = HarmDetector(*old, 0.05, features=False).judge
    cut = cut_windows(predictions.samples, every)
    memo = {} if memo is None else memo
    return judge_windows(predictions, embeddings.__getitem__, cut, judge, memo)


def states(rows):
    return [row.verdict.state for row in rows]


def episodes(rows):
    return find_episodes(rows, ["well", "ill"])


def verdict(rows, folder):
    n_samples = sum(len(row.window.rows) for row in rows)
    predictions = task(np.zeros(n_samples, int), np.zeros((n_samples, 2)))
    tables = {
        "monitor/windows": list(window_rows("new", predictions, rows, episodes(rows))),
        "monitor/weak_groups": [],
        "monitor/episodes": [episode_row("new", rows, episode, "") for episode in episodes(rows)],
        "monitor/recovery": [],
    }
    results = saved(folder, tables, candidates=["new"])
    results.n_samples["new"] = n_samples
    return [(finding.severity, finding.title) for finding in heard(results, "monitor")[0]]


def test_windows_follow_time_with_gaps_disorder_and_blanks_and_small_ones_are_pooled():
    cells = ["2024-05-09"] * 5 + ["2024-01-31"] * 120 + [""] + ["2024-02-01"] * 150
    samples = replace(stream(np.random.default_rng(0), [0], 276)[0].samples, days=days(*cells))
    found = [(one.start, len(one.rows), len(one.pooled)) for one in cut_windows(samples, "month")]
    assert found == [("2024-01-01", 120, 120), ("2024-02-01", 150, 150), ("2024-05-01", 5, 155)]
    assert [one.start for one in cut_windows(samples, "week")] == ["2024-01-29", "2024-05-06"]


def test_a_hundred_steady_windows_seldom_raise_an_alarm():
    rng = np.random.default_rng(1)
    runs = [timeline(stream(rng, [0], 400), stream(rng, [0] * 100, 100), 100) for _ in range(4)]
    assert {state for rows in runs for state in states(rows)} == {"steady"}


@pytest.mark.parametrize("labelled", [True, False])
def test_harm_fails_the_gate_while_it_lasts_and_not_after(tmp_path, labelled):
    rng = np.random.default_rng(2)
    old, new = stream(rng, [0], 1000), stream(rng, [0, 0, 3, 3, 0])
    new = new if labelled else (replace(new[0], truth=0 * new[0].truth - 1), new[1])
    rows = timeline(old, new)
    assert states(rows) == ["steady", "steady", "harmed", "harmed", "steady"]
    (during, flagged), (after,) = verdict(rows[:4], tmp_path), verdict(rows, tmp_path)
    assert flagged == ("medium", "On new, the model has flagged more samples since row 400")
    assert (
        during[0] == "high"
        and during[1].endswith("since row 400")
        and ("probably" in during[1]) != labelled
    )
    assert after[0] == "low" and after[1].endswith("from row 400 until row 800")


def test_a_harmless_shift_is_no_finding_and_missing_labels_end_no_harm(tmp_path):
    rng = np.random.default_rng(3)
    old, new = stream(rng, [0], 1000), stream(rng, [0, 0])
    new[1][:, 5] += 2
    rows = timeline(old, new)
    assert states(rows) == ["shifted"] * 2 and not verdict(rows, tmp_path)
    candidate, vectors = stream(rng, [0, 0])
    late = replace(candidate, truth=np.append(1 - candidate.truth[:200], [-1] * 200))
    assert verdict(timeline(old, (late, vectors)), tmp_path)[0][0] == "high"


def test_labels_end_harm_only_by_showing_the_harmed_class_to_be_better():
    rng = np.random.default_rng(6)
    old, (candidate, vectors) = stream(rng, [0], 1000), stream(rng, [0, 0, 0])
    truth = candidate.truth.copy()
    truth[:200][(truth[:200] == 0) & (rng.random(200) < 0.6)] = 1  # the model now misses “ill”
    truth[200:400][truth[200:400] == 1] = -1  # only “well” is labelled in the second window
    rows = timeline(old, (replace(candidate, truth=truth), vectors))
    assert (rows[0].verdict.state, rows[0].verdict.worst.drop.class_) == ("harmed", "ill")
    assert [one.end for one in episodes(rows)] == [2]


def test_a_window_of_constant_scores_is_harmed():
    rng = np.random.default_rng(7)
    old, (candidate, vectors) = stream(rng, [0], 1000), stream(rng, [0, 0])
    candidate.logits[200:] = [0, -30]
    rows = timeline(old, (replace(candidate, truth=0 * candidate.truth - 1), vectors))
    assert states(rows) == ["steady", "harmed"]
    drop = rows[1].verdict.worst.drop
    assert (drop.measure, drop.value) == ("sensitivity", 0)


def test_only_new_windows_and_late_labels_are_tested_again():
    rng, memo = np.random.default_rng(4), {}
    old, (candidate, vectors) = stream(rng, [0], 500), stream(rng, [0, 3, 0])
    first = task(np.append(candidate.truth[:200], [-1] * 200), candidate.logits[:400])
    before = timeline(old, (first, vectors), memo=memo)
    after = timeline(old, (candidate, vectors), memo=memo)
    assert len(memo) == 4 and (after[0].key, after[0].verdict) == (before[0].key, before[0].verdict)
    assert (before[1].verdict.worst.basis, after[1].verdict.worst.basis) == ("estimate", "labels")


def month(rng, start, harmed=False):
    ill = rng.random(400) < 0.4
    odds = 3 * rng.normal(3 * (ill - 0.5) - 3 * harmed)
    columns = {"truth": np.where(ill, "ill", "well"), "p": expit(odds).round(5), "seen": start}
    return pd.DataFrame(columns | {"dose": rng.normal(3 * harmed, 1, 400).round(3)})


def test_a_scheduled_run_fails_on_harm_that_goes_on_and_passes_once_it_is_over(here):
    rng = np.random.default_rng(5)
    pd.concat([month(rng, "") for _ in range(2)]).to_csv("old.csv", index=False)
    months = [month(rng, f"15.{n}.2024", harmed=n == 2) for n in (1, 2, 3)]
    months[0] = pd.concat([months[0], month(rng, "16.1.2024")])
    columns = {"label": "truth", "features": ["dose"]}
    path = write_config(
        {
            "models": {"m": {"predictions": {"scores": "p"}, "classes": ["well", "ill"]}},
            "datasets": {
                "old": {"table": "old.csv", "columns": columns},
                "new": {"table": "new.csv", "columns": columns | {"time": "seen"}},
            },
            "audits": {
                "a": {"model": "m", "reference": "old", "candidates": ["new"], "monitor": {}}
            },
        }
    )
    for count, code in ((2, 3), (3, 0)):
        pd.concat(months[:count]).to_csv("new.csv", index=False)
        done = call("faultline", "run", path, "--fail-on", "medium", check=False)
        assert done.returncode == code, done.stdout + done.stderr
    assert "the cells of 1,200 rows" in Path("results/_logs/import_table/new.log").read_text()
    assert "Tested 1 of 3 windows" in Path("results/_logs/watch_windows/a.log").read_text()
    audit = faultline.load("results/a")
    assert list(audit.table("monitor/windows")["state"]) == ["steady", "harmed", "steady"]
    (drift,) = (one for one in audit.findings if one.kind == "drift")
    assert "from 2024-02-01 until 2024-03-01" in drift.title and "dose" in drift.summary
