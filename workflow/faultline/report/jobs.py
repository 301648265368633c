"""The job that writes the report, what the terminal says of it, and the manifest."""

import json
from pathlib import Path

from faultline.core.digests import file_digest
from faultline.core.findings import FORMAT
from faultline.core.models.predictions import Evaluated
from faultline.core.report.population import load_population
from faultline.core.tables import TableFile
from faultline.report.bundle import bundle
from faultline.report.page import build_page, render
from faultline.report.sources import gather


def write_report(
    running: list[str], cache: Path, evaluated: Evaluated, rival: Evaluated, provenance: Path,
    findings: Path, left_out: Path, tables: list[TableFile], files: list[Path],
    report: Path, verdicts: Path, manifest: Path,
) -> None:  # fmt: skip
    results, stages = gather(running, provenance, cache, tables, files)
    population, found = (
        load_population(evaluated, rival),
        FORMAT.validate_json(findings.read_bytes()),
    )
    page = build_page(results, stages, found, json.loads(left_out.read_text()))
    report.write_text(render(page, results, bundle(results, stages, population)), "utf-8")
    said = [[one.severity, one.summary] for one in found]
    verdicts.write_text(
        json.dumps({"warnings": page.warnings, "verdicts": page.verdicts, "findings": said})
    )
    made = [provenance, findings, *(one.path for one in tables), *files]
    own = [path for path in made if path.is_relative_to(results.folder)]
    hashes = {path.relative_to(results.folder).as_posix(): file_digest(path) for path in own}
    hashes["report.html"] = file_digest(report)
    manifest.write_text(json.dumps({"format_version": 1, "files": hashes}, indent=1) + "\n")
