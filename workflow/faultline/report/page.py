"""An audit's sections, put together as one HTML file."""

import base64
import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.core.findings import Finding
from faultline.core.report.blocks import Block, Section, counted, table
from faultline.core.results import Results
from faultline.core.stage import Stage
from faultline.report.anonymous import anonymous
from faultline.report.script import script

TEMPLATES = ("page.html", "page.css")


@dataclass(frozen=True)
class Page:
    findings: list[Finding]
    unchecked: list[str]
    warnings: list[str]
    sections: list[Section]

    @property
    def headline(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        parts = ", ".join(f"{count} {severity}" for severity, count in counts.items())
        return (
            f"{counted(len(self.findings), 'finding')}: {parts}" if parts else "Nothing was found"
        )

    @property
    def lead(self) -> list[str]:
        return [verdict for section in self.sections for verdict in section.lead]

    @property
    def verdicts(self) -> list[str]:
        return [verdict for section in self.sections for verdict in section.verdicts]


def build_page(
    results: Results, stages: list[Stage], findings: list[Finding], unchecked: list[str]
) -> Page:
    sections, hidden = [], results.audit["report"]["anonymous"]
    for stage in stages:
        if stage.section and (section := stage.load(stage.section)(results)):
            section = replace(section, key=stage.name)
            sections.append(anonymous(section, stage, results) if hidden else section)
    if len(skipped := results.table("skipped")):
        sentence = f"Every result leaves out {counted(len(skipped), 'unreadable sample')}."
        columns = {"Dataset": "dataset", "Row": "row", "Sample": "source", "Reason": "reason"}
        listed = None if hidden else table("skipped.csv", skipped, columns)
        blocks = [Block("What was left out?", [sentence], table=listed)]
        sections.append(
            Section("Skipped samples", [], blocks, [f"{sentence} See skipped.csv."], "skipped")
        )
    return Page(findings, unchecked, [one for own in sections for one in own.warnings], sections)


def render(page: Page, results: Results, data: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["embedded"] = lambda path: base64.b64encode(path.read_bytes()).decode()
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    code = script()
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    about = {"name": results.name, "audit": results.audit, "record": results.record}
    return templates.get_template(TEMPLATES[0]).render(
        about, page=page, data=data, script=code, digest=digest
    )
