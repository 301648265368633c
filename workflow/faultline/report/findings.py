"""The job that collects every stage's findings."""

import json
from pathlib import Path

from faultline.core.findings import FORMAT, Finding, NotChecked
from faultline.core.grading import worst_first
from faultline.core.tables import TableFile
from faultline.report.sources import gather


def collect_findings(
    running: list[str], omitted: list[str], cache: Path, provenance: Path, tables: list[TableFile],
    files: list[Path], findings: Path, left_out: Path,
) -> None:  # fmt: skip
    """`omitted` says which stages do not run, and `left_out` gets all that was not checked."""
    results, stages = gather(running, provenance, cache, tables, files)
    said = [
        one for stage in stages if stage.findings for one in stage.load(stage.findings)(results)
    ]
    found = worst_first([one for one in said if isinstance(one, Finding)])
    findings.write_bytes(FORMAT.dump_json(found, indent=1) + b"\n")
    left_out.write_text(
        json.dumps(omitted + [one.text for one in said if isinstance(one, NotChecked)])
    )
