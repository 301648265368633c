"""What the findings and the report are both made from."""

import json
from pathlib import Path

from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.stages import all_stages


def gather(
    running: list[str], provenance: Path, cache: Path, tables: list[TableFile], files: list[Path]
) -> tuple[Results, list[Stage]]:
    record = json.loads(provenance.read_bytes())
    (name,) = record["config"]["audits"]
    results = Results(
        name, record, {one.name: one for one in tables}, provenance.parent, cache, files
    )
    return results, [stage for stage in all_stages() if stage.name in running]
