"""The job that sets the training data's classes and subgroups against the reference's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.auditing.tables import TableFile
from faultline.data.labels import UNLABELLED
from faultline.data.samples import Samples, load_samples
from faultline.data.subgroups import subgroup_rows
from faultline.errors import FaultlineError
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_p_value

_SCARCE = 0.4  # a group's share of the training data, over its share of the reference
_MIN_SAMPLES = 10  # of a group in the reference


@dataclass(frozen=True, kw_only=True)
class MixRow:
    dataset: str
    class_: str = ""
    subgroup: str = ""
    n: int  # in the training data
    share: float
    reference_share: float
    scarce: bool
    accuracy: float = np.nan
    others_accuracy: float = np.nan
    gap: Estimate = UNKNOWN


@dataclass(frozen=True)
class _Group:
    """A class or a subgroup, as masks."""

    class_: str
    subgroup: str
    in_training: Array
    in_reference: Array


def _class_groups(task: Predictions, y_train: Array) -> Iterator[_Group]:
    if (y_train >= 0).any():
        labels, counts = np.unique(task.truth[task.truth >= 0], return_counts=True)
        for label in labels[counts >= _MIN_SAMPLES]:
            yield _Group(task.classes[label], "", y_train == label, task.truth == label)


def _subgroups(task: Predictions, training: Samples) -> Iterator[_Group]:
    """Of the attributes that both datasets have. One that only repeats a class is left to that."""
    attributes = task.samples.subgroups
    shared = {name: cells for name, cells in attributes.items() if name in training.subgroups}
    training_rows = dict(subgroup_rows(training.subgroups, len(training)))
    _, *subgroups = subgroup_rows(shared, len(task.ids))
    for name, rows in subgroups:
        in_reference = np.isin(np.arange(len(task.ids)), rows)
        is_a_class = np.array_equal(in_reference, task.truth == task.truth[rows[0]])
        if len(rows) >= _MIN_SAMPLES and not is_a_class:
            in_training = np.isin(np.arange(len(training)), training_rows.get(name, []))
            yield _Group("", name, in_training, in_reference)


def _with_accuracy(row: MixRow, task: Predictions, in_group: Array) -> MixRow:
    """A subgroup is set against others of the same classes, and a class against the others."""
    members = in_group & (task.truth >= 0)
    others = ~in_group & (task.truth >= 0)
    weights = np.ones(len(others))
    if row.subgroup:
        n_members, n_others = (
            np.bincount(task.truth[side], minlength=len(task.classes)) for side in (members, others)
        )
        weights = (n_members / np.maximum(n_others, 1))[task.truth]
        others &= weights > 0
    if not (members.any() and others.any()):
        return row
    is_right = task.truth == task.predicted
    inside = Proportion.of(is_right[members], task.ids[members])
    outside = Proportion.of(is_right[others], task.ids[others], weights[others])
    gap = difference_interval(outside, inside)
    return replace(row, accuracy=inside.share, others_accuracy=outside.share, gap=gap)


def compare_mix(name: str, training: Samples, y_train: Array, task: Predictions) -> list[MixRow]:
    """`task` is on the reference, and `y_train` is -1 where the training data has no label."""
    groups = [*_class_groups(task, y_train), *_subgroups(task, training)]
    training_ids = training.id_codes()
    rows = []
    for group in groups:
        counted_there = (y_train >= 0) | bool(group.subgroup)
        counted_here = (task.truth >= 0) | bool(group.subgroup)
        there = Proportion.of(group.in_training[counted_there], training_ids[counted_there])
        here = Proportion.of(group.in_reference[counted_here], task.ids[counted_here])
        is_scarce = there.share <= _SCARCE * here.share and difference_p_value(
            here, there
        ) <= FAMILY_LEVEL / len(groups)
        row = MixRow(
            dataset=name,
            class_=group.class_,
            subgroup=group.subgroup,
            n=group.in_training.sum(),
            share=there.share,
            reference_share=here.share,
            scarce=is_scarce,
        )
        rows.append(_with_accuracy(row, task, group.in_reference) if is_scarce else row)
    return rows


def compare_training_mix(
    prediction_files: PredictionFiles, training: str, samples: list[Path], table: TableFile
) -> None:
    ((_, tasks),) = prediction_files.items()
    training_samples = load_samples(samples[0])
    rows: list[MixRow] = []
    for task in tasks:
        assert task.decision
        try:
            y_train = task.decision.truth(training_samples)
        except FaultlineError:  # a model may have been fitted on other classes, such as finer ones
            y_train = np.full(len(training_samples), UNLABELLED)
        rows += compare_mix(training, training_samples, y_train, task)
    table.write(rows)
