"""What the report says: its summary, and its sections under the owner's questions."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain

from faultline.auditing.blocks import Block, Section, counted, table
from faultline.auditing.findings import Finding, Question
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.report.anonymous import AnonymousResults, anonymous_section
from faultline.report.causes import by_cause
from faultline.report.errors import errors_section
from faultline.report.said import Said
from faultline.stats.intervals import Estimate

QUESTIONS: dict[Question, str] = {
    "good": "Is it good enough?",
    "where": "Where does it fail?",
    "why": "Why does it fail?",
    "new": "What happens on new data?",
    "fix": "Can it be fixed?",
}
_ALSO_ANSWERS = {"weak_class": "where", "weak_subgroup": "where"}


@dataclass(frozen=True)
class Part:
    """One question. Its findings are positions in the page's."""

    title: str
    sections: list[Section]
    findings: list[int]
    unchecked: list[str]


@dataclass(frozen=True)
class Page:
    findings: list[Finding]
    parts: dict[Question, Part]

    @property
    def sections(self) -> list[Section]:
        return [section for part in self.parts.values() for section in part.sections]

    @property
    def headline(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        parts = ", ".join(f"{count} {severity}" for severity, count in counts.items())
        return (
            f"{counted(len(self.findings), 'finding')}: {parts}" if parts else "Nothing was found"
        )

    @property
    def groups(self) -> list[list[int]]:
        return by_cause(self.findings)

    @property
    def unchecked(self) -> list[str]:
        return [line for part in self.parts.values() for line in part.unchecked]

    @property
    def warnings(self) -> list[str]:
        return [one for section in self.sections for one in section.warnings]

    @property
    def lead(self) -> list[str]:
        parts = (part for question, part in self.parts.items() if question != "fix")
        return [one for part in parts for section in part.sections for one in section.lead]

    @property
    def remedy(self) -> list[str]:
        """What follows the findings."""
        sections = self.parts["fix"].sections if "fix" in self.parts else []
        return [one for section in sections for one in section.lead]

    @property
    def checks(self) -> list[tuple[str, str]]:
        return [one for section in self.sections for one in section.checks]

    @property
    def measures(self) -> dict[str, dict[str, Estimate]]:
        return {name: own for section in self.sections for name, own in section.measures.items()}


def build_page(results: Results, stages: list[Stage], said: Said, population: Population) -> Page:
    sections: dict[Question, list[Section | None]] = {question: [] for question in QUESTIONS}
    sections["where"].append(errors_section(population))
    for stage in stages:
        if stage.section and (section := stage.section(results)):
            section = replace(section, key=stage.name)
            if isinstance(results, AnonymousResults):
                section = anonymous_section(section, stage, results)
            sections[stage.question].append(section)
    sections["good"].append(_skipped(results, hidden=results.is_anonymous))
    parts = {
        question: Part(
            title,
            list(filter(None, sections[question])),
            [
                place
                for place, (own, finding) in enumerate(said.findings)
                if question in (own, _ALSO_ANSWERS.get(finding.kind))
            ],
            [line for own, line in said.unchecked if own == question],
        )
        for question, title in QUESTIONS.items()
    }
    if warning := _undrawn(population):
        parts["good"].sections.append(Section("Figures", [], [], [warning], "fonts"))
    return Page([finding for _, finding in said.findings], parts)


def _skipped(results: Results, hidden: bool) -> Section | None:
    if (skipped := results.table("skipped")).empty:
        return None
    sentence = f"Every result leaves out {counted(len(skipped), 'unreadable sample')}."
    columns = {"Dataset": "dataset", "Row": "row", "Sample": "source", "Reason": "reason"}
    block = Block(
        "What was left out?",
        [sentence],
        table=None if hidden else table("skipped.csv", skipped, columns),
    )
    return Section(
        "Skipped samples", [], [block], [sentence + " See skipped.csv." * (not hidden)], "skipped"
    )


def _undrawn(population: Population) -> str:
    attributes = (own for data in population.datasets.values() for own in data.subgroups.items())
    names = chain(
        population.classes, population.datasets, *({name, *cells} for name, cells in attributes)
    )
    if unusual := [name for name in names if not name.isascii()]:
        from faultline.auditing.fonts import drawable  # matplotlib is slow to import

        for name in (name for name in sorted(unusual) if drawable(name) != name):
            return (
                f"No installed font can draw names such as “{name}”, so the figures show it as "
                f"{drawable(name)}. Install one, such as Noto, clear matplotlib's cache, and run "
                "again with `--forceall`."
            )
    return ""
