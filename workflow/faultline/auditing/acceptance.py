"""The file of accepted findings, and what it means for a run's findings."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError

from faultline.auditing.findings import Acceptance, Effect, Finding, Severity, is_at_least
from faultline.auditing.tracking import grown_problems, id_prefix
from faultline.config.explaining import explain_errors
from faultline.config.reading import read_versioned_yaml
from faultline.config.section import Section
from faultline.digests import text_digest
from faultline.errors import FaultlineError

VERSION = 1
_PAGE = "docs/guides/gate.md"


def parse_date(text: object) -> object:
    """Only the year can come first, since 03/04/2027 means two days."""
    if not isinstance(text, str):
        return text
    try:
        return date.fromisoformat(text.strip().replace("/", "-"))
    except ValueError as error:
        raise ValueError(f"{text!r} is no date of the form 2027-03-31. Write it so") from error


Day = Annotated[date | None, BeforeValidator(parse_date)]
LowerCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class AcceptedSize(Section):
    """One of a finding's `covers`, as it was when it was accepted."""

    what: str
    value: float
    low: float
    high: float


class Entry(Section):
    id: Annotated[str, LowerCase] = Field(min_length=1)
    audit: str = Field(min_length=1)
    title: Annotated[str, BeforeValidator(lambda text: text or "")] = (
        ""  # for those who read the file
    )
    reason: str = Field(min_length=1)
    since: Day = None
    until: Day = None  # the last day on which it holds
    severity: Annotated[Severity, LowerCase]
    covers: list[AcceptedSize] = Field(min_length=1)

    def sizes_for(self, finding: Finding) -> list[Effect]:
        """Its sizes of the problems that the finding covers."""
        if not self.id.startswith(id_prefix(finding.kind)):
            return []
        names = {size.measure: size.measure for size in finding.covers}
        names |= {withheld_name(name): name for name in names}
        return [
            Effect(names[size.what], size.value, size.low, size.high)
            for size in self.covers
            if size.what in names
        ]

    def is_about(self, finding: Finding) -> bool:
        """A finding's id follows its worst problem, and another of the same ones may now lead."""
        return self.id == finding.id or bool(self.sizes_for(finding))


class AcceptedFile(Section):
    version: Annotated[Literal["1"], BeforeValidator(str)]
    accepted: Annotated[list[Entry], BeforeValidator(lambda entries: entries or [])] = []


def withheld_name(name: str) -> str:
    """Stands in the file for a problem's name that could quote a sample."""
    return f"withheld {text_digest([name])[:8]}"


def read_accepted(path: Path) -> list[Entry]:
    """A file that is not there accepts nothing."""
    if not path.exists():
        return []
    raw = read_versioned_yaml(
        path, VERSION, if_empty=f"Delete it, or start it with `version: {VERSION}`."
    )
    try:
        entries = AcceptedFile.model_validate(raw).accepted
    except ValidationError as error:
        problems = explain_errors(error, AcceptedFile, _PAGE)
        lines = (f"{path}: {_name_entry(problem, raw.get('accepted'))}" for problem in problems)
        raise FaultlineError("\n".join(lines)) from error
    seen = set()
    for entry in entries:
        if (entry.audit, entry.id) in seen:
            raise FaultlineError(f"{path}: {entry.id} is listed twice. Keep one of the entries.")
        seen.add((entry.audit, entry.id))
    return entries


def _name_entry(problem: str, entries: object) -> str:
    """`accepted.2.until: …` becomes `entry 3 (its id): until: …`."""
    key, _, message = problem.partition(": ")
    _, position, *inner = [*key.split("."), ""]
    if not (isinstance(entries, list) and position.isdecimal()):
        return problem
    entry = entries[int(position)]
    name = f" ({entry['id']})" if isinstance(entry, dict) and entry.get("id") else ""
    place = ".".join(filter(None, inner))
    return ": ".join(filter(None, [f"entry {int(position) + 1}{name}", place, message]))


def ended_ids(entries: list[Entry], today: date) -> list[str]:
    return [entry.id for entry in entries if entry.until and entry.until < today]


def with_acceptance(finding: Finding, entries: list[Entry], ended: Collection[str]) -> Finding:
    """`entries` are the audit's, and `ended` the ids of those whose last day has passed."""
    about_it = [entry for entry in entries if entry.is_about(finding)]
    about_it.sort(key=lambda entry: entry.id != finding.id)
    if not about_it:
        return finding
    in_force = [entry for entry in about_it if entry.id not in ended]
    if not in_force:
        acceptance = Acceptance("ended", about_it[0].reason, about_it[0].until)
        return replace(finding, acceptance=acceptance)

    sizes = [size for entry in reversed(in_force) for size in entry.sizes_for(finding)]
    keeps_grade = any(is_at_least(entry.severity, finding.severity) for entry in in_force)
    holds = keeps_grade and not grown_problems(finding.covers, sizes)
    first = in_force[0]
    acceptance = Acceptance("accepted" if holds else "worsened", first.reason, first.until)
    return replace(finding, acceptance=acceptance)
