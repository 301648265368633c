"""What the last release left on disk still opens. Each stored format has its own test as well."""

import subprocess
from pathlib import Path

import pandas as pd
import pytest

import faultline
from builders import ROOT, snakemake

RELEASE = "da09580"


def test_released_results_open_and_are_brought_up_to_date(project, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    release = tmp_path / "release"
    release.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=release, check=True)
    snakemake(project, root=release, env={"PYTHONPATH": str(release / "workflow")})
    before = {file: pd.read_csv(file) for file in Path("results/audit").rglob("*.csv")}
    assert len(before) > 15
    assert faultline.load("results/audit").table("performance")["n"][0] == 120

    snakemake(project)
    assert faultline.load("results/audit").anonymous_report.is_file()
    for file, table in before.items():
        if file.name != "estimates.csv":  # whose test of the mix of classes is stricter now
            after = pd.read_csv(str(file).replace("thresholds", "operating_points"))[table.columns]
            pd.testing.assert_frame_equal(after, table, obj=str(file))
