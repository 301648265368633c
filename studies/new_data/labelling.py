"""How many random labels do 50 chosen ones stand for, and do their intervals hold?"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from faultline.arrays import Array
from studies.common.domains import Domain
from studies.common.results import Row, Verdict
from studies.common.stages import LABEL_BUDGET, draw_selections, weighted_accuracy
from studies.new_data.shifts import draw_shifts

_N_DRAWS = 100
# How each column is summed up over the shifts. `worth` is in random labels for each chosen one.
_AGGREGATES = {"error": "mean", "worth": "median", "covered": "mean", "width": "mean"}


def _ppi_accuracy(correct: Array, confidence: Array, rng: np.random.Generator) -> Array:
    """Prediction-powered inference on random labels: the accuracy and its interval's ends."""
    try:
        from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
    except ImportError:
        return np.full(3, np.nan)
    labelled, rest = np.split(rng.permutation(len(correct)), [LABEL_BUDGET])
    data = correct[labelled].astype(float), confidence[labelled], confidence[rest]
    return np.ravel([ppi_mean_pointestimate(*data), *ppi_mean_ci(*data, alpha=0.05)])


def _score_estimates(estimates: Array, correct: Array) -> Row:
    """`estimates` has a row for each draw: the accuracy and its interval's ends."""
    errors, low, high = (estimates - correct.mean()).T
    # So many random labels, drawn without replacement, have the same squared error.
    effective_size = 1 / (np.mean(errors**2) / correct.var(ddof=1) + 1 / len(correct))
    covered = np.where(np.isnan(low), np.nan, (low <= 0) & (high >= 0))
    return {
        "error": np.abs(errors).mean(),
        "worth": effective_size / LABEL_BUDGET,
        "covered": np.mean(covered),
        "width": np.mean(high - low),
    }


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for shift in draw_shifts(domain, rng):
        predictions = shift.candidate.predictions
        correct = predictions.truth == predictions.predicted
        if len(correct) < 2 * LABEL_BUDGET:
            continue
        draws = islice(draw_selections(shift.reference, shift.candidate, rng), _N_DRAWS)
        chosen = [weighted_accuracy(predictions, selection) for selection in draws]
        by_ppi = [_ppi_accuracy(correct, predictions.confidence(), rng) for _ in range(_N_DRAWS)]
        ppi_scores = _score_estimates(np.array(by_ppi), correct)
        yield {
            "case": shift.name,
            "kind": shift.kind,
            **_score_estimates(np.array(chosen), correct),
            **{f"ppi_{column}": value for column, value in ppi_scores.items()},
        }


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    aggregates = _AGGREGATES | {f"ppi_{column}": how for column, how in _AGGREGATES.items()}
    by_domain = runs.groupby("domain").agg(aggregates)
    overall = runs.groupby(["all"] * len(runs)).agg(aggregates)
    return pd.concat([by_domain, overall]).reset_index(names="among")


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    overall = summarise(runs).iloc[-1].fillna(np.nan)
    detail = f"{overall['covered']:.1%}, and {overall['ppi_covered']:.1%} by ppi-python"
    yield Verdict("Intervals from 50 labels that hold", overall["covered"], 0.93, detail)
    detail = f"{overall['worth']:.2f}, and {overall['ppi_worth']:.2f} by ppi-python"
    yield Verdict("Random labels that one chosen label is worth", overall["worth"], None, detail)
