import json
from pathlib import Path

import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.stages.shift.verdicts import decide


def collect_shift_tests(
    level: float,
    results: list[Path],
    tests: TableFile,
    distances: TableFile,
    noise: TableFile,
    verdicts: TableFile,
) -> None:
    found = [json.loads(path.read_text()) for path in results]
    rows = pd.DataFrame([row for one in found for row in one["tests"]])
    tests.write(rows)
    verdicts.write(decide(rows, level, rows["distance"].nunique()))
    distances.write(row for one in found for row in one["distances"])
    noise.write(row for one in found for row in one["noise"])
