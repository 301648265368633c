"""The cheap stages' answers come first, with the time left."""

import io
import json
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd

from builders import ROOT, call, write_config
from faultline.runner.launch import TimeLeft, follow_run
from faultline.runner.messages import EVENT


def test_the_time_left_follows_the_pace_of_the_jobs_that_call_the_model():
    now = [0]
    left = TimeLeft(lambda: now[0])
    left.expect({"embed": 100, "perturb": 1000, "search": 5000})

    def at(second, job, share):
        now[0] = second
        left.advance(job, share)
        return left.seconds()

    assert at(50, "embed", 0) is None and str(left) == ""
    assert at(60, "embed", 1) == 600 and str(left) == "about 10 min of model calls left"
    assert at(500, "plot", 1) == at(500, "perturb", 0) == at(500, "search", 0) == 600
    at(600, "perturb", 0.5)
    assert at(600, "search", 0.1) == 500  # side by side, they made 1,000 calls in 100 s
    assert at(601, "search", 1) < 45 and str(left).startswith("under a minute")
    assert at(650, "perturb", 1) is None


def test_a_job_that_was_never_seen_to_start_gives_no_pace():
    """As on a cluster, where only the end of a job reaches the terminal."""
    left = TimeLeft(iter([0, 100]).__next__)
    left.expect({"embed": 100, "perturb": 1000})
    left.advance("embed", 1)
    assert left.seconds() is None


def test_without_a_terminal_the_steps_tell_the_time_left_only_when_it_changes():
    def step(done, job):
        return {"step": {"done": done, "total": 3, "rule": job, "job": job}}

    events = [{"work": {"calls": {"a": 1000, "c": 1}}}, {"started": {"job": "a"}}]
    events += [step(1, "a"), step(2, "b"), step(3, "c")]
    with redirect_stderr(io.StringIO()) as shown:
        follow_run([EVENT + json.dumps(one) for one in events], True, None)
    assert shown.getvalue().splitlines() == [
        "1/3 a (under a minute of model calls left)",
        "2/3 b",
        "3/3 c",
    ]


def test_performance_requirements_and_shift_are_told_before_a_costly_stage_starts(config):
    audit = config["audits"]["audit"]
    audit["require"] = [{"metric": "accuracy", "at_least": 0.999}]
    audit["regions"] = {"triplets": 4}
    done = call("faultline", "run", write_config(config), "--cores", "1")
    before, after = done.stderr.split("So far, in the audit audit:")
    early, later = after.split("The other stages are still running")
    assert "sample_regions" in later and "sample_regions" not in before
    assert "High: " in early and "accuracy" in early


def test_a_log_gets_its_first_findings_before_the_costly_stages_and_the_figures(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=400)
    pd.DataFrame({"label": labels, "p": 0.2 + 0.1 * rng.random(400)}).to_csv("log.csv", index=False)
    config = {
        "models": {"m": {"predictions": {"scores": ["p"]}, "classes": ["0", "1"]}},
        "datasets": {"log": {"table": "log.csv", "columns": {"label": "label"}}},
        "audits": {"audit": {"model": "m", "reference": "log", "wrong_labels": {}}},
    }
    done = call("faultline", "run", write_config(config), "--cores", "1")
    before, after = done.stderr.split("So far, in the audit audit:")
    early, later = after.split("The other stages are still running")
    assert "High: " in early
    assert "review_labels" in later and "plot_" not in before


def test_no_timer_of_snakemakes_is_left_to_delay_the_end(config):
    """It starts one with each job while a limit on jobs a second is in force."""
    Path("Snakefile").write_text(
        f"include: {str(ROOT / 'workflow/Snakefile')!r}\n"
        "import threading\n"
        "onsuccess:\n"
        "    n_timers = sum(isinstance(each, threading.Timer) for each in threading.enumerate())\n"
        "    print('timers:', n_timers)\n"
    )
    flags = [
        "all",
        "--configfile",
        write_config(config),
        "--cores",
        "1",
        "--until",
        "describe_cohort",
    ]
    flags += ["--forcerun", "describe_cohort"]
    assert "timers: 0" in call("snakemake", *flags).stdout
    limited = call("snakemake", *flags, "--max-jobs-per-timespan", "50/1s")
    assert "timers: 0" not in limited.stdout and "timers:" in limited.stdout
