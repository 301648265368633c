"""The stages, in the report's order. docs/development.md shows how to add one."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultline.auditing.findings import FindingKind
    from faultline.auditing.stage import Stage

NAMES = [
    "performance",
    "requirements",
    "test_sets",
    "comparison",
    "thresholds",
    "runs",
    "cohort",
    "leakage",
    "confounding",
    "training_mix",
    "slices",
    "shortcuts",
    "probes",
    "describe",
    "wrong_labels",
    "shift",
    "outliers",
    "estimate",
    "labelling",
    "monitor",
    "robustness",
    "mechanisms",
    "regions",
    "repair",
]


def all_stages() -> "list[Stage]":
    return [import_module(f"faultline.stages.{name}.stage").STAGE for name in NAMES]


@cache
def all_kinds() -> "dict[str, FindingKind[Any]]":
    """The kinds of finding, by their names."""
    return {kind.name: kind for stage in all_stages() for kind in stage.kinds}
