"""Jobs forked from the warm process, and those started without it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builders import ROOT
from faultline.runner.messages import WARM
from faultline.runner.warm import kept_warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its jobs")


@pytest.fixture
def warm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(WARM, raising=False)
    with kept_warm() as process:
        folder = Path(os.environ[WARM]).parent
        yield process
    assert process.returncode is not None and not folder.exists()


JOB = "def copy(source, table):\n    table.write_text(open(source).read())\n"


def start(
    source, starter=("-I", "-S", ROOT / "workflow/faultline/runner/submit.py"), **environment
):
    """Starts a job from a module of the user's own."""
    Path("jobs").mkdir(exist_ok=True)
    Path("jobs/copying.py").write_text(JOB)
    heading = ["copying", "copy", str(Path("jobs").absolute())]
    order = {"arguments": {"source": source}, "outputs": {"table": "out.csv"}, "stamps": {}}
    order |= {"recipe": "", "receipt_file": "receipt.json", "upstream_receipts": []}
    Path("job.log.order").write_text(f"{json.dumps(heading)}\n{json.dumps(order)}")
    command = [sys.executable, "-P", *starter, "job.log", "1"]
    return subprocess.Popen(command, env=os.environ | environment)


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def until(condition):
    deadline = time.time() + 60
    while not (found := condition()):
        assert time.time() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize("environment", [{}, {WARM: ""}, {WARM: "gone"}], ids=str)
def test_results_and_errors_are_the_same_without_it(warm, environment):
    assert start("in.csv", **environment).wait() == 1 and not Path("out.csv").exists()
    assert "Faultline error: FileNotFoundError" in Path("job.log").read_text()
    Path("in.csv").write_text("a\n1\n")
    assert start("in.csv", **environment).wait() == 0 and Path("out.csv").read_text() == "a\n1\n"


def test_the_starter_for_conda_runs_a_job_with_the_code_beside_it(warm):
    Path("faultline").mkdir()
    Path("faultline/__init__.py").write_text("raise SystemExit('another copy was loaded')")
    Path("in.csv").write_text("a\n1\n")
    starter = [ROOT / "workflow/faultline/runner/in_conda.py"]
    assert start("in.csv", starter, PYTHONPATH=".").wait() == 0
    assert Path("out.csv").read_text() == "a\n1\n"


def test_a_job_and_its_command_end_together(warm):
    os.mkfifo("in.csv")  # reading it waits for ever
    job = start("in.csv")
    os.kill(int(until(lambda: children(warm))[0]), signal.SIGKILL)
    assert job.wait(30) == 1 and "the job was killed" in Path("job.log").read_text()
    until(lambda: not children(warm))
    job = start("in.csv")
    until(lambda: children(warm))
    job.kill()
    until(lambda: not children(warm))
