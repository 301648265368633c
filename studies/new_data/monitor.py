"""Does the monitor stay quiet over 100 windows in which nothing changes, and find planted harm?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from studies.common.domains import Domain
from studies.common.models import Outputs, make_predictions
from studies.common.results import Row, Verdict
from studies.common.stages import WindowMonitor

_N_WINDOWS = 100
_N_RUNS = 5
_SIZES = ((500, 100), (2000, 500))  # of the reference and of a window


def _run_trial(pool: Outputs, n_reference: int, window_size: int, rng: np.random.Generator) -> Row:
    """Both sides are drawn with replacement from one pool, so that they truly do not differ."""
    y_true = pool.predictions.truth
    logits = pool.predictions.logits
    reference = rng.choice(len(y_true), n_reference)
    windows = rng.choice(len(y_true), (_N_WINDOWS, window_size))
    predictions = make_predictions(y_true[reference], logits[reference])
    monitor = WindowMonitor(Outputs(predictions, pool.embeddings[reference]), tabular=False)

    def state(rows: Array, labels: Array) -> str:
        ids = np.arange(len(rows))
        return monitor.judge(logits[rows], pool.embeddings[rows], ids, labels).state

    states = {state(rows, y_true[rows]) for rows in windows}
    # For the harm, three labels in ten change their meaning.
    changed = rng.random(window_size) < 0.3
    harmed_labels = (y_true[windows[0]] + changed) % len(predictions.classes)
    return {
        "window": window_size,
        "alarm": states != {"steady"},
        "found": state(windows[0], harmed_labels) == "harmed",
    }


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    train, test = domain.split(rng, 0.4, 6000)
    model = domain.fit_rows(train, domain.fine_labels, rng)
    pool = domain.evaluate_rows(model, test, domain.fine_labels)
    for n_reference, window_size in _SIZES * _N_RUNS:
        yield _run_trial(pool, n_reference, window_size, rng)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["domain", "window"])
    counts = groups.agg(runs=("alarm", "size"), alarms=("alarm", "sum"), found=("found", "sum"))
    return counts.reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    yield Verdict.of_share("Runs of 100 steady windows with a false alarm", runs["alarm"], 0.05)
    yield Verdict.of_share("Windows with three labels in ten changed that are found", runs["found"])
