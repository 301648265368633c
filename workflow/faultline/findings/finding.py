"""One thing that is wrong, and the results that it is drawn from."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.results import read_result

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
# Within a severity, what spoils the other results comes first.
KINDS = (
    "preprocessing",
    "leakage",
    "shortcut",
    "shift",
    "weak_subgroup",
    "preferred_class",
    "fragile",
)
LEVEL = 0.05


@dataclass(frozen=True)
class Effect:
    measure: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    label: str
    file: str  # relative to the report
    link: str


def evidence(label: str, file: str, view: str, **settings: object) -> Evidence:
    return Evidence(label, file, "report.html#" + urlencode({"view": view, **settings}))


def as_query(mechanism: str) -> str:
    """As the explorer's query view takes it."""
    return " AND ".join('"' + part.replace('"', '""') + '"' for part in mechanism.split(" & "))


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    summary: str
    effect: Effect
    evidence: list[Evidence]
    next_step: str
    dataset: str = ""


FORMAT = TypeAdapter(list[Finding])


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(
        findings, key=lambda f: (SEVERITIES.index(f.severity), KINDS.index(f.kind), -f.effect.low)
    )


def graded(high: object, medium: object) -> Severity:
    return "high" if high else "medium" if medium else "low"


def discoveries(p_values: Array | pd.Series) -> Array:
    """Benjamini and Hochberg's, at LEVEL."""
    ordered = np.sort(p := np.asarray(p_values, dtype=float))
    passing = ordered[ordered <= LEVEL * np.arange(1, len(p) + 1) / max(len(p), 1) + 1e-12]
    return p <= passing.max(initial=-1)


def in_decimals(value: float, low: float, high: float) -> str:
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def in_points(value: float, low: float, high: float) -> str:
    return f"{100 * value:.1f} points ({100 * low:.1f} to {100 * high:.1f})"


@dataclass(frozen=True)
class Results:
    """An audit's tables. A stage that is off may have left old ones, so ask `stages` first."""

    folder: Path
    reference: str
    stages: frozenset[str] = field(default_factory=frozenset)

    @cache  # noqa: B019 - one lives per job
    def table(self, name: str) -> pd.DataFrame:
        return read_result(self.folder / f"{name}.csv")
