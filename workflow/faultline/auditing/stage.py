"""What a stage declares about itself. The config, the rules and the report loop over these."""

import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from faultline.config.scope import Scope
from faultline.config.section import Section

Question = Literal["good", "where", "why", "new", "fix"]  # a stage for `fix` reads the findings


@dataclass(frozen=True)
class Output:
    name: str  # its path within the audit, with no suffix for a table or a figure
    _: KW_ONLY
    when: Callable[[Scope], object] = lambda _: True
    shareable: bool = False  # it shows no sample, so an anonymous report may hold it


@dataclass(frozen=True)
class Table(Output):
    """`columns` are separated by spaces. `name:text` marks one that holds users' text, and `*`
    stands for a column for each subgroup attribute, and `start*` for any columns that start so."""

    columns: str


class Figure(Output):
    """Saved as PNG and PDF."""


class Sheet(Output):
    """A folder with a CSV file for each scored candidate, for people to fill in."""


class Handover(Output):
    """A file in the audit's cache, which the findings or the report read."""


def with_interval(*names: str) -> str:
    return " ".join(f"{name} {name}_low {name}_high" for name in names)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The last five name a function in the stage's folder as `module:function`. It is imported on
    first use, so that editing it reruns only the jobs that call it."""

    name: str
    topic: str  # what it checks, as "Not checked" puts it
    question: Question = "where"  # the part of the report that it answers
    settings: type[Section] | None = None  # its key in an audit, which its docstring describes
    always: bool = False  # part of it runs without that key
    first: bool = False  # it is cheap, so it runs and reaches the terminal before the others
    needs: Callable[[Scope], str] = lambda _: ""  # what the audit lacks for it, if anything
    problems: Callable[[Scope], Iterable[str]] = lambda _: ()  # with its key, as `key: message`
    also_add: Callable[[Scope], str] = lambda _: ""  # ends the advice to add its key
    outputs: Sequence[Output] = ()
    scripts: Sequence[str] = ()  # its views in the report, each using only those before it
    preview: str = ""  # (plan, scope, model or None) -> Preview, before any job runs
    findings: str = ""  # (results) -> each Finding and NotChecked
    section: str = ""  # (results) -> its Section of the report, or None
    view: str = ""  # (results, explorer) -> what its scripts find as DATA[name]
    revise: str = ""  # (results, all stages' findings) -> each of them, as it should stand

    def is_chosen(self, scope: Scope) -> bool:
        return self.settings is None or scope.has(self.settings)

    def runs(self, scope: Scope) -> bool:
        return (self.always or self.is_chosen(scope)) and not self.needs(scope)

    def made(self, scope: Scope) -> list[Output]:
        return [one for one in self.outputs if one.when(scope)] if self.runs(scope) else []

    def module(self, part: str) -> str:
        return f"faultline.stages.{self.name}.{part.partition(':')[0]}"

    def load(self, part: str) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"faultline.stages.{self.name}.{part}")


@dataclass(frozen=True)
class Preview:
    """What `faultline check` says of a stage. Working it out raises on bad input."""

    lines: Sequence[str] = ()
    work: str = ""  # such as "3,000 virtual images"
    model_calls: int = 0
