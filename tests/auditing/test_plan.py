"""What the plan keeps of a table while a run lasts."""

import weakref

import pytest

from faultline.auditing.plan import Plan
from faultline.runner.config.loading import parse_config


@pytest.mark.parametrize(("other_table", "is_kept"), [("a.csv", True), ("b.csv", False)])
def test_a_tables_cells_are_kept_only_for_another_dataset(
    tmp_path, monkeypatch, other_table, is_kept
):
    monkeypatch.chdir(tmp_path)
    config = {
        "models": {"m": {"path": "m.onnx", "classes": ["no", "yes"]}},
        "datasets": {"old": {"table": "a.csv"}, "new": {"table": other_table}},
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"]}},
    }
    plan = Plan(parse_config(config))
    reader = weakref.ref(plan.reader("old"))
    assert (reader() is not None) == is_kept
    assert (plan.reader("new") is reader()) == is_kept
