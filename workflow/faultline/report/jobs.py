"""The job that writes both reports, the summaries, the tables for a paper and the manifest."""

import json
from dataclasses import replace
from pathlib import Path

from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import FORMAT
from faultline.auditing.population import load_population
from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.digests import file_digest
from faultline.layout import ANONYMOUS_FINDINGS, ANONYMOUS_REPORT
from faultline.models.predictions import PredictionFiles
from faultline.report import paper_tables
from faultline.report.anonymous import anonymise_population, anonymise_results
from faultline.report.explorer_data import anonymous_explorer_data, explorer_data
from faultline.report.findings import (
    COLLECTED_FORMAT,
    Omission,
    anonymous_twins,
    gather_findings,
    load_results,
    stages_named,
)
from faultline.report.page import build_page
from faultline.report.rendering import render
from faultline.report.summary import markdown, write_terminal_summary


def write_report(
    running: list[str],
    omitted: list[Omission],
    cache: Path,
    prediction_files: PredictionFiles,
    compared: PredictionFiles,
    unscored: dict[str, Path],
    provenance: Path,
    findings: Path,
    collected: Path,
    logged_features: list[Path],
    tables: list[TableFile],
    files: list[Path],
    report: Path,
    anonymous_report: Path,
    anonymous_findings: Path,
    summary: Path,
    latex_tables: Path,
    word_tables: Path,
    verdicts: Path,
    manifest: Path,
) -> None:
    results = load_results(provenance, cache, tables, files)
    stages = stages_named(running)
    population = load_population(prediction_files, compared)
    unscored_samples = {name: load_samples(path) for name, path in unscored.items()}
    full_findings = COLLECTED_FORMAT.validate_json(collected.read_bytes())

    # The findings are worded again, from only what may be handed on.
    datasets = population.datasets | unscored_samples
    anonymous = anonymise_results(results, stages, datasets)
    anonymous_population = anonymise_population(population, anonymous)
    reworded = gather_findings(anonymous, stages, omitted)
    twins = anonymous_twins(full_findings.findings, reworded.findings)
    anonymous_findings.write_bytes(FORMAT.dump_json(twins, indent=1) + b"\n")
    page = build_page(anonymous, stages, replace(reworded, findings=twins), anonymous_population)
    data = anonymous_explorer_data(anonymous, anonymous_population)
    html = render(page, anonymous, datasets, data)
    anonymous_report.write_text(html, "utf-8")
    summary.write_text(markdown(results.name, page), "utf-8")
    latex_tables.write_text(paper_tables.as_latex(page), "utf-8")
    word_tables.write_text(paper_tables.as_html(page), "utf-8")

    if not results.scope.audit.report.anonymous:
        page = build_page(results, stages, full_findings, population)
        explorer = Explorer(population, unscored_samples)
        features = dict(zip(prediction_files.files, logged_features, strict=False))
        data = explorer_data(results, stages, explorer, page.findings, prediction_files, features)
        html = render(page, results, datasets, data)
    report.write_text(html, "utf-8")
    write_terminal_summary(page, verdicts)

    inputs = [provenance, findings, *(table.path for table in tables), *files]
    reports = {"report.html": report, ANONYMOUS_REPORT: anonymous_report, "summary.md": summary}
    reports |= {"tables.tex": latex_tables, "tables.html": word_tables}
    reports[ANONYMOUS_FINDINGS] = anonymous_findings
    _write_manifest(_files_within(results.folder, inputs) | reports, manifest)


def _files_within(folder: Path, paths: list[Path]) -> dict[str, Path]:
    """By their names relative to the folder."""
    inside = [path for path in paths if path.is_relative_to(folder)]
    return {path.relative_to(folder).as_posix(): path for path in inside}


def _write_manifest(files: dict[str, Path], manifest: Path) -> None:
    hashes = {name: file_digest(path) for name, path in files.items()}
    manifest.write_text(json.dumps({"format_version": 1, "files": hashes}, indent=1) + "\n")
