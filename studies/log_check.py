"""How long `faultline check` takes on a large log, beside `pandas.read_csv` of the same file."""

import numpy as np
import pandas as pd
from scipy.special import expit

from studies.common.results import Measurements
from studies.common.timing import FAULTLINE, Workspace, time_call, time_command
from studies.config import LogCheck

_N_ROUNDS = 5


def invent_log(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=n_rows)
    y_proba = expit(2 * rng.normal(2 * y_true - 1)).round(5)
    return pd.DataFrame(
        {
            "request_id": [f"r{index:07}" for index in range(n_rows)],
            "label": y_true,
            "score": y_proba,
            "prediction": (y_proba > 0.4).astype(int),
            "site": rng.choice(["north", "south", "east"], n_rows),
            "amount": rng.lognormal(4, size=n_rows).round(2),
            "tenure": rng.normal(20, 4, n_rows).round(2),
        }
    )


def measure(settings: LogCheck, workspace: Workspace) -> Measurements:
    """The check starts cold, with its imports. pandas is timed once it is imported."""
    log = workspace.scratch / "log.csv"
    invent_log(settings.rows).to_csv(log, index=False)
    time_command([*FAULTLINE, "init", "--table", log.name], workspace.scratch)
    rounds = [
        {
            "check_seconds": time_command([*FAULTLINE, "check", "faultline.yaml"], log.parent),
            "read_csv_seconds": time_call(lambda: pd.read_csv(log)),
        }
        for _ in range(_N_ROUNDS)
    ]
    table = pd.DataFrame(rounds)
    ours, peer = table.median()
    verdict = (
        f"{settings.rows:,} rows are checked in {ours:.1f} s, and pandas reads them in "
        f"{peer:.2f} s. Three times that and two seconds is {3 * peer + 2:.1f} s."
    )
    return Measurements(table, [verdict])
