"""What a slice is: its description, its errors beside similar samples, and any known cause."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.auditing.traits import COMPARATIVES, describe_differences, leading_difference
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.models.predictions import Predictions
from faultline.stages.slices.search import MIN_MEMBERS, Group, meets_all
from faultline.stages.slices.stage import NO_TRAIT
from faultline.stats.components import nearest_neighbours
from faultline.stats.sampling import subsample

_MAX_PAIRS = 24
_MAX_QUERIES = 500
_N_NEIGHBOURS = 5
_SCORE_BIN_SIZE = 25
_MIN_EXCESS_ERRORS = 0.07  # among those neighbours, beyond the rate at such scores
_MOST = 0.75  # the share of a slice's errors that a cause must cover
_CALIBRATION_TOLERANCE = 0.05
_MAX_OVERCONFIDENCE = 0.25
_WRONG_LABEL_SCORE = 0.4  # the mean over a slice's errors, from which its labels are to blame


def class_name(group: Group) -> str:
    stratum = group.stratum
    return "" if stratum.class_index is None else stratum.task.classes[stratum.class_index]


def _noun(group: Group) -> str:
    name = class_name(group)
    return f"“{name}” samples" if name else "samples"


def _samples_where(group: Group, conditions: Iterable[str]) -> str:
    return f"{_noun(group)} where {' and '.join(conditions)}"


def _sides(
    group: Group, traits: pd.DataFrame, *, with_words: bool
) -> tuple[pd.DataFrame, pd.DataFrame, tuple[list[str], list[str]] | None]:
    """The traits of its members and of the rest of its stratum, and any texts of both."""
    samples = group.stratum.task.samples
    members = group.indices
    rest = group.stratum.indices[~group.is_member]
    texts = None
    if samples.text and with_words:
        texts = [samples.sources[i] for i in members], [samples.sources[i] for i in rest]
    return traits.iloc[members], traits.iloc[rest], texts


def lasting_name(group: Group, traits: pd.DataFrame) -> str:
    """What a later search would know it by: the class of most of its errors, and its leading trait.

    Its cut points and its further conditions change with the samples, so they are left out.
    """
    task = group.stratum.task
    errors = group.error_indices
    (commonest, n_commonest), *_ = Counter(task.truth[errors].tolist()).most_common()
    noun = f"“{task.classes[commonest]}”" if n_commonest >= _MOST * len(errors) else "samples"
    trait = leading_difference(*_sides(group, traits, with_words=not group.conditions))
    return f"{noun} with {trait or NO_TRAIT}"


def _describe_cluster(group: Group, traits: pd.DataFrame, *, with_words: bool) -> str:
    """By two ways in which it differs from the rest of its stratum, or "" if there are none."""
    phrases = describe_differences(*_sides(group, traits, with_words=with_words))[:2]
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
    kind: Literal[
        "",
        "wrong_labels",
        "shortcut_absent",
        "shortcut_present",
        "subgroup",
        "foreseen",
        "scattered",
    ]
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


def _probabilities(task: Predictions, indices: Array) -> Array:
    """Grades are no probabilities, so each stands for the share of positives that it has."""
    if task.has_probabilities:
        blocks = task.iter_log_probabilities(indices)
        return np.concatenate([np.exp(log_proba) for _, log_proba in blocks])
    labelled = np.flatnonzero(task.truth >= 0)
    by_grade = pd.Series(task.truth[labelled]).groupby(task.margins[labelled]).agg(["mean", "size"])
    shares = scipy.optimize.isotonic_regression(by_grade["mean"], weights=by_grade["size"]).x
    positive = np.interp(task.margins[indices], by_grade.index, shares)
    return np.column_stack([1 - positive, positive])


def _is_calibrated(group: Group, features: pd.DataFrame) -> bool:
    """Whether the model's probabilities are true where the group's conditions hold.

    It then misses the class only because that is rare there.
    """
    task = group.stratum.task
    if not task.scored:
        return False
    indices = np.flatnonzero(meets_all(group.conditions, features) & (task.truth >= 0))
    y_proba = _probabilities(task, indices)
    y_true = task.truth[indices]
    observed = np.bincount(y_true, minlength=y_proba.shape[1]) / len(indices)
    # Errors in both directions cancel out in the means, however sure of them the model is.
    overconfidence = y_proba.max(axis=1).mean() - np.mean(y_proba.argmax(axis=1) == y_true)
    is_true_on_average = np.abs(observed - y_proba.mean(axis=0)).max() < _CALIBRATION_TOLERANCE
    return bool(is_true_on_average and overconfidence < _MAX_OVERCONFIDENCE)


def _error_rates_by_score(task: Predictions, labelled: Array) -> pd.Series:
    """By index: how often the other samples with about the same prediction and confidence err."""
    is_error = pd.Series((task.truth != task.predicted)[labelled], labelled)
    y_pred = task.predicted[labelled]
    confidence = pd.Series(np.nan_to_num(task.confidence()[labelled]), labelled)
    bins = confidence.groupby(y_pred).rank(method="min") // _SCORE_BIN_SIZE
    alike = is_error.groupby([y_pred, bins])
    return (alike.transform("sum") - is_error) / (alike.transform("size") - 1).clip(lower=1)


def is_scattered(group: Group, points: Array | None) -> bool:
    """Whether the samples around a cluster's errors are wrong no more than their scores foretell.

    The errors of a class look like another class to the model, and so form a cluster within their
    own. That is no kind of sample: without its label, nobody could tell a member.
    """
    if group.conditions or points is None:
        return False
    task = group.stratum.task
    errors = subsample(group.error_indices, _MAX_QUERIES, np.random.default_rng(0))
    labelled = np.flatnonzero(task.truth >= 0)
    neighbours = labelled[nearest_neighbours(points[errors], points[labelled], _N_NEIGHBOURS + 1)]
    of_other_ids = neighbours[task.ids[neighbours] != task.ids[errors][:, None]]
    if not len(of_other_ids):
        return False
    observed = np.mean(task.truth[of_other_ids] != task.predicted[of_other_ids])
    return bool(
        observed < _error_rates_by_score(task, labelled)[errors].mean() + _MIN_EXCESS_ERRORS
    )


def find_cause(
    group: Group, problems: KnownProblems, features: pd.DataFrame | None, points: Array | None
) -> Cause:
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
    return Cause("scattered" if is_scattered(group, points) else "")
