"""What the first release offered still works. tests/formats/release-1.json lists it."""

import inspect
import json
import pkgutil
import re
import subprocess
from functools import reduce
from pathlib import Path

import pandas as pd
import pytest

import faultline
from builders import RELEASE, ROOT, rules_to_run, snakemake
from faultline.cli.main import main
from faultline.runner.config.loading import section_in
from faultline.stages.config import Config


@pytest.mark.parametrize(("name", "released"), RELEASE["python"].items())
def test_names_take_their_arguments(name, released):
    now, released = inspect.signature(pkgutil.resolve_name(name)), released.split()
    positional = [one.rstrip("=") for one in released if not one.startswith("*")]
    assert list(now.parameters)[: len(positional)] == positional
    now.bind(*positional, **{one.strip("*="): 0 for one in released if one.startswith("*")})
    now.bind(**{one.strip("*"): 0 for one in released if not one.endswith("=")})


def test_config_keys():
    for place, keys in RELEASE["config"].items():
        steps = filter(None, place.split("."))
        section = reduce(
            lambda own, key: section_in(own.model_fields[key].annotation), steps, Config
        )
        assert set(keys.split()) <= set(section.model_fields), place


def test_flags(capsys):
    for command, flags in RELEASE["flags"].items():
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert set(flags.split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_rule_names(config):
    text = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    assert set(" ".join(RELEASE["rules"].values()).split()) <= set(
        re.findall(r"^rule (\w+):", text, re.MULTILINE)
    )
    forced = rules_to_run(config, "--forcerun", "diagnose", "--until", "diagnose")
    assert forced == {"measure_gaps", "estimate_accuracy", "trace_shift", "find_leaks"}


def test_released_results_open_and_are_brought_up_to_date(project, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE["commit"]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    (old := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=old, check=True)
    snakemake(project, root=old, env={"PYTHONPATH": str(old / "workflow")})
    before = {file: pd.read_csv(file) for file in Path("results/audit").rglob("*.csv")}
    assert faultline.load("results/audit").table("performance")["n"][0] == 120
    snakemake(project)
    assert (
        json.loads(Path("results/audit/manifest.json").read_bytes())["files"] and len(before) > 15
    )
    for file, table in before.items():
        now = pd.read_csv(file)
        if file.stem == "estimates":  # a better method has taken the released one's place
            now["estimate"] = now["thresholded_confidence"]
        now = now[table.columns]
        # Intervals and tests have been corrected since, and the shift tests draw in another order.
        redrawn = file.parent.name == "shift" and file.stem != "map"
        tested = "(low|high|p_value|over_predicted)$"
        kept = [name for name in table if not (redrawn or re.search(tested, name))]
        pd.testing.assert_frame_equal(now[kept], table[kept], obj=str(file))
