"""The tables on a binary model's risks: risk_calibration.csv and risk_curve.csv."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.stages.performance.calibration import class_priors
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion
from faultline.stats.risk import RiskCalibration, assess_risk, calibration_curve

_FAR_OFF = 1.5  # the factor by which the mean risk must surely miss the observed share


@dataclass(frozen=True)
class RiskRow:
    dataset: str
    subgroup: str
    class_: str
    n: int
    calibration: RiskCalibration
    far_off: bool | None = None  # only whole datasets are judged
    far_off_at_own_mix: bool | None = None


@dataclass(frozen=True)
class RiskCurveRow:
    dataset: str
    risk: float
    observed: Estimate


def predicts_risk(tasks: list[Predictions]) -> bool:
    return len(tasks) == 1 and len(tasks[0].classes) == 2 and tasks[0].has_probabilities


def _arrays(task: Predictions, rows: Array) -> tuple[Array, Array, Array, Array | None]:
    """`y_true`, `log_odds`, `groups` and `sample_weight`."""
    return task.truth[rows] == 1, task.scores(1, rows), task.ids[rows], task.sample_weight(rows)


def risk_rows(dataset: str, task: Predictions, reference_priors: Array | None) -> Iterator[RiskRow]:
    """`reference_priors` are None for the reference itself."""
    for subgroup, rows, _ in Outcomes.of([task]).subgroups():
        if not len(rows):
            continue
        calibration = assess_risk(*_arrays(task, rows))
        far_off = at_own_mix = None
        if subgroup == "all":
            far_off = _is_far_off(task, rows, prior_shift=0)
            at_own_mix = far_off and _is_far_off(task, rows, _prior_shift(task, reference_priors))
        yield RiskRow(
            dataset, subgroup, task.classes[1], len(rows), calibration, far_off, at_own_mix
        )


def _prior_shift(task: Predictions, reference_priors: Array | None) -> float:
    """What a new prevalence, and nothing else, would add to the log-odds."""
    if reference_priors is None:
        return 0
    prevalences = [class_priors([task])[0, 1], reference_priors[0, 1]]
    return -float(np.diff(scipy.special.logit(prevalences))[0])


def _is_far_off(task: Predictions, rows: Array, prior_shift: float) -> bool:
    y_true, log_odds, groups, weights = _arrays(task, rows)
    mean_risk = np.average(scipy.special.expit(log_odds + prior_shift), weights=weights)
    observed = Proportion.of(y_true, groups, weights).interval(FAMILY_LEVEL / 2)
    return bool(mean_risk >= _FAR_OFF * observed.high or observed.low >= _FAR_OFF * mean_risk)


def risk_curve_rows(dataset: str, task: Predictions) -> Iterator[RiskCurveRow]:
    rows = np.flatnonzero(task.truth >= 0)
    for point in calibration_curve(*_arrays(task, rows)):
        yield RiskCurveRow(dataset, point.risk, point.observed)
