"""An audit's sections, put together as one HTML file."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.data.results import read_result
from faultline.report.blocks import Block, Section, counted, table
from faultline.report.mechanisms import mechanisms_section
from faultline.report.performance import performance_section
from faultline.report.regions import regions_section
from faultline.report.robustness import robustness_section
from faultline.report.shift import shift_section

TEMPLATE = "page.html"


@dataclass(frozen=True)
class Page:
    name: str
    provenance: dict[str, Any]
    warnings: list[str]
    sections: list[Section]

    @property
    def verdicts(self) -> list[str]:
        return [verdict for section in self.sections for verdict in section.verdicts]


def build_page(name: str, provenance: Path, warnings: list[str]) -> Page:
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
    return Page(name, record, warnings + [w for s in sections for w in s.warnings], sections)


def render(page: Page) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["embedded"] = lambda path: base64.b64encode(path.read_bytes()).decode()
    audit = page.provenance["config"]["audits"][page.name]
    return templates.get_template(TEMPLATE).render(page=page, audit=audit, record=page.provenance)
