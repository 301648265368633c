"""One thing that is wrong, as data that the report, the terminal and the gate all show."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from pydantic import TypeAdapter

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


@dataclass(frozen=True)
class Effect:
    measure: str
    value: float
    low: float
    high: float

    def in_decimals(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"

    def in_points(self) -> str:
        return f"{100 * self.value:.1f} points ({100 * self.low:.1f} to {100 * self.high:.1f})"


@dataclass(frozen=True)
class Evidence:
    label: str
    file: str  # relative to the report
    link: str


def evidence(label: str, file: str, view: str, **settings: object) -> Evidence:
    given = {key: value for key, value in settings.items() if value != ""}
    return Evidence(label, file, "report.html#" + urlencode({"view": view} | given))


@dataclass(frozen=True)
class Chart:
    """A few labelled bars. The first is the finding's subject, and the others give it a scale."""

    measure: str
    bars: list[tuple[str, float]]
    shares: bool = True


@dataclass(frozen=True, kw_only=True)
class Finding:
    """docs/outputs.md explains each field."""

    kind: str
    severity: Severity
    title: str = ""
    subject: str = ""
    summary: str
    effect: Effect
    evidence: list[Evidence]
    next_step: str
    dataset: str = ""
    chart: Chart | None = None
    cause: str = ""


@dataclass(frozen=True)
class NotChecked:
    """What an audit left out, so that a short list of findings is not overrated."""

    text: str


FORMAT = TypeAdapter(list[Finding])
