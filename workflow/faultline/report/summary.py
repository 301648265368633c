"""The summary as plain lines for the terminal, and as Markdown for a pull request."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from faultline.auditing.blocks import counted, percent
from faultline.auditing.findings import Finding
from faultline.auditing.tables import TableFile
from faultline.errors import joined
from faultline.report.findings import gather_findings, load_results, stages_named
from faultline.report.page import QUESTIONS, Page, Part
from faultline.stats.intervals import Estimate

# The most that the terminal shows.
_MAX_LEAD_SENTENCES = 6
_MAX_FINDINGS = 10
_MAX_DATASETS = 5

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|#~$&!@:]|(?<=www)\.")


class TerminalLine(NamedTuple):
    severity: str  # sets its colour. It is blank for a line that is no finding
    text: str


def terminal_lines(page: Page) -> list[TerminalLine]:
    """About 20 lines."""
    opening = page.lead[:_MAX_LEAD_SENTENCES]
    for measure, estimates in page.measures.items():
        if len(estimates) > 1:
            values = [f"{name} {percent(estimate.value)}" for name, estimate in estimates.items()]
            opening.append(f"{measure}: {joined(values, _MAX_DATASETS)}")
    met = [text for verdict, text in page.checks if verdict == "met"]
    if met:
        requirements = counted(len(page.checks), "requirement")
        opening.append(f"{len(met)} of {requirements} met: {joined(met, 2)}")
    opening.append(page.headline)

    findings = _finding_lines(page)

    closing = []
    if len(findings) < len(page.findings):
        closing.append(f"  The report has {len(page.findings) - len(findings)} more.")
    if page.unchecked:
        things = counted(len(page.unchecked), "thing")
        closing.append(f"Not checked: {things}, which the report lists.")
    closing += page.remedy
    return _uncoloured(opening) + findings + _uncoloured(closing)


def _uncoloured(texts: list[str]) -> list[TerminalLine]:
    return [TerminalLine("", text) for text in texts]


def _finding_lines(page: Page) -> list[TerminalLine]:
    """The worst finding of each cause, and under it as many of the others as there is room for."""
    groups = page.groups[:_MAX_FINDINGS]
    related = sorted(index for group in groups for index in group[1:])
    shown_related = related[: _MAX_FINDINGS - len(groups)]

    def line(index: int, indent: str) -> TerminalLine:
        finding = page.findings[index]
        text = f"{indent}{finding.severity.capitalize()}: {_headline(finding)}"
        return TerminalLine(finding.severity, text)

    lines = []
    for worst, *others in groups:
        lines.append(line(worst, "  "))
        lines += [line(index, "    ") for index in others if index in shown_related]
    return lines


def _headline(finding: Finding) -> str:
    """The title, with the numbers of its chart."""
    chart = finding.chart
    if not chart or not chart.shares:
        return finding.title
    values = " against ".join(percent(value) for _, value in chart.bars)
    if chart.measure in finding.title:
        return f"{finding.title} ({values})"
    return f"{finding.title} ({chart.measure}: {values})"


@dataclass(frozen=True)
class FirstResults:
    """The files of the cheap stages, which the terminal summarises while the others still run."""

    stages: list[str]
    provenance: Path
    cache: Path
    tables: list[TableFile]
    files: list[Path]

    def lines(self) -> tuple[list[str], list[tuple[str, str]]]:
        """Warnings, and the terminal's lines. The code that makes the final ones makes these."""
        results = load_results(self.provenance, self.cache, self.tables, self.files)
        stages = stages_named(self.stages)
        findings = gather_findings(results, stages, omitted=[]).plain_findings()
        parts = {question: Part(title, [], [], []) for question, title in QUESTIONS.items()}
        for stage in stages:
            section = stage.section(results) if stage.section else None
            if section:
                parts[stage.question].sections.append(section)
        page = Page(findings, parts)
        return page.warnings, list(terminal_lines(page))


def markdown(name: str, page: Page) -> str:
    paragraphs = [f"## Faultline audit: {_escape(name)}", f"**{page.headline}.**"]
    paragraphs += [f"> **Warning.** {_escape(warning)}" for warning in page.warnings]
    paragraphs += map(_escape, page.lead)
    if page.measures:
        paragraphs += [_measures_table(page.measures), "Ranges in brackets are 95 % intervals."]
    lists = {
        "Requirements": [_graded_item(verdict, _escape(text)) for verdict, text in page.checks],
        "Findings": _finding_items(page),
        "Repair": [f"- {_escape(sentence)}" for sentence in page.remedy],
        "Not checked": [f"- {_escape(sentence)}" for sentence in page.unchecked],
    }
    for title, items in lists.items():
        if items:
            paragraphs += [f"### {title}", "\n".join(items)]
    return "\n\n".join(paragraphs) + "\n"


def _escape(text: str) -> str:
    """Users' names stay text: they make no link, tag, mention or cell."""
    one_line = " ".join(text.split())
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line)
    return escaped.replace("@", "@&#8203;")  # a zero-width space breaks a mention


def _measures_table(measures: dict[str, dict[str, Estimate]]) -> str:
    header = ["Dataset", *measures]
    rows = [header, ["---"] * len(header)]
    datasets = dict.fromkeys(name for estimates in measures.values() for name in estimates)
    for dataset in datasets:
        cells = [_estimate_cell(estimates.get(dataset)) for estimates in measures.values()]
        rows.append([_escape(dataset), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _estimate_cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def _graded_item(grade: str, text: str) -> str:
    return f"- **{grade.capitalize()}.** {text}"


def _finding_items(page: Page) -> list[str]:
    """Findings with one cause are nested under the worst of them."""
    items = []
    for group in page.groups:
        for index in group:
            finding = page.findings[index]
            indent = "" if index == group[0] else "  "
            text = f"{_escape(_headline(finding))}. {_escape(finding.next_step)}"
            items.append(indent + _graded_item(finding.severity, text))
    return items
