"""How often sound models get a finding, and how often intervals hold, in simulation.

The simulated audits are those of the test suite, on more seeds than a test can afford.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

import numpy as np
import pandas as pd

from studies.common.results import Measurements, Row
from studies.common.timing import CHECKOUT, Workspace
from studies.config import FalseAlarms

_FIRST_SEED = 1000  # the tests use lower ones


def _import_from_tests(name: str) -> ModuleType:
    (path,) = (CHECKOUT / "tests").rglob(f"{name}.py")
    sys.path += [str(CHECKOUT / "tests"), str(path.parent)]
    return import_module(name)


def _false_alarm_rates(n_audits: int) -> Iterator[Row]:
    simulations = _import_from_tests("test_verdict_properties")
    audits = _import_from_tests("in_memory")
    # Each draws a model's predictions, and those of a model to compare it with, if any.
    scenarios = {
        "two datasets, three sites, a second model": lambda rng: simulations.ordinary(rng, 1),
        "the same with four rows an id": lambda rng: simulations.ordinary(rng, 4),
        "30 candidates": lambda rng: (simulations.many_candidates(rng, 0), None),
        "200 subgroups": lambda rng: (simulations.many_subgroups(rng, 0), None),
        "14 labels": lambda rng: (simulations.many_labels(rng, 0), None),
    }
    for name, simulate in scenarios.items():
        n_accused = 0
        for seed in range(_FIRST_SEED, _FIRST_SEED + n_audits):
            predictions, compared = simulate(np.random.default_rng(seed))
            n_accused += bool(audits.serious(audits.judged(predictions, compared=compared)))
        share = n_accused / n_audits
        yield {"scenario": name, "measure": "false alarms", "runs": n_audits, "share": share}


def _interval_coverage(n_runs: int) -> Iterator[Row]:
    coverage = _import_from_tests("test_performance").coverage
    for n_ids, rows_per_id, bad_share in ((100, 1, 0), (25, 8, 0), (20, 50, 0.05)):
        name = f"{n_ids} ids of {rows_per_id} rows, {bad_share:.0%} of them far worse"
        for metric, share in coverage(n_ids, rows_per_id, bad_share, n_runs, _FIRST_SEED).items():
            yield {"scenario": name, "measure": f"{metric} covered", "runs": n_runs, "share": share}


def measure(settings: FalseAlarms, _workspace: Workspace) -> Measurements:
    rows = [*_false_alarm_rates(settings.audits), *_interval_coverage(5 * settings.audits)]
    table = pd.DataFrame(rows)
    verdicts = []
    for scenario, group in table.groupby("scenario", sort=False):
        shares = ", ".join(f"{row.measure} {row.share:.1%}" for row in group.itertuples())
        verdicts.append(f"{scenario}: {shares}, of {group['runs'].iloc[0]:,} runs.")
    return Measurements(table, verdicts)
