"""The project's own rules: its layers, its public names, and its examples."""

import ast
import doctest
import importlib
import inspect
import re

import pytest

import faultline
from builders import ROOT, copy_workflow, snakemake
from faultline import mechanisms, regions, robustness, shift
from faultline.deferred import Function
from faultline.runner.code_digest import reached_code
from faultline.stages import NAMES, all_stages
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.jobs import compare_mechanisms
from faultline.stages.regions.stage import Grid
from faultline.stages.shift.config import Shift

PACKAGE = ROOT / "workflow/faultline"
# Each may import those before it. The config names the kinds of data, so the two are one layer.
LAYERS = ["stats", "config data", "models", "auditing", "annotation", "stages", "demo", "report"]
LAYERS += ["runner", "cli"]
RULES = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
PUBLIC = [faultline, mechanisms, regions, robustness, shift]


def imports(folder):
    nodes = (n for f in folder.rglob("*.py") for n in ast.walk(ast.parse(f.read_bytes())))
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "the digest of code follows absolute imports only"
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_each_layer_imports_only_those_below_it():
    for height, layer in enumerate(LAYERS):
        modules = [module for name in layer.split() for module in imports(PACKAGE / name)]
        used = {module.split(".")[1] for module in modules if module.startswith("faultline.")}
        assert not used & set(" ".join(LAYERS[height + 1 :]).split()), layer


def test_the_product_knows_no_study_and_one_module_knows_snakemake():
    assert not [name for name in imports(PACKAGE) if name.startswith("studies")]
    importing = re.compile(r"^ *(from|import) snakemake", re.MULTILINE)
    files = [file for file in PACKAGE.rglob("*.py") if importing.search(file.read_text("utf-8"))]
    assert files == [PACKAGE / "runner/engine.py"]


def test_each_kind_of_finding_is_declared_once_and_has_its_page():
    kinds = [kind for stage in all_stages() for kind in stage.kinds]
    names = [kind.name for kind in kinds]
    page = (ROOT / "docs/reference/findings.md").read_text("utf-8")
    assert sorted(names) == sorted(re.findall(r"^### `(\w+)`", page, re.MULTILINE))
    assert len({kind.priority for kind in kinds}) == len(kinds)
    assert {name for kind in kinds for name in kind.explains} <= set(names)


def rules_jobs():
    blocks = re.findall(r"^with deferred_imports\(\):\n(?:    .*\n)+", RULES, re.MULTILINE)
    nodes = [node for block in blocks for node in ast.parse(block).body[0].body]
    return [Function(node.module, alias.name) for node in nodes for alias in node.names]


def test_every_job_that_a_rule_imports_exists_and_has_a_name_of_its_own():
    """All rule files share one namespace."""
    jobs = set(rules_jobs())
    assert len(jobs) > 60
    assert len({job.name for job in jobs}) == len(jobs)
    assert all(callable(job.load()) for job in jobs)


@pytest.mark.parametrize("name", NAMES)
def test_stages_never_import_each_other(name):
    used = [m for m in imports(PACKAGE / "stages" / name) if m.startswith("faultline.stages")]
    assert {module.split(".")[2] for module in used} <= {name}


def test_no_job_but_the_reports_depends_on_another_stage():
    """So editing one stage reruns no other stage's model calls."""
    for job in rules_jobs():
        _, layer, *inner = job.module.split(".")
        if layer not in ("report", "demo"):
            paths = [file.relative_to(PACKAGE).parts for file in reached_code(job).files]
            assert {parts[1] for parts in paths if parts[0] == "stages"} <= set(inner[:1]), job


def test_the_docs_toy_stage_reaches_the_config_the_findings_and_the_report(project, tmp_path):
    options = copy_workflow(tmp_path / "copy")
    page = (ROOT / "docs/development.md").read_text("utf-8")
    files = re.findall(r"in\s`(workflow/[\w/.]+)`(?:(?!```).)*```python\n(.*?)```", page, re.DOTALL)
    (folder := tmp_path / "copy/workflow/faultline/stages/dominance").mkdir()
    for name, text in [*files, (folder / "__init__.py", "")]:
        (tmp_path / "copy" / name).write_text(text, "utf-8")
    listed = folder.parent / "__init__.py"
    listed.write_text(listed.read_text().replace("NAMES = [", 'NAMES = ["dominance",'))
    project["audits"]["audit"] = {
        "model": "parity",
        "reference": "old",
        "dominance": {"min_share": 0.3},
    }
    snakemake(project, **options)
    audit = faultline.load("results/audit")
    assert [one.kind for one in audit.findings] == ["dominant_class"]
    assert "Which class is predicted most?" in audit.report.read_text("utf-8")


def test_the_analysis_cannot_read_what_was_planted():
    assert "simulated" not in StudySettings.model_fields
    assert inspect.get_annotations(compare_mechanisms)["settings"] is StudySettings


def test_every_rule_has_a_log_and_memory_and_those_that_call_the_model_a_benchmark():
    rules = re.split(r"^rule ", RULES, flags=re.MULTILINE)[1:]
    assert len(rules) > 20
    assert not [rule for rule in rules if "log:" not in rule or "mem_mb=" not in rule]
    calling = [rule for rule in rules if "gpu=" in rule and not rule.startswith("describe")]
    assert len(calling) > 8 and all("benchmark:" in rule for rule in calling)


@pytest.mark.parametrize("package", PUBLIC, ids=lambda package: package.__name__)
def test_public_names_are_documented_and_their_examples_run(package):
    page = (ROOT / "docs/reference/python.md").read_text("utf-8")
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
