"""What the plan keeps of a table while a run lasts."""

import weakref
from unittest.mock import Mock

import pytest

from faultline.auditing.plan import Plan
from faultline.data import cell_cache
from faultline.runner.config.loading import parse_config
from faultline.runner.table_checks import refuse_unnamed_ids


@pytest.mark.parametrize(("other_table", "is_kept"), [("a.csv", True), ("b.csv", False)])
def test_cells_of_features_are_kept_only_for_another_dataset(
    tmp_path, monkeypatch, other_table, is_kept
):
    monkeypatch.chdir(tmp_path)
    config = {
        "models": {"m": {"path": "m.onnx", "classes": ["no", "yes"], "features": ["x"]}},
        "datasets": {"old": {"table": "a.csv"}, "new": {"table": other_table}},
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"]}},
    }
    plan = Plan(parse_config(config))
    reader = weakref.ref(plan.reader("old"))
    assert (reader() is not None) == is_kept
    assert (plan.reader("new") is reader()) == is_kept


def test_a_table_of_files_is_parsed_once_for_its_samples_and_their_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("path\na.png\nb.png\n")
    for name in "ab":
        (tmp_path / f"{name}.png").write_text(name)
    config = {
        "models": {"m": {"path": "m.onnx", "classes": ["no", "yes"]}},
        "datasets": {"old": {"table": "a.csv"}},
        "audits": {"a": {"model": "m", "reference": "old"}},
    }
    read_table = Mock(wraps=cell_cache.read_table)
    monkeypatch.setattr(cell_cache, "read_table", read_table)
    plan = Plan(parse_config(config))
    plan.samples("old")
    refuse_unnamed_ids(plan, "old")
    assert read_table.call_count == 1
