"""The rows of thresholds.csv and predictive_values.csv."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.models.decision import TIE_MARGIN
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import Predictions
from faultline.stats.decision_curves import DecisionMeasures, ScoreTable
from faultline.stats.intervals import Estimate

_TAILS = np.array([0.001, 0.002, 0.005])
_PROBABILITIES = np.concatenate([_TAILS, np.arange(1, 100) / 100, 1 - _TAILS])
_MAX_RANKS = 100


@dataclass(frozen=True)
class Setting:
    """What the measures are for."""

    dataset: str
    unit: str  # `row` or `id`
    prevalence: float | None  # as the audit states it


@dataclass(frozen=True)
class _LabelledColumns:
    prevalence: float
    recall: Estimate
    specificity: Estimate
    precision: Estimate
    npv: Estimate
    net_benefit: Estimate
    net_benefit_of_all: float  # of flagging every sample
    tp_per_1000: float
    fp_per_1000: float
    fn_per_1000: float
    tn_per_1000: float

    @staticmethod
    def of(measures: DecisionMeasures, odds: float) -> "_LabelledColumns":
        positives = 1000 * measures.prevalence
        negatives = 1000 - positives
        found = positives * measures.recall.value if positives else 0.0
        cleared = negatives * measures.specificity.value if negatives else 0.0
        return _LabelledColumns(
            prevalence=measures.prevalence,
            recall=measures.recall,
            specificity=measures.specificity,
            precision=measures.precision,
            npv=measures.npv,
            net_benefit=measures.net_benefit,
            net_benefit_of_all=(positives - odds * negatives) / 1000,
            tp_per_1000=found,
            fp_per_1000=negatives - cleared,
            fn_per_1000=positives - found,
            tn_per_1000=cleared,
        )


@dataclass(frozen=True, kw_only=True)
class ThresholdRow:
    dataset: str
    class_: str
    unit: str
    threshold: float
    in_force: bool
    flagged: float  # the share of the dataset, which needs no labels
    labelled: _LabelledColumns | None


def threshold_grid(reference: Predictions) -> Array:
    """Round probabilities, and more where the scores crowd. For ranks, values that they take."""
    scores = reference.score_at(reference.log_odds - TIE_MARGIN)
    if not reference.has_probabilities:
        return np.unique(np.quantile(scores, np.linspace(0, 1, _MAX_RANKS), method="nearest"))
    quantiles = np.quantile(scores, np.arange(1, 20) / 20)
    low = [float(f"{value:.1g}") for value in quantiles if 1e-9 < value < 0.01]
    return np.unique(np.append(_PROBABILITIES, low))


def _odds(task: Predictions, threshold: float) -> float:
    """What a false positive costs, as this threshold implies. Only a probability implies that."""
    return threshold / (1 - threshold) if task.has_probabilities and threshold < 1 else np.nan


def threshold_rows(setting: Setting, task: Predictions, grid: Array) -> list[ThresholdRow]:
    """The threshold in force comes first, and the others follow in ascending order."""
    in_force = float(task.score_at(task.cut))
    thresholds = np.append(in_force, grid[~np.isclose(grid, in_force, rtol=1e-5, atol=0)])
    cuts = np.append(task.cut, task.cut_at(thresholds[1:]))
    ascending = np.sort(cuts)

    everything = np.arange(len(task.ids))
    counts = np.bincount(
        np.searchsorted(ascending, task.log_odds), task.sample_weight(everything), len(cuts) + 1
    )
    flagged = np.cumsum(counts[::-1])[::-1][1:] / counts.sum()
    rows = np.flatnonzero(task.truth >= 0)
    scores = ScoreTable(
        task.truth[rows] == 1,
        task.log_odds[rows],
        ascending,
        task.ids[rows],
        task.sample_weight(rows),
    )

    table: list[ThresholdRow] = []
    for threshold, index in zip(thresholds, np.searchsorted(ascending, cuts), strict=True):
        labelled = None
        if len(rows):
            odds = _odds(task, threshold)
            labelled = _LabelledColumns.of(scores.measures(index, odds, setting.prevalence), odds)
        table.append(
            ThresholdRow(
                dataset=setting.dataset,
                class_=task.classes[1],
                unit=setting.unit,
                threshold=threshold,
                in_force=not table,
                flagged=flagged[index],
                labelled=labelled,
            )
        )
    return table


@dataclass(frozen=True, kw_only=True)
class PredictiveValues:
    dataset: str
    subgroup: str
    class_: str
    unit: str
    n: int
    prevalence: float
    precision: Estimate
    npv: Estimate
    positive_lr: Estimate
    negative_lr: Estimate
    net_benefit: Estimate


def predictive_values(setting: Setting, task: Predictions) -> Iterator[PredictiveValues]:
    """Of the decisions as they are made, for each subgroup that has labels."""
    odds = _odds(task, float(task.score_at(task.cut)))
    for subgroup, rows, _ in Outcomes.of([task]).subgroups():
        if not len(rows):
            continue
        decisions = ScoreTable(
            task.truth[rows] == 1,
            task.predicted[rows],
            np.array([0.5]),
            task.ids[rows],
            task.sample_weight(rows),
        )
        measures = decisions.measures(0, odds, setting.prevalence)
        yield PredictiveValues(
            dataset=setting.dataset,
            subgroup=subgroup,
            class_=task.classes[1],
            unit=setting.unit,
            n=len(rows),
            prevalence=measures.prevalence,
            precision=measures.precision,
            npv=measures.npv,
            positive_lr=measures.positive_lr,
            negative_lr=measures.negative_lr,
            net_benefit=measures.net_benefit,
        )
