"""What a slice is: its description, its errors beside similar samples, and any known cause."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.traits import COMPARATIVES, describe_differences
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.stages.slices.search import MIN_MEMBERS, Group, meets_all
from faultline.stats.components import nearest_neighbours

_MAX_PAIRS = 24
_MOST = 0.75  # the share of a slice's errors that a cause must cover
_CALIBRATION_TOLERANCE = 0.05
_WRONG_LABEL_SCORE = 0.4  # the mean over a slice's errors, from which its labels are to blame


def class_name(group: Group) -> str:
    stratum = group.stratum
    return "" if stratum.class_index is None else stratum.task.classes[stratum.class_index]


def _noun(group: Group) -> str:
    name = class_name(group)
    return f"“{name}” samples" if name else "samples"


def _samples_where(group: Group, conditions: Iterable[str]) -> str:
    return f"{_noun(group)} where {' and '.join(conditions)}"


def _describe_cluster(group: Group, traits: pd.DataFrame, *, with_words: bool) -> str:
    """By two ways in which it differs from the rest of its stratum, or "" if there are none."""
    samples = group.stratum.task.samples
    members = group.indices
    rest = group.stratum.indices[~group.is_member]
    texts = None
    if samples.text and with_words:
        texts = [samples.sources[i] for i in members], [samples.sources[i] for i in rest]
    phrases = describe_differences(traits.iloc[members], traits.iloc[rest], texts)[:2]
    return f"similar {_noun(group)} that are {' and '.join(phrases)}" if phrases else ""


def describe(group: Group, traits: pd.DataFrame) -> str:
    """A phrase that can follow "The model fails on"."""
    if group.conditions:
        return _samples_where(group, map(str, group.conditions))
    description = _describe_cluster(group, traits, with_words=True)
    return description or f"one kind of similar {_noun(group)}, which no measured trait sets apart"


def describe_anonymously(group: Group, traits: pd.DataFrame) -> str:
    """By subgroups and measured properties, with no word of a text and no value of a feature."""
    samples = group.stratum.task.samples
    measured = [] if kind_of_dataset(samples) is ROWS else list(COMPARATIVES)
    public = traits.columns.intersection([*samples.subgroups, *measured])
    if group.conditions:
        conditions = [
            str(condition) if condition.trait in public else condition.without_value()
            for condition in group.conditions
        ]
        return _samples_where(group, conditions)
    description = _describe_cluster(group, traits[public], with_words=False)
    return description or f"one kind of similar {_noun(group)}"


def _most_confident_errors(group: Group) -> Array:
    task = group.stratum.task
    margins = [
        log_proba.max(axis=1) - log_proba[np.arange(len(indices)), task.truth[indices]]
        for indices, log_proba in task.iter_log_probabilities(group.error_indices)
    ]
    return group.error_indices[np.argsort(-np.concatenate(margins), kind="stable")[:_MAX_PAIRS]]


def nearest_correct(group: Group, points: Array | None) -> dict[int, int]:
    """For the most confident errors: the nearest correct sample of their class, outside it."""
    if points is None:
        return {}
    y_true = group.stratum.task.truth
    correct = group.stratum.indices[~group.is_member & ~group.stratum.is_error]
    errors = _most_confident_errors(group)
    nearest: dict[int, int] = {}
    for label in np.unique(y_true[errors]):
        queries = errors[y_true[errors] == label]
        pool = correct[y_true[correct] == label]
        if len(pool):
            neighbours = pool[nearest_neighbours(points[queries], points[pool], 1)[:, 0]]
            nearest.update(zip(queries, neighbours, strict=True))
    return {index: nearest[index] for index in errors if index in nearest}


@dataclass(frozen=True)
class KnownProblems:
    """What other stages have found in one dataset. The series are indexed by its table's rows."""

    subgroups: list[str] = field(default_factory=list)  # the weak ones, as attribute=value
    shortcuts: dict[str, pd.Series] = field(default_factory=dict)  # is it present, where inspected
    wrong_labels: pd.Series | None = None  # their scores, if there are many


@dataclass(frozen=True)
class Cause:
    kind: Literal["", "wrong_labels", "shortcut_absent", "shortcut_present", "subgroup", "foreseen"]
    name: str = ""  # of the shortcut or the subgroup


def _is_explained_by(group: Group, has_cause: Array, is_inspected: Array) -> bool:
    """Whether the slice's errors have the cause, and the others that have it are weak too, or few.

    Both arrays have an entry for each sample of the stratum.
    """
    is_member = group.is_member[is_inspected]
    is_error = group.stratum.is_error[is_inspected]
    has_cause = has_cause[is_inspected]
    if is_member.sum() < MIN_MEMBERS or not is_error[is_member].any():
        return False
    if has_cause[is_member & is_error].mean() < _MOST or has_cause.mean() > _MOST:
        return False
    if is_member[has_cause].mean() >= 0.5:
        return True
    usual_rate = is_error[~has_cause].mean()
    excess_inside = is_error[is_member].mean() - usual_rate
    excess_outside = is_error[has_cause & ~is_member].mean() - usual_rate
    return bool(excess_outside >= excess_inside / 4)


def _is_calibrated(group: Group, features: pd.DataFrame) -> bool:
    """Whether the model's probabilities are true where the group's conditions hold.

    It then misses the class only because that is rare there.
    """
    task = group.stratum.task
    if not task.scored:
        return False
    indices = np.flatnonzero(meets_all(group.conditions, features) & (task.truth >= 0))
    sums = [np.exp(log_proba).sum(axis=0) for _, log_proba in task.iter_log_probabilities(indices)]
    expected = np.sum(sums, axis=0) / len(indices)
    observed = np.bincount(task.truth[indices], minlength=len(expected)) / len(indices)
    return bool(np.abs(observed - expected).max() < _CALIBRATION_TOLERANCE)


def find_cause(group: Group, problems: KnownProblems, features: pd.DataFrame | None) -> Cause:
    """The first known problem that the slice only repeats. `features` are a tabular model's."""
    samples = group.stratum.task.samples
    indices = group.stratum.indices
    rows = np.array(samples.rows)
    if problems.wrong_labels is not None:
        scores = problems.wrong_labels.reindex(rows[group.error_indices], fill_value=0)
        if scores.mean() >= _WRONG_LABEL_SCORE:
            return Cause("wrong_labels")
    for feature, is_present in problems.shortcuts.items():
        presence = is_present.astype(float).reindex(rows[indices]).to_numpy()
        is_inspected = ~np.isnan(presence)
        if _is_explained_by(group, presence == 0, is_inspected):
            return Cause("shortcut_absent", feature)
        if _is_explained_by(group, presence == 1, is_inspected):
            return Cause("shortcut_present", feature)
    everyone = np.ones(len(indices), bool)
    for attribute, cells in samples.subgroups.items():
        values = np.array(cells, dtype=object)[indices]
        mode = pd.Series(values[group.is_member]).mode()[0]
        subgroup = f"{attribute}={mode}"
        if subgroup in problems.subgroups and _is_explained_by(group, values == mode, everyone):
            return Cause("subgroup", subgroup)
    if features is not None and group.conditions and _is_calibrated(group, features):
        return Cause("foreseen")
    return Cause("")
