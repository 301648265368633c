"""A benchmark runs as any other study does."""

import pandas as pd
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
