"""An audit's sections, put together as one HTML file."""

import base64
import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.data.results import read_result
from faultline.findings.finding import FORMAT, Finding
from faultline.report.anonymous import anonymous
from faultline.report.blocks import Block, Section, counted, table
from faultline.report.bundle import Bundle
from faultline.report.mechanisms import mechanisms_section
from faultline.report.performance import performance_section
from faultline.report.population import Population
from faultline.report.regions import regions_section
from faultline.report.robustness import robustness_section
from faultline.report.script import script
from faultline.report.shift import shift_section

TEMPLATES = ("page.html", "page.css")


@dataclass(frozen=True)
class Page:
    name: str
    folder: Path
    provenance: dict[str, Any]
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
    def verdicts(self) -> list[str]:
        return [verdict for section in self.sections for verdict in section.verdicts]


def build_page(name: str, provenance: Path, unchecked: list[str]) -> Page:
    folder, record = provenance.parent, json.loads(provenance.read_bytes())
    audit, datasets = record["config"]["audits"][name], record["config"]["datasets"]
    scored = [dataset for dataset in record["samples"] if not datasets[dataset]["embeddings"]]
    sections = []
    if scored:
        sections.append(performance_section(folder, audit["reference"]))
    if audit["regions"]:
        has_candidates = bool(set(audit["candidates"]) & set(scored))
        sections.append(
            regions_section(folder / "regions", audit["regions"]["grid"], has_candidates)
        )
    if audit["shift"]:
        sections.append(shift_section(folder / "shift", audit["shift"]["level"]))
    if stage := audit["robustness"]:
        kind = record["model"]["input"]["kind"]
        sections.append(robustness_section(folder / "robustness", kind, stage["max_drop"]))
    if stage := audit["mechanisms"]:
        sections.append(mechanisms_section(folder / "mechanisms", stage, bool(audit["model"])))
    if len(skipped := read_result(folder / "skipped.csv")):
        sentence = f"Every result leaves out {counted(len(skipped), 'unreadable sample')}."
        columns = {"Dataset": "dataset", "Row": "row", "Sample": "source", "Reason": "reason"}
        block = Block(
            "What was left out?", [sentence], table=table("skipped.csv", skipped, columns)
        )
        sections.append(Section("Skipped samples", [], [block], [f"{sentence} See skipped.csv."]))
    warnings = [warning for section in sections for warning in section.warnings]
    sections = list(map(anonymous, sections)) if audit["report"]["anonymous"] else sections
    findings = FORMAT.validate_json((folder / "findings.json").read_bytes())
    return Page(name, folder, record, findings, unchecked, warnings, sections)


def render(page: Page, population: Population, cache: Path) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["embedded"] = lambda path: base64.b64encode(path.read_bytes()).decode()
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    record, code = page.provenance, script()
    return templates.get_template(TEMPLATES[0]).render(
        page=page,
        audit=record["config"]["audits"][page.name],
        record=record,
        data=Bundle(population, record, page.name, page.folder, cache).data(),
        script=code,
        digest=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
    )
