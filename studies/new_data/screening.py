"""A published mammography model on three changed scanners, with 2 % positives.

The predictions are those of Roschewitz et al. (2023), and scanner A is the reference.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from studies.common import stages
from studies.common.models import Outputs, make_predictions
from studies.common.results import Row, Verdict

_THRESHOLD = 0.192  # which balances the two errors on scanner A
_N_DRAWS = 100


def _outputs(rows: pd.DataFrame) -> Outputs:
    probability = rows["probability"].to_numpy()
    margins = scipy.special.logit(probability) - scipy.special.logit(_THRESHOLD)
    logits = np.column_stack([np.zeros(len(rows)), margins])
    predictions = make_predictions(
        rows["malignant"].to_numpy(), logits, pd.factorize(rows["id"])[0]
    )
    return Outputs(predictions, probability[:, None])


def _specificity(outputs: Outputs, is_flagged: Array) -> float:
    return float(np.mean(~is_flagged[outputs.predictions.truth == 0]))


def _score_labelling(reference: Outputs, candidate: Outputs) -> Row:
    task = candidate.predictions
    accuracy = np.mean(task.truth == task.predicted)
    sensitivity = np.mean(task.predicted[task.truth == 1])
    draws = []
    selections = stages.draw_selections(reference, candidate, np.random.default_rng(0))
    for selection in islice(selections, _N_DRAWS):
        by_accuracy = stages.weighted_accuracy(task, selection)
        by_recall = stages.weighted_sensitivity(task, selection)
        draws.append(
            {
                "positives_in_labels": task.truth[selection.weights > 0].sum(),
                "accuracy_covered": by_accuracy.low <= accuracy <= by_accuracy.high,
                "sensitivity_covered": not (
                    by_recall.low > sensitivity or by_recall.high < sensitivity
                ),
            }
        )
    return dict(pd.DataFrame(draws).mean())


def run_trials(folder: Path) -> Iterator[Row]:
    log = pd.read_csv(folder / "predictions.csv.gz")
    scanners = {name: _outputs(rows) for name, rows in log.groupby("scanner")}
    reference = scanners.pop("A")
    for name, candidate in scanners.items():
        estimate = stages.estimate_without_labels(reference, candidate)
        yield {
            "scanner": name,
            "reference_specificity": _specificity(reference, reference.predictions.predicted == 1),
            "specificity": _specificity(candidate, candidate.predictions.predicted == 1),
            "matched_specificity": _specificity(
                candidate, stages.flag_by_quantiles(reference, candidate)
            ),
            **{
                key: estimate[key]
                for key in ("accuracy", "estimate", "estimate_low", "estimate_high")
            },
            **_score_labelling(reference, candidate),
        }


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.drop(columns=["domain", "seed"])


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    miss = (runs["matched_specificity"] - runs["reference_specificity"]).abs().max()
    yield Verdict("Largest miss of a matched specificity", miss, 0.03, f"{100 * miss:.1f} points")
    covered = runs["sensitivity_covered"].mean()
    yield Verdict(
        "Intervals of sensitivity from 50 labels that hold", covered, 0.93, f"{covered:.1%}"
    )
