"""A benchmark runs as any other study does."""

import shutil

import pandas as pd
import pytest
import yaml

from builders import call


def write_config(folder, experiments):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump({"experiments": experiments}))
    return path


def test_a_benchmark_writes_its_table_and_is_measured_anew(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = write_config(tmp_path, {"scale": {"workloads": ["triplets"], "sizes": [0.01]}})
    table = tmp_path / "results/scale/scale.csv"
    dates = set()
    for _ in range(2):
        assert "triplets, 10,000 samples" in call("faultline", "run", config).stdout
        dates.add(table.stat().st_mtime_ns)
    assert len(dates) == 2
    assert pd.read_csv(table)["samples"].tolist() == [10_000]


@pytest.mark.skipif(not shutil.which("chromium"), reason="install Chromium")
def test_the_report_of_made_up_results_opens_every_view(tmp_path, monkeypatch):
    """That benchmark calls the report's internal functions, so a change to those can break it."""
    monkeypatch.chdir(tmp_path)
    call("faultline", "run", write_config(tmp_path, {"report_speed": {}}))
    steps = pd.read_csv(tmp_path / "results/report_speed/report_speed.csv")["step"]
    assert {"loading the report", "overview", "matrix", "images", "concepts"} <= set(steps)
