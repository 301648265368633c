"""One thing that is wrong, as data that the report, the terminal and the gate all show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Literal, ParamSpec
from urllib.parse import urlencode

from pydantic import TypeAdapter

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
Question = Literal["good", "where", "why", "new", "fix"]  # a stage for `fix` reads the findings
Measures = ParamSpec("Measures")


@dataclass(frozen=True, kw_only=True)
class FindingKind(Generic[Measures]):
    """All that is fixed about a kind of finding. Its stage declares it."""

    name: str
    question: Question  # the part of the report that lists it
    priority: int  # within a severity the lowest comes first: what spoils the other results
    by_cost: bool = False  # such kinds stand together, and among them the costliest finding leads
    grade: Callable[Measures, Severity]
    explains: tuple[str, ...] = ()  # the kinds that it can cause, which the report puts under it

    @property
    def page(self) -> str:
        """Where the docs explain it."""
        return f"docs/findings.md#{self.name}"


@dataclass(frozen=True)
class Effect:
    """The size of a problem, with its 95% interval."""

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
    """Link to a view of the explorer, with those of its settings that are not blank.

    The view `stages`, with `to` set to a stage's name, is that stage's section of the report.
    """
    parameters = {key: value for key, value in settings.items() if value != ""}
    return Evidence(label, file, "report.html#" + urlencode({"view": view} | parameters))


@dataclass(frozen=True)
class Chart:
    """A few labelled bars. The first is the finding's subject, and the others give it a scale."""

    measure: str
    bars: list[tuple[str, float]]
    shares: bool = True  # whether the values are written as percentages


@dataclass(frozen=True, kw_only=True)
class Finding:
    """docs/outputs.md explains each field."""

    kind: str
    severity: Severity
    title: str
    subject: str = ""
    summary: str
    effect: Effect
    evidence: list[Evidence]
    next_step: str
    dataset: str = ""
    chart: Chart | None = None
    cause: str = ""
    cost: float | None = None


@dataclass(frozen=True)
class NotChecked:
    """What an audit left out, so that a short list of findings is not overrated."""

    text: str


FORMAT = TypeAdapter(list[Finding])


def count_failing(findings: Iterable[Finding], fail_on: Severity) -> int:
    """The gate of `--fail-on`. It reads the findings, and nothing else."""
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return sum(finding.severity in failing for finding in findings)
