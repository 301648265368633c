"""What an audit of the census costs, beside its point values alone from pandas and scikit-learn."""

import sys

import pandas as pd

from studies.common.datasets import CENSUS, CENSUS_FILE
from studies.common.results import Measurements
from studies.common.timing import CHECKOUT, FAULTLINE, Workspace, measure_command
from studies.config import CensusCost

# By subgroup, with no intervals, tests, figures or report.
_PEER_SCRIPT = """
import sys, pandas as pd
from sklearn import metrics

table = pd.read_csv(sys.argv[1])
for keys in ([], ["SEX"], ["DIS"], [pd.cut(table["AGEP"], [-1, 24, 44, 64, 200])]):
    for _, rows in table.groupby(["year", *keys], observed=True):
        metrics.classification_report(rows["employed"], rows["prediction"], zero_division=0)
        metrics.roc_auc_score(rows["employed"], rows["predicted_probability"])
        metrics.average_precision_score(rows["employed"], rows["predicted_probability"])
"""


def measure(_settings: CensusCost, workspace: Workspace) -> Measurements:
    folder = workspace.folders[CENSUS]
    config = CHECKOUT / "studies/census_cost.yaml"
    run = [*FAULTLINE, "run", config, "--cores", 2, "--config", f"data={folder.parent}"]
    ours = measure_command(run, workspace.scratch)
    script = [sys.executable, "-c", _PEER_SCRIPT, folder / CENSUS_FILE]
    peer = measure_command(script, workspace.scratch)

    table = pd.DataFrame({"unit": ["s", "MB"], "ours": ours, "peer": peer})
    verdicts = [
        f"{row.ours:.0f} {row.unit}: {row.ours / row.peer:.1f} times the {row.peer:.0f} {row.unit} "
        "of pandas and scikit-learn."
        for row in table.itertuples()
    ]
    return Measurements(table, verdicts)
