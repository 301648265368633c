"""The summary as plain lines for the terminal, and as Markdown for a pull request."""

import json
from pathlib import Path
from typing import NamedTuple

from faultline.auditing.blocks import percent
from faultline.auditing.tables import TableFile
from faultline.errors import counted, joined
from faultline.report.findings import gather_findings, load_results, stages_named
from faultline.report.markdown import escape, markdown_table
from faultline.report.page import QUESTIONS, Page, Part
from faultline.stats.intervals import Estimate

# The most that the terminal shows.
_MAX_LEAD_SENTENCES = 6
_MAX_FINDINGS = 10
_MAX_HIGH_FINDINGS = 20
_MAX_DATASETS = 5


class TerminalLine(NamedTuple):
    severity: str  # sets its colour. It is blank for a line that is no finding
    text: str


def terminal_lines(page: Page) -> list[TerminalLine]:
    """About 20 lines."""
    opening = [page.opening, *page.lead[:_MAX_LEAD_SENTENCES]]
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
    closing += page.tidying + page.remedy
    return _uncoloured(opening) + findings + _uncoloured(closing)


def _uncoloured(texts: list[str]) -> list[TerminalLine]:
    return [TerminalLine("", text) for text in texts]


def _finding_lines(page: Page) -> list[TerminalLine]:
    """The worst findings, each under any worse one that has the same cause."""
    n_shown = min(max(_MAX_FINDINGS, len(page.high_findings)), _MAX_HIGH_FINDINGS)
    lines = []
    for group in page.groups:
        for index in (index for index in group if index < n_shown):
            finding = page.findings[index]
            indent = "  " if index == group[0] else "    "
            name = f" [{finding.id}]" if finding.id else ""
            text = f"{indent}{finding.grade.capitalize()}: {finding.headline}{name}"
            lines.append(TerminalLine("" if finding.is_accepted else finding.severity, text))
    return lines


def write_terminal_summary(page: Page, path: Path) -> None:
    path.write_text(json.dumps({"warnings": page.warnings, "lines": terminal_lines(page)}))


def summarise_first_results(
    running: list[str],
    cache: Path,
    provenance: Path,
    tables: list[TableFile],
    files: list[Path],
    summary: Path,
) -> None:
    """The job that words the cheap stages' findings, with the code that words the final ones."""
    results = load_results(provenance, cache, tables, files)
    stages = stages_named(running)
    findings = gather_findings(results, stages, omitted=[]).findings
    parts = {question: Part(title, [], [], []) for question, title in QUESTIONS.items()}
    for stage in stages:
        section = stage.section(results) if stage.section else None
        if section:
            parts[stage.question].sections.append(section)
    write_terminal_summary(Page(findings, parts), summary)


def markdown(name: str, page: Page) -> str:
    paragraphs = [
        f"## Faultline audit: {escape(name)}",
        f"**{page.headline}.** {escape(page.opening)}",
    ]
    paragraphs += [f"> **Warning.** {escape(warning)}" for warning in page.warnings]
    paragraphs += map(escape, page.lead)
    if page.measures:
        paragraphs += [_measures_table(page.measures), "Ranges in brackets are 95 % intervals."]
    lists = {
        "Requirements": [_graded_item(verdict, escape(text)) for verdict, text in page.checks],
        "Findings": _finding_items(page),
        "Repair": [f"- {escape(sentence)}" for sentence in page.remedy],
        "Not checked": [f"- {escape(sentence)}" for sentence in page.unchecked],
    }
    for title, items in lists.items():
        if items:
            paragraphs += [f"### {title}", "\n".join(items)]
    return "\n\n".join(paragraphs) + "\n"


def _measures_table(measures: dict[str, dict[str, Estimate]]) -> str:
    header = ["Dataset", *measures]
    rows = []
    datasets = dict.fromkeys(name for estimates in measures.values() for name in estimates)
    for dataset in datasets:
        cells = [_estimate_cell(estimates.get(dataset)) for estimates in measures.values()]
        rows.append([dataset, *cells])
    return markdown_table(header, rows)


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
            remark = finding.acceptance.sentence if finding.acceptance else finding.next_step
            text = f"{escape(finding.headline)}. {escape(remark)}"
            if finding.id:
                text += f" `{finding.id}`"
            items.append(indent + _graded_item(finding.grade, text))
    return items
