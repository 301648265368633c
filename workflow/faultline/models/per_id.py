"""One decision for each id, such as a patient, from the decisions on its rows."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.labels import UNLABELLED
from faultline.data.samples import Samples
from faultline.models.predictions import Predictions

Pooling = Literal["max", "mean"]
MIXED = "(mixed)"  # the subgroup of an id whose rows are in several


def pool_by_id(tasks: list[Predictions], pooling: Pooling | None) -> list[Predictions]:
    """Binary predictions with a sample for each id. Without `pooling`, they stay as they are.

    An id is positive if any of its rows is. It has a label only if all its rows do, since one that
    is missing could be the positive one.
    """
    if pooling is None:
        return tasks
    _, first_rows, codes = np.unique(tasks[0].ids, return_index=True, return_inverse=True)
    samples = _pool_samples(tasks[0].samples, first_rows, codes)
    return [_pool_task(task, samples, codes, pooling) for task in tasks]


def _pooled(values: object, codes: Array, how: str) -> Array:
    return pd.Series(values).groupby(codes).agg(how).to_numpy()


def _pool_samples(samples: Samples, first_rows: Array, codes: Array) -> Samples:
    subgroups = {}
    for attribute, cells in samples.subgroups.items():
        is_uniform = _pooled(cells, codes, "nunique") == 1
        first_cells = np.array(cells, object)[first_rows]
        subgroups[attribute] = np.where(is_uniform, first_cells, MIXED).tolist()
    weights = samples.weights and _pooled(samples.weights, codes, "mean").tolist()
    return replace(samples.take(first_rows.tolist()), subgroups=subgroups, weights=weights)


def _pool_task(task: Predictions, samples: Samples, codes: Array, pooling: Pooling) -> Predictions:
    is_labelled = _pooled(task.truth, codes, "min") >= 0
    y_true = np.where(is_labelled, _pooled(task.truth, codes, "max"), UNLABELLED)
    if pooling == "max":
        log_odds = _pooled(task.log_odds, codes, "max")
    else:
        mean_scores = _pooled(task.score_at(task.log_odds), codes, "mean")
        log_odds = _log_odds_of(task, mean_scores)
    decisions = None
    if task.logged_labels is not None:
        decisions = (_pooled(task.logged_labels, codes, pooling) > 0.5).astype(int)
    return replace(
        task,
        samples=samples,
        truth=y_true,
        logits=np.column_stack([np.zeros(len(log_odds)), log_odds - task.cut]),
        ids=np.arange(len(log_odds)),
        normalised=False,
        logged_labels=decisions,
        logged_logits=None,
    )


def _log_odds_of(task: Predictions, scores: Array) -> Array:
    if task.decision and task.decision.score_form == "ranks":
        return task.decision.log_odds_of_ranks(scores)
    scores = scores.clip(1e-38, 1 - 1e-16)
    return np.log(scores) - np.log1p(-scores)
