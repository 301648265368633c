"""Each run's measures, and their spread."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, frame_of
from faultline.data.subgroups import subgroup_rows
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.per_id import Pooling, pool_by_id
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stats.metrics import balancing_weights, roc_auc

_KEYS = ["dataset", "subgroup", "class", "metric", "unit"]
_MAX_CLASSES = 20  # that each get a row


@dataclass(frozen=True)
class Measure:
    class_: str  # blank for a measure of all classes
    metric: str
    value: float


@dataclass(frozen=True)
class RunRow:
    dataset: str
    subgroup: str
    unit: str
    run: str
    measure: Measure


@dataclass(frozen=True)
class AgreementRow:
    dataset: str
    n: int
    disputed: float  # the share of the samples that the runs do not all decide alike


def _measures(tasks: list[Predictions], outcomes: Outcomes, rows: Array) -> Iterator[Measure]:
    weights = outcomes.sample_weight(rows)
    y_true, y_pred, _ = outcomes.answers(rows)
    is_right = y_true == y_pred
    balanced = balancing_weights(y_true, outcomes.answer_weights(rows))
    yield Measure("", "accuracy", np.average(outcomes.right[rows], weights=weights))
    yield Measure("", "balanced_accuracy", np.average(is_right, weights=balanced))
    if auc := roc_auc(one_vs_rest_scores(tasks, rows), outcomes.ids[rows], weights):
        yield Measure("", "auc", auc.value)
    if len(outcomes.classes) <= _MAX_CLASSES:
        for code in np.unique(y_true)[::-1]:
            recall = np.average(is_right, weights=balanced * (y_true == code))
            yield Measure(outcomes.classes[code], outcomes.measure(code), recall)


def run_rows(
    dataset: str, run: str, tasks: list[Predictions], outcomes: Outcomes, unit: str
) -> Iterator[RunRow]:
    for subgroup, rows, _ in outcomes.subgroups():
        if len(rows):
            for measure in _measures(tasks, outcomes, rows):
                yield RunRow(dataset, subgroup, unit, run, measure)


def split_into_runs(tasks: list[Predictions], attribute: str) -> dict[str, list[Predictions]]:
    """By the values of a subgroup attribute, which the parts then lack."""
    samples = tasks[0].samples
    cells = {attribute: samples.subgroups[attribute]}
    _, *parts = subgroup_rows(cells, len(samples))
    runs = {}
    for name, rows in parts:
        part = samples.take(rows.tolist())
        del part.subgroups[attribute]
        runs[name] = [task.take(rows, part) for task in tasks]
    return runs


def summarise_runs(runs: pd.DataFrame, audited: str) -> pd.DataFrame:
    """From runs.csv. `audited` names the run that the rest of the audit is about, if one does."""
    spread = runs.groupby(_KEYS, sort=False)["value"].agg(
        runs="size", mean="mean", sd="std", lowest="min", highest="max"
    )
    spread["audited"] = runs[runs["run"] == audited].set_index(_KEYS)["value"]
    return spread.reset_index()


def measure_runs(
    models: dict[str, PredictionFiles],
    by: str | None,
    per_id: Pooling | None,
    runs: TableFile,
    spread: TableFile,
    agreement: TableFile,
) -> None:
    """The audited model comes first. With `by`, it is the only one."""
    audited = next(iter(models))
    unit = "id" if per_id else "row"
    rows: list[RunRow] = []
    agreements = []
    for dataset in models[audited].files:
        if by:
            for name, by_row in split_into_runs(models[audited].load(dataset), by).items():
                tasks = pool_by_id(by_row, per_id)
                rows += run_rows(dataset, name, tasks, Outcomes.of(tasks), unit)
            continue
        decisions = []
        for name, files in models.items():
            tasks = pool_by_id(files.load(dataset), per_id)
            outcomes = Outcomes.of(tasks)
            rows += run_rows(dataset, name, tasks, outcomes, unit)
            decisions.append(outcomes.predicted)
        is_disputed = np.ptp(decisions, axis=0).any(axis=1)
        share = np.average(is_disputed, weights=outcomes.weights)
        agreements.append(AgreementRow(dataset, len(is_disputed), share))
    table = frame_of(rows, runs.names)
    runs.write(table)
    spread.write(summarise_runs(table, "" if by else audited))
    agreement.write(agreements)
