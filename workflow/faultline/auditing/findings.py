"""One thing that is wrong, as data that the report, the terminal and the gate all show."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Generic, Literal, ParamSpec
from urllib.parse import parse_qsl, urlencode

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
    within: Literal["audit", "dataset", "subject"] = "dataset"  # what those must share with it

    @property
    def page(self) -> str:
        """Where the docs explain it."""
        return f"docs/reference/findings.md#{self.name}"


@dataclass(frozen=True)
class Effect:
    """The size of a problem, with its 95% interval."""

    measure: str
    value: float
    low: float
    high: float

    def named(self, measure: str) -> "Effect":
        return replace(self, measure=measure)

    def subtracted_from(self, total: float, measure: str) -> "Effect":
        return Effect(measure, total - self.value, total - self.high, total - self.low)

    def in_decimals(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"

    def in_points(self) -> str:
        return f"{100 * self.value:.1f} points ({100 * self.low:.1f} to {100 * self.high:.1f})"


@dataclass(frozen=True)
class Evidence:
    label: str
    file: str  # relative to the report
    link: str

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.link.partition("#")[2]))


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


@dataclass(frozen=True)
class Acceptance:
    """What the team's file says of a finding. Only the state `accepted` passes the gate."""

    state: Literal["accepted", "ended", "worsened"]
    reason: str
    until: date | None = None

    @property
    def sentence(self) -> str:
        opening = {
            "accepted": f"Accepted until {self.until}" if self.until else "Accepted",
            "ended": f"It was accepted only until {self.until}",
            "worsened": "It is clearly worse than when it was accepted",
        }
        return f"{opening[self.state]}, for this reason: {self.reason}"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """docs/reference/outputs.md explains each field. A stage leaves out `id`, `stage` and
    `acceptance`."""

    id: str = ""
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
    origin: str = ""  # the subgroup that most of a shift comes from
    cost: float | None = None
    stage: str = ""
    about: str = ""  # what its id goes by, where the subject says too little or does not last
    # Each problem that it stands for, under a name that lasts. A larger one is worse.
    covers: list[Effect] = field(default_factory=list)
    acceptance: Acceptance | None = None

    @property
    def is_accepted(self) -> bool:
        return self.acceptance is not None and self.acceptance.state == "accepted"

    @property
    def grade(self) -> str:
        """Its severity, and what has become of any acceptance."""
        if self.acceptance is None:
            return self.severity
        remarks = {"ended": "no longer accepted", "worsened": "worse than accepted"}
        return f"{self.severity}, {remarks.get(self.acceptance.state, 'accepted')}"

    @property
    def headline(self) -> str:
        """The title, with the numbers of its chart."""
        chart = self.chart
        if not chart or not chart.shares:
            return self.title
        values = " against ".join(f"{value:.1%}" for _, value in chart.bars)
        if chart.measure in self.title:
            return f"{self.title} ({values})"
        return f"{self.title} ({chart.measure}: {values})"

    def fails(self, fail_on: Severity) -> bool:
        return is_at_least(self.severity, fail_on) and not self.is_accepted


def is_at_least(severity: Severity, bar: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(bar)


@dataclass(frozen=True)
class NotChecked:
    """What an audit left out, so that a short list of findings is not overrated."""

    text: str


FORMAT = TypeAdapter(list[Finding])
