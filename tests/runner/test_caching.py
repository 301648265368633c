"""Each change must rerun the stages that depend on it, and no others."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builders import (
    call,
    copy_workflow,
    rules_to_run,
    save_parity_model,
    snakemake,
    tables_under,
    write_config,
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
PERFORMANCE = {"measure_performance", "plot_performance", "measure_gaps", "estimate_accuracy"}
PERFORMANCE |= {"measure_classes", "list_predictions", "plot_classes", "plot_scores"}
PERFORMANCE |= {"sweep_thresholds", "plot_thresholds", "describe_cohort"}
PERFORMANCE |= {"compare_scores", "find_outliers", "find_confounders"}
EMBEDDED = (
    {
        "embed_shard",
        "embed",
        "project_embeddings",
        "check_over_prediction",
        "trace_shift",
        "estimate_class_mix",
        "find_leaks",
    }
    | TESTS
    | PERFORMANCE
)
MODEL = {"describe_model", "try_preprocessing"} | EMBEDDED | REGIONS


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


def test_a_changed_module_or_declaration(config, tmp_path):
    options = copy_workflow(tmp_path / "library")

    def after(name, old, new):
        file = tmp_path / "library/workflow/faultline/stages" / name
        file.write_text(file.read_text().replace(old, new, 1))
        backdate(file)
        return rules_to_run(config, **options)

    assert (
        after("regions/adaptive.py", "Point = ", '# a comment\n"""and text"""\nPoint = ') == set()
    )
    assert after("regions/stage.py", 'even_share preferred"', 'even_share preferred new"') == {
        "summarise_regions", "check_over_prediction", "plot_regions",
    }  # fmt: skip
    assert after("regions/adaptive.py", "_FINEST = 128", "_FINEST = 256") == REGIONS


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
