"""What runs again after a template is edited or a library is upgraded."""

import re
from importlib.metadata import distribution

import pytest

from builders import ROOT, copy_workflow, snakemake
from faultline.deferred import Function
from faultline.runner import code_digest

PACKAGE = ROOT / "workflow/faultline"


def would_run(config, **options):
    return set(re.findall(r"^rule (\w+):", snakemake(config, "-n", **options).stdout, re.MULTILINE))


def upgraded(library, folder):
    """Options for a run that finds a later version of it on record."""
    (record := folder / f"{library}-99.0.dist-info").mkdir(parents=True)
    text = distribution(library).read_text("METADATA")
    (record / "METADATA").write_text(re.sub(r"(?m)^Version: .*", "Version: 99.0", text), "utf-8")
    return {"env": {"PYTHONPATH": f"{folder}:{PACKAGE.parent}"}}


def test_an_edited_template_reruns_only_the_report(config, tmp_path):
    options = copy_workflow(tmp_path / "library")
    template = tmp_path / "library/workflow/faultline/report/templates/steps.html"
    template.write_text(template.read_text("utf-8") + "<p>Ask the team.</p>\n", "utf-8")
    assert would_run(config, **options) == {"write_report", "all"}


def test_an_upgraded_library_reruns_the_jobs_that_use_it(config, tmp_path):
    assert {"embed_shard", "score_regions_shard", "record_provenance"} <= would_run(
        config, **upgraded("onnxruntime", tmp_path / "a")
    )
    # Only matplotlib imports this one.
    rules = would_run(config, **upgraded("kiwisolver", tmp_path / "b"))
    assert {"plot_performance", "write_report"} <= rules and "embed_shard" not in rules


@pytest.mark.parametrize(
    ("job", "patterns"),
    [
        (
            Function("faultline.report.jobs", "write_report"),
            ["report/**/*.html", "report/**/*.css", "report/**/*.js", "stages/**/*.js"],
        ),
        (Function("faultline.data.public.jobs", "download_set"), ["data/public/*.csv"]),
    ],
)
def test_every_data_file_counts_as_code_of_the_job_that_reads_it(job, patterns):
    files = {file for pattern in patterns for file in PACKAGE.glob(pattern)}
    assert files and files <= code_digest.reached_code(job).files


def test_a_users_own_script_depends_on_its_libraries(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text("import os\ndef blur(image):\n    from sklearn import utils\n")
    versions = code_digest.script_libraries(script)
    assert versions["scikit-learn"] == distribution("scikit-learn").version
    assert "joblib" in versions and "onnxruntime" not in versions
