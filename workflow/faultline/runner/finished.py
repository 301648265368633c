"""An audit's finished results, opened from Python."""

import json
import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

from faultline.auditing.findings import FORMAT, Finding
from faultline.auditing.tables import TableFile
from faultline.digests import file_digest
from faultline.errors import FaultlineError, listing, suggestion
from faultline.layout import ANONYMOUS_REPORT
from faultline.runner.outputs import TABLES


@dataclass(frozen=True, repr=False)
class FinishedAudit:
    findings: list[Finding]
    """Worst first, each with the keys of findings.json as attributes."""
    report: Path
    _hashes: dict[str, str] = field(default_factory=dict)

    @property
    def anonymous_report(self) -> Path | None:
        """The report with no sample in it. None for results from before there was one."""
        return self.report.with_name(ANONYMOUS_REPORT) if ANONYMOUS_REPORT in self._hashes else None

    def table(self, name: str) -> pd.DataFrame:
        """One of the audit's tables, such as `performance` or `shift/tests`."""
        known = [one for one in TABLES if f"{one}.csv" in self._hashes]
        if (name := name.removesuffix(".csv")) not in known:
            raise FaultlineError(
                f"{self.report.parent} has no table {name!r}. {suggestion(name, known, 80)}"
            )
        path = _verified(self.report.parent, f"{name}.csv", self._hashes)
        return TableFile(path, name, TABLES[name].columns).read()

    def __repr__(self) -> str:
        lines = [f"{one.severity}: {one.title}" for one in self.findings]
        return "\n".join([*(lines or ["Nothing was found."]), f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{one.severity}</th><td style='text-align: left'><b>{escape(one.title)}</b>"
            f"<br>{escape(one.summary)}<br><i>{escape(one.next_step)}</i></td></tr>"
            for one in self.findings
        )
        found = f"<table>{rows}</table>" if rows else "<p>Nothing was found.</p>"
        ending = f"<p>The evidence, and what was not checked: {escape(str(self.report))}</p>"
        return f"<div class='tex2jax_ignore mathjax_ignore'>{found}{ending}</div>"


def _verified(folder: Path, file: str, hashes: dict[str, str]) -> Path:
    if file_digest(folder / file) != hashes.get(file):
        raise FaultlineError(
            f"{folder / file} is not as the last finished run left it. Run the audit again, and "
            "load it once that has ended."
        )
    return folder / file


def load(folder: str | os.PathLike[str]) -> FinishedAudit:
    """Open the results in `<results>/<audit>`. Nothing is run."""
    folder = Path(folder).absolute()
    if not (folder / "report.html").is_file():
        inside = sorted(report.parent.name for report in folder.glob("*/report.html"))
        remedy = (
            f"Name one of its folders: {listing(inside)}." if inside else "Run the audit first."
        )
        raise FaultlineError(f"{folder} holds no finished audit. {remedy}")
    manifest = folder / "manifest.json"
    try:
        hashes = dict(json.loads(manifest.read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FaultlineError(f"{manifest} is missing or damaged. Run the audit again.") from error
    for file in hashes:
        _verified(folder, file, hashes)
    findings = FORMAT.validate_json(_verified(folder, "findings.json", hashes).read_bytes())
    return FinishedAudit(findings, folder / "report.html", hashes)
