"""Differences between two models, paired by sample, with the rows of an id counted together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.stats.intervals import Estimate, weights_of
from faultline.stats.metrics import RocAuc, balancing_weights, roc_auc
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import PairedProportions

Verdict = Literal["better", "no_worse", "worse", "undecided"]


@dataclass(frozen=True)
class Subject:
    """A metric, and the samples that it is measured on."""

    dataset: str
    subgroup: str
    class_: str  # blank for a metric of all classes
    metric: str
    measure: str  # as `metric`, but a binary model's recall is a sensitivity or a specificity
    n: int


@dataclass(frozen=True)
class Difference:
    value: float
    compare_value: float
    difference: Estimate  # positive where the audited model is better
    p_better: float
    p_worse: float


class PairedTest(NamedTuple):
    subject: Subject
    result: Difference


@dataclass(frozen=True)
class Comparison:
    """A row of comparison.csv."""

    subject: Subject
    value: float
    compare_value: float
    difference: Estimate
    p_value: float  # one-sided, in the direction of the difference
    verdict: Verdict


def paired_tests(
    dataset: str, tasks: list[Predictions], compared_tasks: list[Predictions]
) -> Iterator[PairedTest]:
    """For each subgroup: accuracy, balanced accuracy, AUC and each class's recall."""
    audited = Outcomes.of(tasks)
    compared = Outcomes.of(compared_tasks)
    for subgroup, rows, _ in audited.subgroups():
        if not len(rows):
            continue
        y_true, y_pred, groups = audited.answers(rows)
        hits = y_pred == y_true
        compared_hits = compared.predicted[rows].ravel() == y_true
        weights = audited.answer_weights(rows)
        row_groups = audited.ids[rows]
        row_weights = audited.sample_weight(rows)

        overall = {
            "accuracy": _compare_hits(
                audited.right[rows], compared.right[rows], row_groups, row_weights
            ),
            "balanced_accuracy": _compare_hits(
                hits, compared_hits, groups, balancing_weights(y_true, weights)
            ),
        }
        auc = roc_auc(one_vs_rest_scores(tasks, rows), row_groups, row_weights)
        compared_auc = roc_auc(one_vs_rest_scores(compared_tasks, rows), row_groups, row_weights)
        if auc and compared_auc:
            overall["auc"] = _compare_aucs(auc, compared_auc)
        for metric, result in overall.items():
            yield PairedTest(Subject(dataset, subgroup, "", metric, metric, len(rows)), result)

        for index in np.unique(y_true).tolist():
            members = y_true == index
            class_name = audited.classes[index]
            measure = audited.measure(index)
            yield PairedTest(
                Subject(dataset, subgroup, class_name, "recall", measure, members.sum()),
                _compare_hits(
                    hits[members],
                    compared_hits[members],
                    groups[members],
                    weights_of(weights, members),
                ),
            )


def _compare_hits(
    hits: Array, compared_hits: Array, groups: Array, weights: Array | None = None
) -> Difference:
    paired = PairedProportions(hits, compared_hits, groups, weights)
    p_values = paired.p_values()
    return Difference(
        value=np.average(hits, weights=weights),
        compare_value=np.average(compared_hits, weights=weights),
        difference=paired.difference(),
        p_better=p_values.greater,
        p_worse=p_values.less,
    )


def _compare_aucs(auc: RocAuc, compared_auc: RocAuc) -> Difference:
    test = auc.compare(compared_auc)
    return Difference(auc.value, compared_auc.value, test.difference, test.p_greater, test.p_less)


def judge_tests(tests: Sequence[PairedTest], margin: float) -> Iterator[Comparison]:
    """`margin` is the largest loss that still counts as no worse."""
    is_whole = np.array([test.subject.subgroup == "all" for test in tests], bool)
    is_better = _discoveries_by_family([test.result.p_better for test in tests], is_whole)
    is_worse = _discoveries_by_family([test.result.p_worse for test in tests], is_whole)
    for index, (subject, result) in enumerate(tests):
        is_gain = result.difference.value > 0
        verdict: Verdict
        if is_gain and is_better[index]:
            verdict = "better"
        elif result.difference.low >= -margin:
            verdict = "no_worse"
        elif not is_gain and is_worse[index]:
            verdict = "worse"
        else:
            verdict = "undecided"
        yield Comparison(
            subject=subject,
            value=result.value,
            compare_value=result.compare_value,
            difference=result.difference,
            p_value=result.p_better if is_gain else result.p_worse,
            verdict=verdict,
        )


def _discoveries_by_family(p_values: list[float], is_whole: Array) -> Array:
    """Whole datasets are a family of their own, so that many subgroups cannot hide one."""
    is_discovery = np.zeros(len(p_values), bool)
    for family in (is_whole, ~is_whole):
        is_discovery[family] = discoveries(np.array(p_values)[family], FAMILY_LEVEL)
    return is_discovery


@dataclass(frozen=True)
class ChangedSample:
    """A row of comparison_samples.csv."""

    dataset: str
    row: int
    source: str
    label: str
    predicted: str
    compare_predicted: str
    change: Literal["fixed", "broken"]


def changed_samples(
    dataset: str, tasks: list[Predictions], compared_tasks: list[Predictions]
) -> Iterator[ChangedSample]:
    """Those that only the audited model gets right (`fixed`), or only the other (`broken`)."""
    audited = Outcomes.of(tasks)
    compared = Outcomes.of(compared_tasks)
    indices = np.flatnonzero(audited.labelled & (audited.right != compared.right))
    labels = audited.spelled(audited.truth[indices])
    predicted = audited.spelled(audited.predicted[indices])
    compare_predicted = audited.spelled(compared.predicted[indices])
    for position, index in enumerate(indices.tolist()):
        yield ChangedSample(
            dataset=dataset,
            row=audited.samples.rows[index],
            source=audited.samples.name(index),
            label=labels[position],
            predicted=predicted[position],
            compare_predicted=compare_predicted[position],
            change="fixed" if audited.right[index] else "broken",
        )
