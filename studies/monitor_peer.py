"""The monitor beside NannyML's estimate without labels (CBPE), on the census's real event."""

import io
import subprocess

import pandas as pd
import sklearn.neighbors  # noqa: F401  (only a loaded library's threads can be limited)
from threadpoolctl import threadpool_limits

from studies.common.datasets import CENSUS, CENSUS_FILE
from studies.common.results import Measurements
from studies.common.timing import Workspace
from studies.config import MonitorPeer
from studies.new_data import census_event

_WINDOW_SIZE = 5000
# This runs in another environment, since NannyML needs older libraries than Faultline does. It
# follows NannyML's own guide to this data, and tests each feature's drift too, as the monitor does.
_NANNYML_SCRIPT = """
import os, sys, time
os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or it reports its use to its makers
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import nannyml, pandas as pd

table = pd.read_csv(sys.argv[1])
size = int(sys.argv[2])
reference = table[table["year"] == 2015].reset_index(drop=True)
analysis = table[table["year"] != 2015].reset_index(drop=True)
features = list(table.loc[:, "AGEP":"RAC1P"])

start = time.process_time()
estimator = nannyml.CBPE(
    y_pred_proba="predicted_probability", y_pred="prediction", y_true="employed", chunk_size=size,
    metrics=["accuracy", "recall"], problem_type="classification_binary",
)
result = estimator.fit(reference).estimate(analysis).filter(period="analysis").to_df()
estimate_seconds = time.process_time() - start
drift = nannyml.UnivariateDriftCalculator(
    features, treat_as_categorical=features[1:], chunk_size=size
)
drift.fit(reference).calculate(analysis)
pd.DataFrame({
    "harmed": result["accuracy"]["alert"] | result["recall"]["alert"],
    "error": (result["accuracy"]["value"] - result["accuracy"]["realized"]).abs(),
    "seconds": time.process_time() - start,
    "estimate_seconds": estimate_seconds,
}).to_csv(sys.stdout, index=False)
"""


def measure(settings: MonitorPeer, workspace: Workspace) -> Measurements:
    folder = workspace.folders[CENSUS]
    with threadpool_limits(1):  # as in a job. Threads that wait would count as processor time
        windows = pd.DataFrame(census_event.monitor_census(folder, _WINDOW_SIZE, labelled=False))
    command = [settings.python, "-c", _NANNYML_SCRIPT, str(folder / CENSUS_FILE), str(_WINDOW_SIZE)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    nannyml = pd.read_csv(io.BytesIO(output))
    assert len(nannyml) == len(windows)

    summaries = {
        "Faultline": census_event.summarise(windows),
        "NannyML": census_event.summarise(windows.assign(**nannyml)),
    }
    table = pd.concat(summaries, names=["tool"]).reset_index(level=0)
    verdicts = [
        f"{row.tool} marks {row.found} of the event's {row.event} windows and {row.others} others, "
        f"is off by {100 * row.error:.2f} points on average, and takes {row.seconds:.1f} s."
        for row in table.itertuples()
    ]
    verdicts.append(f"NannyML's estimate alone takes {nannyml['estimate_seconds'].max():.1f} s.")
    return Measurements(table, verdicts)
