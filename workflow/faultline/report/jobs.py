"""The job that writes the report, its Markdown summary, the terminal's lines and the manifest."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from faultline.core.data.samples import load_samples
from faultline.core.digests import file_digest
from faultline.core.models.predictions import Evaluated
from faultline.core.report.explorer import Explorer
from faultline.core.report.population import load_population
from faultline.core.tables import TableFile
from faultline.report.bundle import bundle
from faultline.report.headlines import markdown, terminal_lines
from faultline.report.page import build_page
from faultline.report.rendering import render
from faultline.report.said import Said
from faultline.report.sources import gather


def write_report(
    running: list[str], cache: Path, evaluated: Evaluated, rival: Evaluated,
    unscored: dict[str, Path], provenance: Path, findings: Path, said: Path,
    tables: list[TableFile], files: list[Path], report: Path, summary: Path, verdicts: Path,
    manifest: Path,
) -> None:  # fmt: skip
    results, stages = gather(running, provenance, cache, tables, files)
    population = load_population(evaluated, rival)
    page = build_page(
        results, stages, TypeAdapter(Said).validate_json(said.read_bytes()), population
    )
    others = {name: load_samples(path) for name, path in unscored.items()}
    data = bundle(
        results,
        stages,
        Explorer(population, results.audit["report"]["anonymous"], others),
        page.findings,
    )
    report.write_text(render(page, results, population, data), "utf-8")
    summary.write_text(markdown(results.name, page), "utf-8")
    severities = [one.severity for one in page.findings]
    verdicts.write_text(
        json.dumps(
            {"warnings": page.warnings, "lines": terminal_lines(page), "severities": severities}
        )
    )
    made = [provenance, findings, *(one.path for one in tables), *files]
    own = [path for path in made if path.is_relative_to(results.folder)]
    hashes = {path.relative_to(results.folder).as_posix(): file_digest(path) for path in own}
    hashes |= {"report.html": file_digest(report), "summary.md": file_digest(summary)}
    manifest.write_text(json.dumps({"format_version": 1, "files": hashes}, indent=1) + "\n")
