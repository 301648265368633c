"""Repeated draws from real embeddings: false alarms, power, and the Dirichlet ablation."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, read_result, write_result
from faultline.data.cells import fold
from faultline.data.samples import load_samples
from faultline.parallel import ordered_map
from faultline.shift import energy_distance, perturbation_test, subsample_test
from faultline.stages.shift.config import Shift
from faultline.stats.sampling import derive_seed
from faultline.user_code import short_name
from studies.common.results import Row
from studies.common.stages import standardise_together

_CALIBRATIONS = ("permutation", "published")
_PUBLISHED_REPEATS = 5
_ABLATION_RUNS = 20
_ABLATION_SUBSAMPLES = (25, 50, 100)
_MAX_ABLATION_REFERENCE = 10_000


class Points(NamedTuple):
    embeddings: Array  # (n_samples, n_dimensions)
    ids: Array  # (n_samples,), numbered from 0

    def of_first_ids(self, order: Array, max_rows: int) -> "Points":
        """The rows of as many of the ids in `order` as fit, but of one at least."""
        total_rows = np.cumsum(np.bincount(self.ids)[order])
        n_ids = max(1, int(np.searchsorted(total_rows, max_rows, side="right")))
        rows = np.flatnonzero(np.isin(self.ids, order[:n_ids]))
        return Points(self.embeddings[rows], self.ids[rows])


def run_trial(
    reference: Points, candidate: Points | None, options: Shift, n_points: int, seed: int
) -> Iterator[Row]:
    """Run every test on one draw a side.

    Without a candidate, both sides come from the reference and share no id.
    """
    rng = np.random.default_rng(seed)
    x_order = rng.permutation(reference.ids.max() + 1)
    if candidate is None:
        candidate = reference
        x_order, y_order = np.array_split(x_order, 2)
    else:
        y_order = rng.permutation(candidate.ids.max() + 1)
    x, x_ids = reference.of_first_ids(x_order, n_points)
    y, y_ids = candidate.of_first_ids(y_order, n_points)

    for test, distance, calibration in product(options.tests, options.distances, _CALIBRATIONS):
        keywords: dict[str, Any] = {"calibration": calibration, "level": options.level}
        if calibration == "published":
            keywords["subsample"] = max(2, min(len(x), len(y)) // 2)
            keywords["repeats"] = _PUBLISHED_REPEATS
        elif test == "subsample":
            keywords |= {"pairs": 2, "repeats": 1}  # more would serve only the Fit Score
        run_test = subsample_test if test == "subsample" else perturbation_test
        result = run_test(x, y, distance, seed, x_ids=x_ids, y_ids=y_ids, **keywords)
        yield {
            "test": test,
            "distance": short_name(distance),
            "calibration": calibration,
            "shifted": bool(result.shifted),
        }


def run_trials(
    audit: str,
    reference: str,
    candidate: str,
    options: Shift,
    n_trials: int,
    n_points: int,
    seed: int,
    embeddings: tuple[Path, Path],
    samples: tuple[Path, Path],
    rows: Path,
) -> None:
    x = Points(np.load(embeddings[0], "r"), load_samples(samples[0]).id_codes())
    y = Points(np.load(embeddings[1], "r"), load_samples(samples[1]).id_codes())
    pair = {"data": audit, "reference": reference, "candidate": candidate}

    def run(number: int) -> list[Row]:
        trial_seed = derive_seed(seed, audit, reference, candidate, number)
        outcomes = run_trial(
            x, None if candidate == reference else y, options, n_points, trial_seed
        )
        return [{**pair, **outcome} for outcome in outcomes]

    trials = ordered_map(run, range(n_trials), 1)
    rows.write_text(json.dumps([row for trial in trials for row in trial]))


def _detect_reweighting(
    x: Array,
    y: Array,
    y_classes: Array,
    y_correct: Array,
    concentration: float,
    distance: str,
    seed: int,
) -> Iterator[Row]:
    """The share of runs that detect one Dirichlet draw of the weights of the classes in `y`."""
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(y_classes.max() + 1, concentration))
    kept = rng.random(len(y)) < (weights / weights.max())[y_classes]
    x = x[np.sort(rng.permutation(len(x))[:_MAX_ABLATION_REFERENCE])]
    y = y[kept]

    def subsamples(size: int) -> tuple[Array, Array]:
        return x[rng.permutation(len(x))[:size]], y[rng.permutation(len(y))[:size]]

    x_large, y_large = subsamples(1000)
    standardise = standardise_together(x, y)
    draw: Row = {
        "concentration": concentration,
        "energy": energy_distance(standardise(x_large), standardise(y_large)),
        "raw_energy": energy_distance(x_large, y_large),
        "accuracy": y_correct[kept].mean(),
    }
    for size in _ABLATION_SUBSAMPLES:
        published = subsample_test(
            x, y, distance, seed, calibration="published", subsample=size, repeats=_ABLATION_RUNS
        )
        n_detected = {"permutation": 0, "published": published.yes}
        for run in range(_ABLATION_RUNS):
            result = subsample_test(*subsamples(size), distance, seed + run, pairs=2, repeats=1)
            n_detected["permutation"] += bool(result.shifted)
        for calibration, count in n_detected.items():
            yield draw | {
                "distance": distance,
                "subsample": size,
                "calibration": calibration,
                "detected": count / _ABLATION_RUNS,
            }


def run_ablation(
    candidate: str,
    distance: str,
    n_concentrations: int,
    seed: int,
    embeddings: tuple[Path, Path],
    samples: Path,
    predictions: TableFile,
    table: Path,
) -> None:
    labels = np.array([fold(label) for label in load_samples(samples).labels or []])
    labelled = labels != ""
    x = np.load(embeddings[0], "r")
    y = np.load(embeddings[1], "r")[labelled]
    _, y_classes = np.unique(labels[labelled], return_inverse=True)
    predicted = predictions.read()
    predicted = predicted[predicted["dataset"] == candidate][labelled]
    y_correct = (predicted["label"] == predicted["predicted"]).to_numpy()

    def run(concentration: float) -> pd.DataFrame:
        draw_seed = derive_seed(seed, "ablation", concentration)
        return pd.DataFrame(
            _detect_reweighting(x, y, y_classes, y_correct, concentration, distance, draw_seed)
        )

    concentrations = np.logspace(-1.5, 4, n_concentrations).tolist()
    write_result(pd.concat(ordered_map(run, concentrations, 1)), table)


def join_ablation(parts: list[Path], table: Path) -> None:
    write_result(pd.concat(map(read_result, parts)), table)
