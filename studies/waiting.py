"""How long a user waits for the first audit of a log, and how that grows with its rows."""

import sys
from pathlib import Path

import pandas as pd

from studies.common.results import Measurements
from studies.common.timing import FAULTLINE, Usage, Workspace, measure_command, time_command
from studies.config import Waiting
from studies.log_check import invent_log

_IMPORTS = (sys.executable, "-c", "import pandas, sklearn, snakemake.api")


def _first_audit(n_rows: int, folder: Path) -> Usage:
    """With the config that `init` writes. Half of the rows are a candidate."""
    folder.mkdir()
    log = invent_log(n_rows)
    log[: n_rows // 2].to_csv(folder / "old.csv", index=False)
    log[n_rows // 2 :].to_csv(folder / "new.csv", index=False)
    time_command([*FAULTLINE, "init", "--table", "old.csv", "--candidate", "new.csv"], folder)
    return measure_command([*FAULTLINE, "run", "faultline.yaml", "--cores", 2], folder)


def measure(settings: Waiting, workspace: Workspace) -> Measurements:
    rows = []
    for n_rows in settings.rows:
        imports = min(time_command(_IMPORTS, workspace.scratch) for _ in range(3))
        usage = _first_audit(n_rows, workspace.scratch / str(n_rows))
        rows.append({"rows": n_rows, **usage._asdict(), "imports_seconds": imports})
    table = pd.DataFrame(rows)
    verdicts = [
        f"{row.rows:,} rows take {row.seconds:.0f} s and {row.peak_mb:.0f} MB. That is "
        f"{row.seconds / row.imports_seconds:.1f} times the {row.imports_seconds:.1f} s of "
        "importing pandas, scikit-learn and Snakemake."
        for row in table.itertuples()
    ]
    return Measurements(table, verdicts)
