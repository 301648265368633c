"""The job that writes both reports, the Markdown summary, the terminal's lines and the manifest."""

import json
from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter

from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import Question
from faultline.auditing.population import load_population
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.digests import file_digest
from faultline.layout import ANONYMOUS_REPORT
from faultline.models.predictions import PredictionFiles
from faultline.report.anonymous import anonymous_results, counts_only
from faultline.report.bundle import anonymous_bundle, bundle
from faultline.report.findings import hear
from faultline.report.headlines import markdown, terminal_lines
from faultline.report.page import build_page
from faultline.report.rendering import render
from faultline.report.said import Said
from faultline.report.sources import gather

Omitted = list[tuple[Question, str]]  # the stages that do not run


def _anonymous_said(anonymous: Results, stages: list[Stage], omitted: Omitted, full: Said) -> Said:
    """The same findings, worded from what may be handed on."""
    said = hear(anonymous, stages, omitted)
    if _grades(said) != _grades(full):
        raise RuntimeError("a finding depends on something that the anonymous report withholds")
    return said


def _grades(said: Said) -> Counter[tuple[str, str]]:
    return Counter((finding.kind, finding.severity) for _, finding in said.findings)


def write_report(
    running: list[str], omitted: Omitted, cache: Path, evaluated: PredictionFiles, rival: PredictionFiles,
    unscored: dict[str, Path], provenance: Path, findings: Path, said: Path,
    tables: list[TableFile], files: list[Path], report: Path, anonymous_report: Path,
    summary: Path, verdicts: Path, manifest: Path,
) -> None:  # fmt: skip
    results, stages = gather(running, provenance, cache, tables, files)
    population = load_population(evaluated, rival)
    others = {name: load_samples(path) for name, path in unscored.items()}
    full_said = TypeAdapter(Said).validate_json(said.read_bytes())

    anonymous = anonymous_results(results, stages, population.datasets | others)
    counts = counts_only(population, anonymous)
    anonymous_said = _anonymous_said(anonymous, stages, omitted, full_said)
    page = build_page(anonymous, stages, anonymous_said, counts)
    html = render(page, anonymous, population, anonymous_bundle(anonymous, counts))
    anonymous_report.write_text(html, "utf-8")
    summary.write_text(markdown(results.name, page), "utf-8")

    if not results.audit["report"]["anonymous"]:
        page = build_page(results, stages, full_said, population)
        data = bundle(results, stages, Explorer(population, others), page.findings)
        html = render(page, results, population, data)
    report.write_text(html, "utf-8")

    verdicts.write_text(json.dumps({"warnings": page.warnings, "lines": terminal_lines(page)}))
    made = [provenance, findings, *(one.path for one in tables), *files]
    own = [path for path in made if path.is_relative_to(results.folder)]
    hashes = {path.relative_to(results.folder).as_posix(): file_digest(path) for path in own}
    written = {"report.html": report, ANONYMOUS_REPORT: anonymous_report, "summary.md": summary}
    hashes |= {name: file_digest(path) for name, path in written.items()}
    manifest.write_text(json.dumps({"format_version": 1, "files": hashes}, indent=1) + "\n")
