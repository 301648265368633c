"""What the report says: its summary, and its sections under the owner's questions."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from faultline.arrays import Array
from faultline.auditing.blocks import Block, Section, table
from faultline.auditing.findings import Finding, Question
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.errors import counted, joined
from faultline.report.anonymous import AnonymousResults, anonymise_section
from faultline.report.causes import group_by_cause
from faultline.report.findings import CollectedFindings
from faultline.stages import all_kinds
from faultline.stats.intervals import Estimate

QUESTIONS: dict[Question, str] = {
    "good": "Is it good enough?",
    "where": "Where does it fail?",
    "why": "Why does it fail?",
    "new": "What happens on new data?",
    "fix": "Can it be fixed?",
}


@dataclass(frozen=True)
class Part:
    """The answer to one question."""

    title: str
    sections: list[Section]
    findings: list[int]  # indices into the page's findings
    unchecked: list[str]


@dataclass(frozen=True)
class Page:
    findings: list[Finding]  # worst first
    parts: dict[Question, Part]
    unused_acceptances: list[str] = field(default_factory=list)

    @property
    def sections(self) -> list[Section]:
        return [section for part in self.parts.values() for section in part.sections]

    @property
    def headline(self) -> str:
        if not self.findings:
            return "Nothing was found"
        counts = Counter(finding.severity for finding in self.findings)
        by_severity = ", ".join(f"{count} {severity}" for severity, count in counts.items())
        headline = f"{counted(len(self.findings), 'finding')}: {by_severity}"
        n_accepted = sum(finding.is_accepted for finding in self.findings)
        return f"{headline} ({n_accepted} accepted)" if n_accepted else headline

    @property
    def opening(self) -> str:
        """The first paragraph: the worst finding, and each clear loss on a whole dataset."""
        losses = [sentence for section in self.sections for sentence in section.losses]
        if not self.findings:
            return " ".join(["Nothing was found in what was checked.", *losses])
        worst = self.findings[0]
        noun = "worst finding" if len(self.findings) > 1 else "one finding"
        return " ".join([f"The {noun} is graded {worst.grade}: {worst.headline}.", *losses])

    @property
    def high_findings(self) -> list[int]:
        """Their indices. Each unmet requirement is among them."""
        return [index for index, each in enumerate(self.findings) if each.severity == "high"]

    @property
    def tidying(self) -> list[str]:
        """A sentence on entries of the accepted file that are no longer needed."""
        if not self.unused_acceptances:
            return []
        names = joined(self.unused_acceptances, 4)
        return [f"Accepted, and no longer found: {names}. Take that out of the accepted file."]

    @property
    def groups(self) -> list[list[int]]:
        """The indices of the findings, grouped by their probable cause."""
        return group_by_cause(self.findings)

    @property
    def unchecked(self) -> list[str]:
        return [line for part in self.parts.values() for line in part.unchecked]

    @property
    def warnings(self) -> list[str]:
        return [warning for section in self.sections for warning in section.warnings]

    @property
    def lead(self) -> list[str]:
        """The sentences that come before the findings."""
        return _lead_of([part for question, part in self.parts.items() if question != "fix"])

    @property
    def remedy(self) -> list[str]:
        """The sentences on a repair, which follow the findings."""
        return _lead_of([part for question, part in self.parts.items() if question == "fix"])

    @property
    def checks(self) -> list[tuple[str, str]]:
        """The verdict and the text of each requirement."""
        return [check for section in self.sections for check in section.checks]

    @property
    def measures(self) -> dict[str, dict[str, Estimate]]:
        """By measure, then by dataset."""
        measures: dict[str, dict[str, Estimate]] = {}
        for section in self.sections:
            measures |= section.measures
        return measures


def _lead_of(parts: list[Part]) -> list[str]:
    sections = [section for part in parts for section in part.sections]
    return [sentence for section in sections for sentence in section.lead]


def build_page(
    results: Results, stages: list[Stage], collected: CollectedFindings, population: Population
) -> Page:
    sections: dict[Question, list[Section | None]] = {question: [] for question in QUESTIONS}
    sections["where"].append(_errors_section(population))
    for stage in stages:
        sections[stage.question].append(_stage_section(stage, results))
    sections["good"] += [_skipped_section(results), _fonts_section(population)]
    parts = {
        question: Part(
            title,
            sections=[section for section in sections[question] if section],
            findings=_findings_under(question, collected.findings, stages),
            unchecked=[text for asked, text in collected.unchecked if asked == question],
        )
        for question, title in QUESTIONS.items()
    }
    return Page(collected.findings, parts, collected.unused_acceptances)


def _findings_under(question: Question, findings: list[Finding], stages: list[Stage]) -> list[int]:
    """A finding is listed under its stage's question, and under its kind's."""
    asked = {stage.name: stage.question for stage in stages}
    return [
        index
        for index, finding in enumerate(findings)
        if question in (asked[finding.stage], all_kinds()[finding.kind].question)
    ]


def _stage_section(stage: Stage, results: Results) -> Section | None:
    section = stage.section(results) if stage.section else None
    if section is None:
        return None
    section = replace(section, key=stage.name)
    if isinstance(results, AnonymousResults):
        return anonymise_section(section, stage, results)
    return section


def _errors_section(population: Population) -> Section | None:
    """How often the model is wrong on each labelled dataset, and its commonest confusion."""
    verdicts = []
    for name, _, span in population.spans():
        y_true = population.truth[span]
        y_pred = population.predicted[span]
        labelled = y_true >= 0
        if not labelled.any():
            continue
        wrong = labelled & (y_true != y_pred)
        out_of = counted(int(labelled.sum()), "labelled sample")
        confusion = _commonest_confusion(y_true[wrong], y_pred[wrong], population.classes)
        verdicts.append(f"On {name}, the model is wrong on {wrong.sum():,} of {out_of}.{confusion}")
    return Section("Errors", verdicts, [], key="errors") if verdicts else None


def _commonest_confusion(y_true: Array, y_pred: Array, classes: list[str]) -> str:
    """A sentence to append, or nothing if no error occurs twice."""
    pairs, counts = np.unique(y_true * len(classes) + y_pred, return_counts=True)
    if counts.max(initial=0) < 2:
        return ""
    true_index, predicted_index = divmod(pairs[counts.argmax()], len(classes))
    return (
        f" Most often it takes “{classes[true_index]}” for “{classes[predicted_index]}”, "
        f"{counts.max():,} times."
    )


def _skipped_section(results: Results) -> Section | None:
    skipped = results.table("skipped")
    if skipped.empty:
        return None
    sentence = f"Every result leaves out {counted(len(skipped), 'unreadable sample')}."
    if results.is_anonymous:
        listing = None
        warning = sentence
    else:
        columns = {"Dataset": "dataset", "Row": "row", "Sample": "source", "Reason": "reason"}
        listing = table("skipped.csv", skipped, columns)
        warning = f"{sentence} See skipped.csv."
    block = Block("What was left out?", [sentence], table=listing)
    return Section("Skipped samples", [], [block], warnings=[warning], key="skipped")


def _fonts_section(population: Population) -> Section | None:
    """A warning, if the figures cannot show the name of some class, dataset or subgroup."""
    names = {*population.classes, *population.datasets}
    for samples in population.datasets.values():
        for attribute, cells in samples.subgroups.items():
            names.update([attribute], cells)
    non_ascii = sorted(name for name in names if not name.isascii())
    if not non_ascii:
        return None
    from faultline.auditing.fonts import drawable  # matplotlib is slow to import

    for name in non_ascii:
        if drawable(name) != name:
            warning = (
                f"No installed font can draw names such as “{name}”, so the figures show it as "
                f"{drawable(name)}. Install one, such as Noto, clear matplotlib's cache, and run "
                "again with `--forceall`."
            )
            return Section("Figures", [], [], warnings=[warning], key="fonts")
    return None
