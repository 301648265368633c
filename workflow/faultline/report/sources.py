"""What the findings and the report are both made from."""

import json
from pathlib import Path

import pandas as pd

from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.auditing.tables import TableFile
from faultline.config.scope import Scope
from faultline.stages import all_stages
from faultline.stages.config import Config


def gather(
    running: list[str], provenance: Path, cache: Path, tables: list[TableFile], files: list[Path]
) -> tuple[Results, list[Stage]]:
    record = json.loads(provenance.read_bytes())
    (name,) = record["config"]["audits"]
    scope = Scope(Config.model_validate(record["config"]), name)
    tables_by_name: dict[str, TableFile | pd.DataFrame] = {table.name: table for table in tables}
    results = Results(scope, record, tables_by_name, provenance.parent, cache, files)
    return results, [stage for stage in all_stages() if stage.name in running]
