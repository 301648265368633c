"""Results prove what they were made from, and a run works from one snapshot of its inputs."""

import hashlib
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import faultline
from builders import (
    ROOT,
    call,
    rules_to_run,
    save_parity_model,
    snakemake,
    tables_under,
    write_config,
)
from faultline.data.samples import Samples, load_samples
from faultline.digests import MISSING, Snapshot, check_stamps, stamp
from faultline.errors import InputChanged
from faultline.runner.supervision import locked


def gate(config, *flags, **options):
    return call(
        "faultline",
        "run",
        write_config(config),
        "--fail-on",
        "high",
        *flags,
        check=False,
        **options,
    )


def test_moved_results_are_kept_if_right_and_do_not_pass_for_another_model(config):
    shutil.rmtree(".snakemake")
    Path("results").rename(config.setdefault("results", "out"))
    for age, file in enumerate(sorted(Path("out").rglob("*"), reverse=True)):
        os.utime(file, (1e9 + age, 1e9 + age))  # as a careless copy leaves them
    assert rules_to_run(config) == set()
    save_parity_model("model.onnx", sign=-1)
    os.utime("model.onnx", (1e8, 1e8))
    refused = gate(config, "--allowed-rules", "all", "write_report")
    assert refused.returncode == 1 and "Passed" not in refused.stdout
    assert gate(config).returncode == 3
    assert faultline.load("out/audit").table("performance")["accuracy"][0] < 0.2
    quiet = gate(config, "--quiet", "all")
    assert quiet.returncode == 3 and "Failed" in quiet.stdout


def test_an_edited_result_is_refused_and_made_again_and_a_dry_run_writes_nothing(config):
    Path("results/audit/shift/map.csv").write_text("a\n1\n")
    with pytest.raises(faultline.FaultlineError, match="map.csv is not as the last finished run"):
        faultline.load("results/audit")
    Path("images/0.png").touch()
    before = {file: stamp(file) for file in Path("results").rglob("*")}
    assert rules_to_run(config) == {"project_embeddings", "plot_shift"}
    assert {file: stamp(file) for file in Path("results").rglob("*")} == before
    snakemake(config | {"results": "fresh"}, "-n")
    assert not Path("fresh").exists()


def test_a_stage_that_is_on_keeps_no_stale_table(config):
    audit = config["audits"]["audit"]
    del audit["candidates"], audit["shift"]
    snakemake(config, "--until", "record_provenance")
    assert not Path("results/audit/regions/over_prediction.csv").exists()
    assert Path("results/audit/shift/tests.csv").exists()


def run_while(config, change, *flags):
    """Makes the change once the run has been planned, and before any job starts."""
    Path("results").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c2", *flags]
    with locked("results"):
        run = subprocess.Popen(
            [*command, "--configfile", write_config(config)], stderr=subprocess.PIPE, text=True
        )
        assert any(line.startswith("Waiting for another run") for line in run.stderr)
        time.sleep(0.5)
        assert run.poll() is None and not Path("results/_logs").exists()
        change()
    return run.communicate()[1], run.returncode


def test_a_second_run_waits_and_a_table_sorted_meanwhile_changes_nothing(project, finished):
    def sort():
        pd.read_csv("new.csv").sort_values("odd").to_csv("new.csv", index=False)

    assert run_while(project, sort, "--until", "measure_performance")[1] == 0
    assert (
        tables_under("results/audit").items() < tables_under(finished[0] / "results/audit").items()
    )
    assert "embed_shard" in rules_to_run(project)


def test_an_image_replaced_during_a_run_stops_it(project):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c1", "--configfile"]
    run = subprocess.Popen([*command, write_config(project)], stderr=subprocess.PIPE, text=True)
    # That order holds the image's hash, and every order is written before the first job starts.
    while not list(Path("results/_logs").glob("embed_shard/parity@new@*.order")):
        assert run.poll() is None
        time.sleep(0.01)
    shutil.copy("images/0.png", "images/170.png")
    said, code = run.communicate()[1], run.returncode
    assert code and "images/170.png has changed since the run started" in said
    assert not Path("results/_cache/extracted/parity/new/scores.npy").exists()


def test_a_file_that_was_changed_and_put_back_is_noticed(tmp_path):
    (file := tmp_path / "model").write_text("a")
    before, dates = {str(file): stamp(file)}, file.stat()
    time.sleep(0.02)
    file.write_text("b"), file.write_text("a")
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    with pytest.raises(InputChanged):
        check_stamps(before)


def test_files_hashed_side_by_side_keep_their_order_and_only_changed_ones_are_read(tmp_path):
    files = [tmp_path / str(number) for number in range(100)]
    for file in files[1:]:
        file.write_text(file.name)
    expected = [MISSING, *(hashlib.sha256(file.name.encode()).hexdigest() for file in files[1:])]
    memo = {}
    assert Snapshot(memo).digests([*files, files[5]]) == [*expected, expected[5]]
    memo[str(files[1])][1] = "remembered"
    files[2].write_text("99")
    assert Snapshot(memo).digests(files[1:4]) == ["remembered", expected[99], expected[3]]


def test_paths_into_the_results_follow_them(tmp_path):
    (tmp_path / "a/_cache").mkdir(parents=True)
    sources = [f"{tmp_path}/a/_demo/1.png", f"{tmp_path}/a/mine/2.png"]
    Samples("t", [2, 3], sources).save(tmp_path / "a/_cache/s.json")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert load_samples(moved / "_cache/s.json").sources == [f"{moved}/_demo/1.png", sources[1]]


def test_a_full_disk_gets_a_message(project):
    done = gate(project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "cannot be written to (File too large)" in done.stderr
