"""The job that collects every stage's findings."""

from pathlib import Path

from pydantic import TypeAdapter

from faultline.auditing.findings import FORMAT, SEVERITIES, Finding, Question
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.report.said import Said
from faultline.report.sources import gather
from faultline.stages import all_kinds


def rank(finding: Finding) -> tuple[int, int, float]:
    """Sorts the worst first."""
    priority = all_kinds()[finding.kind].priority
    return SEVERITIES.index(finding.severity), priority, -finding.effect.low


def hear(results: Results, stages: list[Stage], omitted: list[tuple[Question, str]]) -> Said:
    said = [
        (stage.question, one)
        for stage in stages
        if stage.findings
        for one in stage.findings(results)
    ]
    found = [(question, one) for question, one in said if isinstance(one, Finding)]
    for revise in filter(None, (stage.revise for stage in stages)):
        revised = revise(results, [one for _, one in found])
        found = [(question, one) for (question, _), one in zip(found, revised, strict=True)]
    unchecked = [(question, one.text) for question, one in said if not isinstance(one, Finding)]
    return Said(sorted(found, key=lambda pair: rank(pair[1])), omitted + unchecked)


def collect_findings(
    running: list[str], omitted: list[tuple[Question, str]], cache: Path, provenance: Path,
    tables: list[TableFile], files: list[Path], findings: Path, said: Path,
) -> None:  # fmt: skip
    """`omitted` says which stages do not run."""
    heard = hear(*gather(running, provenance, cache, tables, files), omitted)
    findings.write_bytes(FORMAT.dump_json([one for _, one in heard.findings], indent=1) + b"\n")
    said.write_bytes(TypeAdapter(Said).dump_json(heard))
