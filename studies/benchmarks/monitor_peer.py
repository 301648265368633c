"""The monitor beside NannyML's estimate without labels (CBPE), on the census's real event.

    python benchmarks/monitor_peer.py FOLDER PYTHON

FOLDER holds census_employment/. PYTHON is the interpreter of another environment, which has
`nannyml` and `statsmodels`: NannyML needs older libraries than Faultline does.
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from studies.trials import census_event

SIZE = 5000
# As in NannyML's own guide to this data. It tests each feature's drift too, as the monitor does.
PEER = """
import os, sys, time
os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or it reports its use to its makers
import nannyml, pandas as pd
rows, size = pd.read_csv(sys.argv[1]), int(sys.argv[2])
old, new = (rows[(rows["year"] == 2015) == side].reset_index(drop=True) for side in (True, False))
start = time.process_time()
found = nannyml.CBPE(
    y_pred_proba="predicted_probability", y_pred="prediction", y_true="employed", chunk_size=size,
    metrics=["accuracy", "recall"], problem_type="classification_binary",
).fit(old).estimate(new).filter(period="analysis").to_df()
estimated, features = time.process_time(), list(rows.loc[:, "AGEP":"RAC1P"])
nannyml.UnivariateDriftCalculator(
    features, treat_as_categorical=features[1:], chunk_size=size
).fit(old).calculate(new)
pd.DataFrame({
    "harmed": found["accuracy"]["alert"] | found["recall"]["alert"],
    "error": (found["accuracy"]["value"] - found["accuracy"]["realized"]).abs(),
    "seconds": time.process_time() - start, "estimate_seconds": estimated - start,
}).to_csv(sys.stdout, index=False)
"""

if __name__ == "__main__":
    folder = Path(sys.argv[1], "census_employment")
    ours = pd.DataFrame(census_event.watched(folder, SIZE, labelled=False))
    command = [sys.argv[2], "-c", PEER, folder / "predictions.csv.gz", str(SIZE)]
    theirs = pd.read_csv(
        io.BytesIO(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    )
    assert len(theirs) == len(ours)
    for name, rows in (("Faultline", ours), ("NannyML", ours.assign(**theirs))):
        print(name, census_event.summary(rows).round(4).to_string(index=False), sep="\n")
    print(f"NannyML's estimate alone took {np.max(theirs['estimate_seconds']):.1f} s.")
