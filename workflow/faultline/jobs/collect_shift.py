import json
from pathlib import Path

import pandas as pd

from faultline.data.results import write_result

_KEYS = ["candidate", "test", "distance", "calibration"]
# Spelled out for tables that no test has filled.
_DISTANCES = [*_KEYS, "pair", "value"]
_NOISE = [*_KEYS, "noise", "draw", "criterion_value", "threshold", "value"]


def collect_shift_tests(results: list[Path], tests: Path, distances: Path, noise: Path) -> None:
    found = [json.loads(path.read_text()) for path in results]
    for name, columns, path in (
        ("tests", None, tests),
        ("distances", _DISTANCES, distances),
        ("noise", _NOISE, noise),
    ):
        write_result(
            pd.DataFrame([row for one in found for row in one[name]], columns=columns), path
        )
