"""Each change must rerun the stages that depend on it, and no others."""

import copy
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builders import (
    ROOT,
    call,
    rules_to_run,
    save_parity_model,
    snakemake,
    tables_under,
    write_config,
    write_digits,
)

REGIONS = {
    "score_regions_shard",
    "score_regions",
    "summarise_regions",
    "check_over_prediction",
    "map_regions",
    "plot_regions",
}
TESTS = {"run_shift_test", "collect_shift_tests", "plot_shift"}
PERFORMANCE = {"measure_performance", "plot_performance"}
EMBEDDED = (
    {"embed_shard", "embed", "project_embeddings", "check_over_prediction"} | TESTS | PERFORMANCE
)
MODEL = {"describe_model", "try_preprocessing"} | EMBEDDED | REGIONS


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        config = write_digits(folder)
        snakemake(config)
    return folder, config


@pytest.fixture
def config(finished, tmp_path, monkeypatch):
    """In a copy of the finished run."""
    shutil.copytree(finished[0], tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return copy.deepcopy(finished[1])


def backdate(path):
    os.utime(path, (1e9, 1e9))


def test_dates_and_spelling_rerun_nothing(config):
    for name in ("model.onnx", "old.csv", "images/3.png"):
        Path(name).touch()
    Path("new.csv").write_text(Path("new.csv").read_text().replace(",", ";"))
    assert rules_to_run(config) == set()


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("audits.audit.regions.tolerance", 0.02, REGIONS),
        ("audits.audit.shift.level", 0.1, TESTS),
        ("audits.audit.shift.threshold", 0.5, set()),
        ("models.parity.embedding", "pixels", EMBEDDED),
        ("models.parity.threshold", 0.6, REGIONS | PERFORMANCE | {"try_preprocessing"}),
        (
            "datasets.new.columns.subgroups",
            [],
            EMBEDDED - {"embed_shard", "embed"} | {"read_attributes"},
        ),
    ],
)
def test_a_changed_setting(config, key, value, expected):
    *parents, last = key.split(".")
    section = config
    for parent in parents:
        section = section[parent]
    section[last] = value
    assert rules_to_run(config) == expected


@pytest.mark.slow
def test_an_older_model(config):
    backdate(save_parity_model("model.onnx", sign=-1))
    assert rules_to_run(config) == MODEL
    snakemake(config)
    assert (
        "The classes look swapped"
        in Path("results/audit/report.html").read_text().split("</article>")[0]
    )


def test_an_older_image(config):
    shutil.copy("images/0.png", "images/170.png")
    backdate("images/170.png")
    assert rules_to_run(config) == EMBEDDED | {"list_sources", "read_attributes"}


def test_a_changed_module(config, tmp_path):
    library = shutil.copytree(ROOT / "workflow/faultline", tmp_path / "library/faultline")

    def after(name, addition):
        with (library / name).open("a") as file:
            file.write(addition)
        backdate(library / name)
        return rules_to_run(config, env={"PYTHONPATH": str(library.parent)})

    assert after("regions/adaptive.py", '# a comment\n"""and a docstring"""\n') == set()
    assert after("shift/figures.py", "X = 1\n") == {"plot_shift"}
    assert after("regions/adaptive.py", "X = 1\n") == {"plot_shift"} | REGIONS


def test_kills_in_each_stage_and_one_core_give_the_same_tables(finished, project):
    command = ["faultline", "run", write_config(project), "--cores", "1"]
    logs, seen = Path("results/_logs"), set()
    waiting = {"embed_shard", "score_regions_shard", "run_shift_test", "write_report"}
    while waiting:
        started = time.time()
        run = subprocess.Popen([sys.executable, "-m", *command], start_new_session=True)
        while not (running := {log.parent.name for log in logs.glob("*/*.log")} & waiting):
            assert run.poll() is None
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        waiting -= running
        assert all(log.stat().st_mtime < started for log in seen), "a finished job ran again"
        # A job that has only just ended may not have been recorded yet.
        done = [log for log in logs.glob("*/*.log") if log.read_text().endswith("Done.\n")]
        seen = set(sorted(done, key=lambda log: log.stat().st_mtime)[:-1])
    assert seen and "Report:" in call(*command).stdout
    assert tables_under("results/audit") == tables_under(finished[0] / "results/audit")
    assert not list(logs.rglob("*.tmp"))
