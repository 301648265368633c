import re
from pathlib import Path

import pytest
import yaml

from builders import ROOT
from config_reference import reference
from faultline import FaultlineError
from faultline.config.reading import read_yaml, respell
from faultline.runner.config.loading import parse_config
from studies.plan import parse_study_config

CONFIG_TEXT = """
models:
  m: {path: m.onnx, classes: [No, Yes, 007, 010, 1.10, on, 2024-01-02]}
datasets:
  2024: {table: "{data}/t.csv", columns: {label: y}, where: {ok: No}}
audits:
  a:
    model: m
    reference: 2024
    regions:
"""


def read_as_yaml(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    return read_yaml(tmp_path / "c.yaml")


def test_yaml_does_not_retype_names(tmp_path):
    by_faultline = read_as_yaml(tmp_path, CONFIG_TEXT)
    by_snakemake = respell(yaml.safe_load(CONFIG_TEXT) | {"seed": 5, "data": "/d"}, by_faultline)
    for raw in (by_faultline, by_snakemake):
        config = parse_config(raw)
        assert config.models["m"].classes == ["No", "Yes", "007", "010", "1.10", "on", "2024-01-02"]
        assert config.datasets["2024"].where["ok"].any_of == ["No"]
        assert config.audits["a"].regions.triplets == 50 and config.audits["a"].shift is None
    assert config.seed == 5 and config.datasets["2024"].table == "/d/t.csv"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "regions:",
            "regions: {triplet: 5}",
            "regions.triplet: unknown key. Did you mean 'triplets'",
        ),
        ("regions:", "regions: {triplets: 0}", "regions.triplets: should be greater"),
        ("regions:", "regions: yes", "regions: should hold keys"),
        ("regions:", "shift: {}", "shift: needs `candidates`"),
        ("regions:", "shift: {distances: energie}", "Did you mean 'energy'"),
        ("regions:", "target: No", "only for a model with `multi_label"),
        ("regions:", "model: m", "line 10: 'model' is set twice"),
        ("model: m", "model: n", "'n' is not defined"),
        ("model: m", "", "add `model`"),
        ("label: y", "", "regions: needs labels"),
        ("path: m.onnx, ", "", "exactly one of"),
        ("007", "No", "models.m.classes: 'No' is listed twice"),
        ("  a:", "  ../a:", "names become file names"),
        ("models:", "version: 2\nmodels:", "version: should be '1'"),
        ("  m:", "\tm:", "line 3"),
    ],
)
def test_one_mistake_gives_one_message(tmp_path, old, new, cause):
    with pytest.raises(FaultlineError, match=cause) as caught:
        parse_config(read_as_yaml(tmp_path, CONFIG_TEXT.replace(old, new, 1)))
    assert "\n" not in str(caught.value)


def test_classes_in_the_wrong_form_are_refused(tmp_path):
    for classes in ("labels.txt", "{fiel: a}", "[a]", "[a, null]"):
        with pytest.raises(FaultlineError, match=r"models\.m.*classes"):
            parse_config(read_as_yaml(tmp_path, re.sub(r"\[No.*\]", classes, CONFIG_TEXT)))


@pytest.mark.parametrize("path", sorted((ROOT / "config").rglob("*.yaml")), ids=lambda p: p.name)
def test_shipped_configs_are_valid(path):
    config = parse_study_config(read_yaml(path))
    assert config.audits or config.experiments.chosen()


def test_a_version_1_config_still_opens():
    """Released formats stay readable. Add a file for a new version; never edit this one."""
    config = parse_config(read_yaml(Path(__file__).parents[1] / "formats/config-1.yaml"))
    assert config.models["own"].preprocess.size == (224, 192)
    assert config.datasets["old"].where["age"].min == 18
    assert config.audits["all_keys"].shift.criterion == "accuracy"


def test_the_reference_matches_the_schema():
    written = (ROOT / "config/README.md").read_text("utf-8")
    assert written.endswith(reference()), "Run: python tests/config_reference.py"


def nested_aliases(first, template):
    """YAML of 13 values, each of which refers ten times to the one before."""
    lines = [f"a0: &a0 {first}\n"]
    for level in range(1, 13):
        value = template.replace("ALIASES", f"*a{level - 1}," * 10)
        lines.append(f"a{level}: &a{level} {value}\n")
    return "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        nested_aliases("[x]", "[ALIASES]"),
        nested_aliases("{x: 1}", "{<<: [ALIASES]}"),
        "a: " + "[" * 2000 + "]" * 2000,
        "a: &a [*a]",
    ],
    ids=["aliases", "merges", "brackets", "a loop"],
)
def test_a_config_that_would_explode_is_refused(tmp_path, text):
    with pytest.raises(FaultlineError, match="c.yaml: with its aliases written out"):
        read_as_yaml(tmp_path, text)
