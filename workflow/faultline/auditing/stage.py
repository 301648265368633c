"""What a stage declares about itself. The config, the rules and the report loop over these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from faultline.auditing.findings import Finding, FindingKind, NotChecked, Question
from faultline.config.scope import Scope
from faultline.config.section import Section

if TYPE_CHECKING:
    from faultline.auditing import blocks
    from faultline.auditing.cases import Case
    from faultline.auditing.explorer import Explorer
    from faultline.auditing.links import Link, Selected
    from faultline.auditing.plan import Plan
    from faultline.auditing.results import Results
    from faultline.models.predictions import PredictionFiles
    from faultline.models.spec import ModelSpec


@dataclass(frozen=True)
class Output:
    name: str  # its path within the audit, with no suffix for a table or a figure
    _: KW_ONLY
    when: Callable[[Scope], object] = lambda _: True
    shareable: bool = False  # it shows no sample, so an anonymous report may hold it


@dataclass(frozen=True)
class Table(Output):
    """`columns` are separated by spaces. `name:text` marks one that holds users' text, `*` stands
    for a column for each subgroup attribute, and `start*` for any columns that start so."""

    columns: str


class Figure(Output):
    """Saved as PNG and PDF."""


class Sheet(Output):
    """A folder with a CSV file for each scored candidate, for people to fill in."""


class CacheFile(Output):
    """A file in the audit's cache, which the findings or the report read."""


def with_interval(*names: str) -> str:
    return " ".join(f"{name} {name}_low {name}_high" for name in names)


@dataclass(frozen=True)
class Preview:
    """What `faultline check` says of a stage. Working it out raises on bad input."""

    lines: Sequence[str] = ()
    work: str = ""  # such as "3,000 virtual images"
    model_calls: int = 0


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    topic: str  # what it checks, as "Not checked" puts it
    question: Question = "where"  # the part of the report that it answers
    settings: type[Section] | None = None  # its key in an audit, which its docstring describes
    always: bool = False  # part of it runs without that key
    first: bool = False  # it is cheap, so its findings reach the terminal before the others'
    takes_weights: bool = False  # or else it is turned off where a dataset has `columns.weight`
    needs: Callable[[Scope], str] = lambda _: ""  # what the audit lacks for it, if anything
    problems: Callable[[Scope], Iterable[str]] = lambda _: ()  # with its key, as `key: message`
    also_add: Callable[[Scope], str] = lambda _: ""  # ends the advice to add its key
    outputs: Sequence[Output] = ()
    kinds: Sequence[FindingKind[Any]] = ()
    scripts: Sequence[str] = ()  # its views in the report, each using only those before it

    # Import these with `deferred_imports`, so that an edit reruns only the jobs that call them.
    preview: "Callable[[Plan, Scope, ModelSpec | None], Preview] | None" = None
    findings: "Callable[[Results], Iterable[Finding | NotChecked]] | None" = None
    revise: "Callable[[Results, list[Finding]], Iterable[Finding]] | None" = None
    """Given all stages' findings, returns each as it should stand."""
    section: "Callable[[Results], blocks.Section | None] | None" = None
    view: "Callable[[Results, Explorer], object] | None" = None
    """What its scripts find as `DATA[name]`."""
    select: "Callable[[Results, PredictionFiles, Link], Selected | None] | None" = None
    """The samples behind one of its links, for the view `listed` and for a test set."""
    edited_cases: "Callable[[Plan, Results, Finding], Iterable[Case]] | None" = None
    """For a test set: the failures behind a finding, where those are no rows of a dataset."""

    def is_chosen(self, scope: Scope) -> bool:
        if self.is_off_for_weights(scope):
            return False
        return self.settings is None or scope.has(self.settings)

    def is_off_for_weights(self, scope: Scope) -> bool:
        return bool(scope.weighted) and not self.takes_weights

    def runs(self, scope: Scope) -> bool:
        return (self.always or self.is_chosen(scope)) and not self.needs(scope)

    def outputs_for(self, scope: Scope) -> list[Output]:
        if not self.runs(scope):
            return []
        return [output for output in self.outputs if output.when(scope)]
