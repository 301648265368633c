"""Small models, tables and runs for the tests."""

import csv
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import yaml
from onnx import helper, numpy_helper
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from faultline.auditing.results import Provenance, Results
from faultline.config.scope import Scope
from faultline.stages.config import Config

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SHARED_WARM = {}  # the variable that names the warm process which conftest.py keeps
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not there")


def save_model(path, nodes, inputs, outputs, weights=None, **options):
    """Nodes are (operator, inputs, outputs, attributes); ports are name: (dtype, shape)."""

    def port(name, form):
        if isinstance(form, onnx.TypeProto):
            return helper.make_value_info(name, form)
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.dtype(form[0])), form[1]
        )

    graph = helper.make_graph(
        [helper.make_node(op, i.split(), o.split(), **dict(*rest)) for op, i, o, *rest in nodes],
        "test",
        [port(*item) for item in inputs.items()],
        [port(*item) for item in outputs.items()],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **options)
    return Path(path)


def write_table(path, rows, **options):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return Path(path)


@cache
def small_digits():
    """Images that a parity model was not fitted on, their digits, and its weights and bias."""
    data = load_digits()
    images = (data.images * 255 / 16).round().astype(np.uint8)
    fitted = LogisticRegression(max_iter=500).fit(
        images[300:].reshape(-1, 64) / 255, data.target[300:] % 2
    )
    weights, bias = fitted.coef_.T.astype("f"), fitted.intercept_.astype("f")
    return images[:300], data.target[:300], weights, bias


def save_parity_model(path, sign=1, **options):
    _, _, weights, bias = small_digits()
    nodes = [("Flatten", "pixels", "flat"), ("Gemm", "flat w b", "logit")]
    ports = {"pixels": ("f", ["n", 1, 8, 8])}, {"logit": ("f", ["n", 1])}
    return save_model(path, nodes, *ports, {"w": sign * weights, "b": sign * bias}, **options)


def write_digits(folder):
    images, digits, _, _ = small_digits()
    (folder / "images").mkdir()
    rows = [["path", "odd", "site", "patient"]]
    for index, (image, digit) in enumerate(zip(images[:180], digits, strict=False)):
        Image.fromarray(image).save(folder / f"images/{index}.png")
        site = "north" if index % 4 < 2 else "south"
        rows.append([f"images/{index}.png", "Yes" if digit % 2 else "No", site, f"p{index // 2}"])
    write_table(folder / "old.csv", rows[:121])
    write_table(folder / "new.csv", rows[:1] + rows[121:])
    save_parity_model(folder / "model.onnx")
    columns = {"label": "odd", "id": "patient", "subgroups": ["site"]}
    return {
        "models": {"parity": {"path": "model.onnx", "classes": ["No", "Yes"]}},
        "datasets": {
            "old": {"table": "old.csv", "columns": dict(columns)},
            "new": {"table": "new.csv", "columns": dict(columns)},
        },
        "audits": {
            "audit": {
                "model": "parity",
                "reference": "old",
                "candidates": ["new"],
                "regions": {"sampling": "full", "triplets": 5},
                "shift": {"tests": ["subsample"]},
            }
        },
    }


def write_config(config, path="faultline.yaml"):
    Path(path).write_text(yaml.safe_dump(config, allow_unicode=True, sort_keys=False), "utf-8")
    return str(path)


def call(module, *arguments, check=True, env=None, **options):
    """Given an `env`, even an empty one, a run starts a warm process of its own."""
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (SHARED_WARM if env is None else env),
        **options,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def snakemake(config, *flags, root=ROOT, **options):
    arguments = ["-s", root / "Snakefile", "--configfile", write_config(config), "--cores", "2"]
    return call("snakemake", *arguments, *flags, **options)


def rules_to_run(config, *flags, **options):
    """What a dry run would do, bar the report, its findings and its provenance."""
    listed = re.findall(
        r"^rule (\w+):", snakemake(config, "-n", *flags, **options).stdout, re.MULTILINE
    )
    always = "all write_report record_provenance collect_findings summarise_first_results"
    return set(listed) - set(always.split())


def copy_workflow(folder):
    """Options for `snakemake` that run a copy of the workflow, which the test may edit."""
    shutil.copytree(ROOT / "workflow", folder / "workflow")
    shutil.copy(ROOT / "Snakefile", folder)
    return {"root": folder, "env": {"PYTHONPATH": str(folder / "workflow")}}


def results_from(tables, audit=None, **provenance):
    """Results of the audit `a`, whose reference is `old` unless it says otherwise."""
    config = Config.model_validate({"audits": {"a": {"reference": "old"} | (audit or {})}})
    return Results(Scope(config, "a"), Provenance(**provenance), tables)


def results_of(audit=None, **tables):
    """An audit's results in memory. `__` in a table's name stands for a slash."""
    frames = {name.replace("__", "/"): pd.DataFrame(rows) for name, rows in tables.items()}
    return results_from(frames, audit)


def tables_under(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in Path(folder).rglob("*.csv")}
