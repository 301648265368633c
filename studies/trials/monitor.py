"""Does the monitor stay quiet over 100 windows in which nothing changes, and find planted harm?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.monitor.config import Monitor
from faultline.stages.monitor.states import Watch
from faultline.stats.estimation.estimator import ModelOutputs
from studies.trials.domains import Domain, predictions_of
from studies.trials.verdicts import Row, counted_share

_WINDOWS, _RUNS = 100, 5
_SIZES = ((500, 100), (2000, 500))  # of the reference and of a window


def trials(_: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    """Both sides are drawn with replacement from one pool, so that they truly do not differ."""
    fitted, pool = domain.split(rng, 0.4, 6000)
    model = domain.fit(domain.take(fitted), domain.finest[fitted], int(rng.integers(2**32)))
    task, vectors = model.evaluate(domain.take(pool), domain.finest[pool])

    def state(watch: Watch, rows: Array, truth: Array) -> str:
        return watch.judge(
            ModelOutputs(task.logits[rows], vectors[rows], np.arange(len(rows)), truth)
        )["state"]

    for reference, size in _SIZES * _RUNS:
        old, windows = rng.choice(len(pool), reference), rng.choice(len(pool), (_WINDOWS, size))
        watch = Watch(
            predictions_of(task.truth[old], task.logits[old]),
            vectors[old],
            Monitor().tolerance,
            features=False,
        )
        states = {state(watch, rows, task.truth[rows]) for rows in windows}
        # For the harm, three labels in ten change their meaning.
        truth = (task.truth[windows[0]] + (rng.random(size) < 0.3)) % len(task.classes)
        yield {
            "window": size,
            "alarm": states != {"steady"},
            "found": state(watch, windows[0], truth) == "harmed",
        }


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["domain", "window"])
    return groups.agg(
        runs=("alarm", "size"), alarms=("alarm", "sum"), found=("found", "sum")
    ).reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    yield counted_share("Runs of 100 steady windows with a false alarm", runs["alarm"], 0.05)
    yield counted_share("Windows with three labels in ten changed that are found", runs["found"])
