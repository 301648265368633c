"""Each topic is a module whose `compare` yields a row for each case and implementation."""

import pandas as pd

from studies.common.results import Measurements
from studies.common.timing import Workspace
from studies.config import OwnCode
from studies.own_code import components_and_folds, dates, encoding

_COLUMNS = ["case", "implementation", "seconds", "result"]


def measure(_settings: OwnCode, _workspace: Workspace) -> Measurements:
    rows = [row for topic in (components_and_folds, dates, encoding) for row in topic.compare()]
    table = pd.DataFrame(rows, columns=_COLUMNS).fillna({"result": ""})
    verdicts = []
    for row in table.itertuples():
        duration = "" if pd.isna(row.seconds) else f"{row.seconds:.3f} s"
        outcome = ", ".join(filter(None, [duration, row.result]))
        verdicts.append(f"{row.case}, {row.implementation}: {outcome}.")
    return Measurements(table, verdicts)
