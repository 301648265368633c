"""Finds one of the findings of a config's last run by its id."""

from dataclasses import dataclass
from pathlib import Path

from faultline.auditing.findings import Finding
from faultline.auditing.plan import Plan
from faultline.config.reading import read_config
from faultline.errors import FaultlineError, listing, suggestion
from faultline.runner.config.loading import parse_config
from faultline.runner.finished import FinishedAudit, load, shareable_findings


@dataclass(frozen=True)
class Found:
    plan: Plan
    audit: str
    finished: FinishedAudit
    finding: Finding
    shareable: Finding  # in the words of the anonymous report


def look_up(config: Path, overrides: list[str], audit: str | None, finding_id: str) -> Found:
    plan = Plan(parse_config(read_config(config, overrides), str(config)))
    names = list(plan.config.audits)
    if audit and audit not in names:
        raise FaultlineError(f"{config} has no audit {audit!r}. {suggestion(audit, names)}")
    folders = {name: Path(plan.layout.results, name) for name in ([audit] if audit else names)}
    finished = {
        name: load(folder) for name, folder in folders.items() if (folder / "report.html").is_file()
    }
    if not finished:
        raise FaultlineError(f"There are no findings yet. First: faultline run {config}")

    wanted = finding_id.strip("[] ").lower()
    matches = [
        Found(plan, name, results, finding, twin)
        for name, results in finished.items()
        for finding, twin in zip(results.findings, shareable_findings(results), strict=True)
        if finding.id == wanted
    ]
    if len(matches) > 1:
        audits = listing(match.audit for match in matches)
        raise FaultlineError(f"The audits {audits} each have {wanted}. Choose one with --audit.")
    if not matches:
        ids = [each.id for results in finished.values() for each in results.findings if each.id]
        remedy = suggestion(wanted, ids) if ids else f"First: faultline run {config}"
        raise FaultlineError(f"The last run of {config} has no finding {wanted!r}. {remedy}")
    return matches[0]
