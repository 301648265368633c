"""An audit through a real one-node Slurm, with a job cancelled on the way."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from builders import ROOT, snakemake, tables_under, write_config

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0
    or not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin")
    or not importlib.util.find_spec("snakemake_executor_plugin_slurm"),
    reason="needs root, Slurm and the extra `slurm`",
)


@pytest.fixture
def cluster(monkeypatch):
    script = ROOT / "tests/one-node-slurm"
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket's path
        subprocess.run([script, "start", folder], check=True)
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
        # Snakemake does not quote its interpreter in a job's script, so a space would break it.
        Path(folder, "env").symlink_to(sys.prefix)
        yield Path(folder, "env", Path(sys.executable).relative_to(sys.prefix))
        subprocess.run([script, "stop", folder], check=True)


def jobs(states):
    command = ["squeue", "--noheader", "--states", states, "--format", "%i %k"]
    return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]


@pytest.mark.parametrize("until", [["--until", "summarise_regions"], []])
def test_a_cancelled_job_is_retried_and_the_tables_equal_the_local_run(project, cluster, until):
    if not until:
        stages = {
            name: {} for name in ("slices", "shortcuts", "wrong_labels", "labelling", "repair")
        }
        project["audits"]["audit"] |= stages | {"monitor": {"every": 40}}
    snakemake(project | {"results": "local"}, *until)
    flags = "--cores 2 --slurm-status-command squeue --slurm-no-account"
    flags += " --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 1"
    command = [cluster, "-m", "faultline", "run", write_config(project), *flags.split()]
    command += ["--profile", ROOT / "workflow/profiles/slurm", *until]
    with Path("said").open("w") as said:
        run = subprocess.Popen(command, stdout=said, stderr=said)
    try:
        started = Path("results/_logs/score_regions_shard/audit@0.log")
        while not started.exists():
            assert run.poll() is None, Path("said").read_text()
            time.sleep(0.02)
        (victim,) = [job for job, comment in jobs("RUNNING") if "score_regions_shard" in comment]
        subprocess.run(["scancel", victim], check=True)
        assert run.wait(900) == 0, Path("said").read_text()
    finally:
        run.kill()
    assert [job for job, _ in jobs("CANCELLED")] == [victim]
    finished = [comment for _, comment in jobs("COMPLETED")]
    assert any("score_regions_shard" in comment for comment in finished)
    assert len(finished) < len(list(Path("results/_logs").glob("*/*.log"))), "nothing was grouped"
    local = tables_under("local/audit")
    assert len(local) > (2 if until else 15) and tables_under("results/audit") == local
    assert until or "Report:" in Path("said").read_text()
