import json
from pathlib import Path

from faultline.models.decision import Decision
from faultline.report.page import build_page, render
from faultline.report.population import Population, load_population


def write_report(
    audit: str,
    decision: Decision | None,
    rival: Decision | None,
    provenance: Path,
    left_out: Path,
    spec: list[Path],
    samples: list[Path],
    scores: list[Path],
    rival_spec: list[Path],
    rival_scores: list[Path],
    report: Path,
    verdicts: Path,
) -> None:
    """The findings, tables and figures are read from beside the provenance."""
    population = Population()
    if decision:
        population = load_population(decision, spec[0], samples, scores)
    if rival:
        population.rival = load_population(rival, rival_spec[0], samples, rival_scores).predicted
    page = build_page(audit, provenance, json.loads(left_out.read_text()))
    report.write_text(render(page, population, left_out.parent), "utf-8")
    found = [[one.severity, one.summary] for one in page.findings]
    verdicts.write_text(
        json.dumps({"warnings": page.warnings, "verdicts": page.verdicts, "findings": found})
    )
