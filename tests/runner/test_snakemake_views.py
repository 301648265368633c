"""Snakemake's own views of a run show the user's files and settings."""

import re
import tomllib
import zipfile
from pathlib import Path

import yaml

from builders import ROOT, snakemake


def test_the_summary_lists_the_users_files_and_what_is_stale(config):
    config["audits"]["audit"]["regions"]["tolerance"] = 0.02
    lines = snakemake(config, "--detailed-summary").stdout.splitlines()
    rows = {line.split("\t")[0]: line for line in lines}
    assert "old.csv" in rows["results/_cache/datasets/old/sources.json"]
    assert "model.onnx" in rows["results/_cache/models/parity/spec.json"]
    assert rows["results/audit/performance.csv"].endswith("no update")
    assert rows["results/audit/regions/summary.csv"].endswith("update pending")


def test_the_graph_marks_the_jobs_that_would_run(config):
    config["audits"]["audit"]["regions"]["tolerance"] = 0.02
    graph = snakemake(config, "--dag").stdout
    styles = dict(re.findall(r'label = "(\w+).*style="([\w,]+)"', graph))
    assert "dashed" in styles["embed_shard"]
    assert "dashed" not in styles["score_regions_shard"]


def test_the_report_shows_a_results_settings(config):
    snakemake(config, "--report", "run.zip")
    with zipfile.ZipFile("run.zip") as archive:
        page = archive.read("run/report.html").decode()
    assert "level=0.05" in page


def test_until_makes_two_rules_of_which_one_needs_the_other(project):
    snakemake(project, "--until", "compare_scores", "embed")
    assert [file.name for file in Path("results/audit").glob("*.*")] == ["score_shifts.csv"]


def test_the_rules_environment_has_the_jobs_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = set(project["dependencies"])
    required.update(*(extras[name] for name in ("audio", "text", "dicom", "parquet")))
    for_planning = re.compile("snakemake|rich|filelock|waitress|platformdirs|ruamel")
    environment = yaml.safe_load((ROOT / "workflow/envs/faultline.yaml").read_text())
    listed = environment["dependencies"][-1]["pip"]
    assert set(listed) == {line for line in required if not for_planning.match(line)}
