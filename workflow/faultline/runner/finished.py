"""An audit's finished results, opened again."""

import json
import os
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path

import pandas as pd

from faultline.auditing.findings import FORMAT, Finding
from faultline.auditing.results import Results
from faultline.auditing.tables import TableFile
from faultline.digests import file_digest
from faultline.errors import FaultlineError, listing, suggestion
from faultline.layout import ANONYMOUS_FINDINGS, ANONYMOUS_REPORT, Layout
from faultline.report.findings import load_results
from faultline.runner.outputs import TABLES

_NOTHING_FOUND = "Nothing was found."


@dataclass(frozen=True, repr=False)
class FinishedAudit:
    findings: list[Finding]
    """Worst first, each with the keys of findings.json as attributes."""
    report: Path
    _hashes: dict[str, str] = field(default_factory=dict)  # of its files, from manifest.json

    @property
    def anonymous_report(self) -> Path | None:
        """The report with no sample in it. None for results from before there was one."""
        return self.report.with_name(ANONYMOUS_REPORT) if ANONYMOUS_REPORT in self._hashes else None

    def table(self, name: str) -> pd.DataFrame:
        """One of the audit's tables, such as `performance` or `shift/tests`."""
        folder = self.report.parent
        name = name.removesuffix(".csv")
        available = [table for table in TABLES if f"{table}.csv" in self._hashes]
        if name not in available:
            remedy = suggestion(name, available, 80)
            raise FaultlineError(f"{folder} has no table {name!r}. {remedy}")
        _check_unchanged(folder, f"{name}.csv", self._hashes)
        return TableFile(folder / f"{name}.csv", name, TABLES[name].columns).read()

    def __repr__(self) -> str:
        lines = [f"{finding.grade}: {finding.title}" for finding in self.findings]
        return "\n".join([*(lines or [_NOTHING_FOUND]), f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        rows = "".join(map(_html_row, self.findings))
        findings = f"<table>{rows}</table>" if rows else f"<p>{_NOTHING_FOUND}</p>"
        ending = f"<p>The evidence, and what was not checked: {escape(str(self.report))}</p>"
        return f"<div class='tex2jax_ignore mathjax_ignore'>{findings}{ending}</div>"


def _html_row(finding: Finding) -> str:
    return (
        f"<tr><th>{finding.grade}</th>"
        f"<td style='text-align: left'><b>{escape(finding.title)}</b>"
        f"<br>{escape(finding.summary)}"
        f"<br><i>{escape(finding.next_step)}</i></td></tr>"
    )


def _check_unchanged(folder: Path, file: str, hashes: dict[str, str]) -> None:
    if file_digest(folder / file) != hashes.get(file):
        raise FaultlineError(
            f"{folder / file} is not as the last finished run left it. Run the audit again, and "
            "load it once that has ended."
        )


def load(folder: str | os.PathLike[str]) -> FinishedAudit:
    """Open the results in `<results>/<audit>`. Nothing is run."""
    folder = Path(folder).absolute()
    if not (folder / "report.html").is_file():
        audits = sorted(report.parent.name for report in folder.glob("*/report.html"))
        remedy = (
            f"Name one of its folders: {listing(audits)}." if audits else "Run the audit first."
        )
        raise FaultlineError(f"{folder} holds no finished audit. {remedy}")
    manifest = folder / "manifest.json"
    try:
        hashes = dict(json.loads(manifest.read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FaultlineError(f"{manifest} is damaged or missing. Run the audit again.") from error
    for file in [*hashes, "findings.json"]:
        _check_unchanged(folder, file, hashes)
    findings = FORMAT.validate_json((folder / "findings.json").read_bytes())
    return FinishedAudit(findings, folder / "report.html", hashes)


def shareable_findings(audit: FinishedAudit) -> list[Finding]:
    """Each of its findings in the words of the anonymous report, in the same order."""
    if ANONYMOUS_FINDINGS in audit._hashes:
        return FORMAT.validate_json(audit.report.with_name(ANONYMOUS_FINDINGS).read_bytes())
    # Results of an earlier release have no such words, so only the kind and the dataset are told.
    return [
        replace(each, title=" in ".join(filter(None, [each.kind, each.dataset])), chart=None)
        for each in audit.findings
    ]


def results_of(audit: FinishedAudit) -> Results:
    """As its findings saw them, with any cache files that are still beside the results."""
    folder = audit.report.parent
    tables = [
        TableFile(folder / f"{name}.csv", name, table.columns)
        for name, table in TABLES.items()
        if f"{name}.csv" in audit._hashes
    ]
    cache = Path(Layout(str(folder.parent)).work(folder.name))
    files = [*cache.glob("*"), *cache.glob("*/*")]
    return load_results(folder / "provenance.json", cache, tables, files)
