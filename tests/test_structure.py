"""The project's own rules: its layers, its public names, and its examples."""

import ast
import doctest
import importlib
import inspect
import re

import pytest

import faultline
from builders import ROOT
from faultline import mechanisms, regions, robustness, shift
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.jobs.study import compare_mechanisms
from faultline.stages.regions.config import Grid
from faultline.stages.shift.config import Shift

PACKAGE = ROOT / "workflow/faultline"
ANALYSES = {"regions", "shift", "robustness", "mechanisms"}
PUBLIC = [faultline, mechanisms, regions, robustness, shift]


def imports(folder):
    nodes = (n for f in folder.rglob("*.py") for n in ast.walk(ast.parse(f.read_bytes())))
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "the digest of code follows absolute imports only"
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_layers():
    assert not [name for name in imports(PACKAGE) if name.startswith("snakemake")]
    for name in (*ANALYSES, "data", "models"):
        used = {
            module.split(".")[1]
            for module in imports(PACKAGE / name)
            if module.startswith("faultline.")
        }
        assert not used & (ANALYSES - {name} | {"jobs", "report", "planning", "cli"}), name


def test_no_analysis_can_read_what_was_planted():
    for name in (*ANALYSES, "data", "models", "annotation", "report"):
        assert not [m for m in imports(PACKAGE / name) if m.startswith("faultline.simulation")]
    assert "simulated" not in Inquiry.model_fields
    assert inspect.get_annotations(compare_mechanisms)["inquiry"] is Inquiry


def test_every_rule_has_a_log_threads_and_memory():
    text = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    rules = re.split(r"^rule ", text, flags=re.MULTILINE)[1:]
    assert len(rules) > 20
    assert not [
        rule for rule in rules if not all(k in rule for k in ("log:", "threads:", "mem_mb="))
    ]


@pytest.mark.parametrize("package", PUBLIC, ids=lambda package: package.__name__)
def test_public_names_are_documented_and_their_examples_run(package):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    for name in package.__all__:
        assert f"`{name}" in page
        assert not doctest.testmod(
            importlib.import_module(getattr(package, name).__module__)
        ).failed


def test_the_library_and_the_config_have_the_same_defaults():
    for function, section in (
        (shift.subsample_test, Shift),
        (shift.perturbation_test, Shift),
        (regions.composition, Grid),
    ):
        parameters = inspect.signature(function).parameters
        shared = parameters.keys() & section.model_fields.keys()
        assert len(shared) > 3
        assert {k: parameters[k].default for k in shared} == section().model_dump(include=shared)
