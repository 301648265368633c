"""How often sound models are accused, how well intervals cover, and what the census costs.

python benchmarks/verdicts.py simulate [AUDITS]
python benchmarks/verdicts.py census FOLDER     # FOLDER holds census_employment/
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
FIRST_SEED = 1000  # the tests use lower ones
# The point values alone, by subgroup, with no intervals, tests, figures or report.
PEER = """
import sys, pandas as pd
from sklearn import metrics
rows = pd.read_csv(sys.argv[1])
for keys in ([], ["SEX"], ["DIS"], [pd.cut(rows["AGEP"], [-1, 24, 44, 64, 200])]):
    for _, own in rows.groupby(["year", *keys], observed=True):
        metrics.classification_report(own["employed"], own["prediction"], zero_division=0)
        metrics.roc_auc_score(own["employed"], own["predicted_probability"])
        metrics.average_precision_score(own["employed"], own["predicted_probability"])
"""


def simulate(audits: int) -> None:
    import test_verdict_properties as cases
    from test_performance import coverage

    from in_memory import judged, serious

    sound = {
        "two datasets, three sites, a second model": lambda rng: cases.ordinary(rng, 1),
        "the same with four rows an id": lambda rng: cases.ordinary(rng, 4),
        "30 candidates": lambda rng: (cases.many_candidates(rng, 0), None),
        "200 subgroups": lambda rng: (cases.many_subgroups(rng, 0), None),
        "14 labels": lambda rng: (cases.many_labels(rng, 0), None),
    }
    for name, make in sound.items():
        made = (make(np.random.default_rng(FIRST_SEED + seed)) for seed in range(audits))
        accused = sum(bool(serious(judged(ours, rival=theirs))) for ours, theirs in made)
        print(f"{name}: {accused} of {audits} sound audits are accused", flush=True)
    for ids, rows, bad in ((100, 1, 0), (25, 8, 0), (20, 50, 0.05)):
        covered = coverage(ids, rows, bad, 5 * audits, FIRST_SEED)
        shares = ", ".join(f"{name} {share:.1%}" for name, share in covered.items())
        print(f"{ids} ids of {rows} rows, {bad:.0%} of them far worse: {shares}", flush=True)


def cost(*command: object) -> tuple[float, float]:
    """Seconds, and the peak megabytes of all its processes together, shared pages counted once."""
    with tempfile.TemporaryDirectory() as folder:
        started, peak = time.perf_counter(), 0
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        run = psutil.Popen([sys.executable, *map(str, command)], cwd=folder, **quiet)
        while run.poll() is None:
            try:
                peak = max(
                    peak, sum(one.memory_full_info().pss for one in (run, *run.children(True)))
                )
            except psutil.Error:  # a job ended meanwhile
                continue
            time.sleep(0.2)
        assert run.returncode == 0
        return time.perf_counter() - started, peak / 1e6


def census(data: Path) -> None:
    config = ROOT / "config/examples/census.yaml"
    ours = cost("-m", "faultline", "run", config, "--cores", 2, "--config", f"data={data}")
    peer = cost("-c", PEER, data / "census_employment/predictions.csv.gz")
    for unit, own, other in zip(("s", "MB"), ours, peer, strict=True):
        print(
            f"{own:.0f} {unit}: {own / other:.1f} times the {other:.0f} {unit} of pandas and "
            "scikit-learn"
        )


if __name__ == "__main__":
    if sys.argv[1] == "census":
        census(Path(sys.argv[2]).resolve())
    else:
        simulate(int(sys.argv[2]) if sys.argv[2:] else 200)
