"""Where the model is worse: a subgroup against the rest, and a candidate against the reference.

Accuracy mixes a worse model with a harder mix of classes. So the verdict rests on each class's
recall, and on the accuracy with both sides weighted to one mix (Mantel and Haenszel's weights).
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.outcomes import Outcomes
from faultline.stages.performance.contrast import ClassCounts, Contrast
from faultline.stats.intervals import Estimate
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import (
    Proportion,
    difference_interval,
    difference_lower_bound,
    difference_p_value,
)

Verdict = Literal["lower", "class_mix", "unclear", "not_found"]


@dataclass(frozen=True)
class ClassMix:
    """The class whose share differs most between the sides, or the positive one."""

    mix_class: str
    share: float
    others_share: float
    precision: float
    others_precision: float


@dataclass(frozen=True)
class AccuracyGap:
    """A row of gaps.csv. The subgroup `all` sets a candidate against the reference."""

    dataset: str
    subgroup: str
    n: int
    accuracy: float
    others_accuracy: float
    gap: Estimate
    p_value: float
    mix: ClassMix
    verdict: Verdict
    most_harm: float


@dataclass(frozen=True)
class ClassGap:
    """A row of class_gaps.csv: a class's recall, or with no class the accuracy at one mix."""

    dataset: str
    subgroup: str
    class_: str
    measure: str
    n: int
    others_n: int
    value: float
    others_value: float
    gap: Estimate
    p_value: float
    clear: bool
    sure_gap: float  # a lower bound that holds for all of an attribute's gaps at once


class GapTables(NamedTuple):
    gaps: list[AccuracyGap]
    class_gaps: list[ClassGap]


@dataclass(frozen=True)
class _Side:
    """A subgroup, the rest of its dataset, or a whole dataset."""

    by_class: ClassCounts
    pooled: ClassCounts  # all samples as one class, with a hit where every task is right
    n_predicted: Array  # (n_classes,), by weight
    n_rows: Array  # (n_classes,) labelled rows, whatever their weight

    def class_sizes(self) -> Array:
        return self.by_class.class_sizes(len(self.n_predicted))

    def accuracy(self) -> Proportion:
        return self.pooled.recall(0)

    def precision(self, class_index: int) -> float:
        if self.n_predicted[class_index] < 1e-9:
            return np.nan
        size = self.class_sizes()[class_index]
        n_hits = size * self.by_class.recall(class_index).share if size else 0.0
        return n_hits / self.n_predicted[class_index]


@dataclass(frozen=True, kw_only=True)
class _Test:
    """Whether a proportion is lower on one side than on the other."""

    dataset: str
    subgroup: str
    class_name: str = ""
    measure: str = "accuracy"
    n: int
    others_n: int
    value: Proportion
    others_value: Proportion

    @cached_property
    def gap(self) -> Estimate:
        return difference_interval(self.others_value, self.value)

    @cached_property
    def p_value(self) -> float:
        return difference_p_value(self.others_value, self.value)

    @property
    def family(self) -> Hashable:
        """Candidates have a family of their own, so that many subgroups cannot hide one."""
        return self.subgroup == "all", self.measure == "accuracy"

    @property
    def peers(self) -> Hashable:
        """The same for all the tests among which a finding picks the worst."""
        attribute = self.subgroup.partition("=")[0]
        return self.dataset, attribute, self.measure == "accuracy"


@dataclass(frozen=True)
class _Comparison:
    dataset: str
    subgroup: str
    outcomes: Outcomes
    side: _Side
    others: _Side

    def accuracy_test(self) -> _Test:
        accuracy = self.side.accuracy()
        others_accuracy = self.others.accuracy()
        return _Test(
            dataset=self.dataset,
            subgroup=self.subgroup,
            n=self.side.n_rows.sum() // self.outcomes.tasks,
            others_n=self.others.n_rows.sum() // self.outcomes.tasks,
            value=accuracy,
            others_value=others_accuracy,
        )

    def class_tests(self) -> Iterator[_Test]:
        """The recall of each class that both sides have, and then the accuracy at one mix."""
        sizes = self.side.class_sizes()
        others_sizes = self.others.class_sizes()
        shared = np.flatnonzero(self.side.n_rows * self.others.n_rows)
        for index in shared.tolist():
            yield _Test(
                dataset=self.dataset,
                subgroup=self.subgroup,
                class_name=self.outcomes.classes[index],
                measure=self.outcomes.measure(index),
                n=int(self.side.n_rows[index]),
                others_n=int(self.others.n_rows[index]),
                value=self.side.by_class.recall(index),
                others_value=self.others.by_class.recall(index),
            )
        if len(shared) > 1:
            totals = np.maximum(sizes + others_sizes, 1e-12)
            yield _Test(
                dataset=self.dataset,
                subgroup=self.subgroup,
                n=int(self.side.n_rows[shared].sum() / self.outcomes.tasks),
                others_n=int(self.others.n_rows[shared].sum() / self.outcomes.tasks),
                value=self.side.by_class.accuracy(others_sizes / totals),
                others_value=self.others.by_class.accuracy(sizes / totals),
            )

    def class_mix(self) -> ClassMix:
        shares = self._class_shares(self.side)
        others_shares = self._class_shares(self.others)
        index = int(np.abs(shares - others_shares).argmax())
        if self.outcomes.binary:
            index |= 1  # the positive class of the same task
        return ClassMix(
            mix_class=self.outcomes.classes[index],
            share=shares[index],
            others_share=others_shares[index],
            precision=self.side.precision(index),
            others_precision=self.others.precision(index),
        )

    def _class_shares(self, side: _Side) -> Array:
        sizes = side.class_sizes()
        return self.outcomes.tasks * sizes / sizes.sum()


def find_gaps(datasets: Mapping[str, Outcomes], reference: str) -> GapTables:
    accuracy_tests = []
    mixes = []
    class_tests: list[_Test] = []
    for comparison in _comparisons(datasets, reference):
        accuracy_tests.append(comparison.accuracy_test())
        mixes.append(comparison.class_mix())
        class_tests += comparison.class_tests()

    class_gaps = list(_judge_classes(class_tests))
    by_subgroup = defaultdict(list)
    for gap in class_gaps:
        by_subgroup[gap.dataset, gap.subgroup].append(gap)

    gaps = [
        _judge_accuracy(test, mix, by_subgroup[test.dataset, test.subgroup], is_lower=is_lower)
        for test, mix, is_lower in zip(
            accuracy_tests, mixes, _discoveries_by_family(accuracy_tests), strict=True
        )
    ]
    return GapTables(gaps, class_gaps)


class _LabelledRows:
    """A dataset's labelled rows, ready to be split into a subgroup and the rest."""

    def __init__(self, outcomes: Outcomes) -> None:
        rows = np.flatnonzero(outcomes.labelled)
        self._outcomes = outcomes
        self._positions = np.cumsum(outcomes.labelled) - 1
        y_true = outcomes.truth[rows]
        groups = outcomes.ids[rows]
        weights = outcomes.sample_weight(rows)
        self._by_class = Contrast(y_true, y_true == outcomes.predicted[rows], groups, weights)
        one_class = np.zeros_like(y_true[:, :1])
        self._pooled = Contrast(one_class, outcomes.right[rows, None], groups, weights)
        self.whole = _Side(self._by_class.whole, self._pooled.whole, *self._class_totals(rows))

    def _class_totals(self, rows: Array) -> tuple[Array, Array]:
        """`n_predicted` and `n_rows`."""
        y_true, y_pred, _ = self._outcomes.answers(rows)
        n_classes = len(self._outcomes.classes)
        n_predicted = np.bincount(y_pred, self._outcomes.answer_weights(rows), n_classes)
        return n_predicted, np.bincount(y_true, minlength=n_classes)

    def split(self, rows: Array) -> tuple[_Side, _Side]:
        by_class, others_by_class = self._by_class.split(self._positions[rows])
        pooled, others_pooled = self._pooled.split(self._positions[rows])
        n_predicted, n_rows = self._class_totals(rows)
        others_predicted = self.whole.n_predicted - n_predicted
        return (
            _Side(by_class, pooled, n_predicted, n_rows),
            _Side(others_by_class, others_pooled, others_predicted, self.whole.n_rows - n_rows),
        )


def _comparisons(datasets: Mapping[str, Outcomes], reference: str) -> Iterator[_Comparison]:
    """For each dataset: each subgroup against the rest, then the whole against the reference."""
    whole_reference = None
    for dataset in sorted(datasets, key=lambda name: name != reference):
        outcomes = datasets[dataset]
        n_labelled = outcomes.labelled.sum()
        if not n_labelled:
            continue
        labelled = _LabelledRows(outcomes)
        for subgroup, rows, _ in outcomes.subgroups():
            if 0 < len(rows) < n_labelled:
                yield _Comparison(dataset, subgroup, outcomes, *labelled.split(rows))
        if dataset == reference:
            whole_reference = labelled.whole
        elif whole_reference:
            yield _Comparison(dataset, "all", outcomes, labelled.whole, whole_reference)


def _discoveries_by_family(tests: Sequence[_Test]) -> list[bool]:
    families = defaultdict(list)
    for index, test in enumerate(tests):
        families[test.family].append(index)
    is_discovery = np.zeros(len(tests), bool)
    for indices in families.values():
        p_values = [tests[index].p_value for index in indices]
        is_discovery[indices] = discoveries(p_values, FAMILY_LEVEL)
    return is_discovery.tolist()


def _judge_classes(tests: Sequence[_Test]) -> Iterator[ClassGap]:
    n_peers = Counter(test.peers for test in tests)
    for test, is_clear in zip(tests, _discoveries_by_family(tests), strict=True):
        sure_gap = np.nan
        if is_clear:
            # The worst of many looks worse than it is, so the bound has Bonferroni's correction.
            tail = 0.05 / max(n_peers[test.peers], 2)
            sure_gap = difference_lower_bound(test.others_value, test.value, tail)
        yield ClassGap(
            dataset=test.dataset,
            subgroup=test.subgroup,
            class_=test.class_name,
            measure=test.measure,
            n=test.n,
            others_n=test.others_n,
            value=test.value.share,
            others_value=test.others_value.share,
            gap=test.gap,
            p_value=test.p_value,
            clear=is_clear,
            sure_gap=sure_gap,
        )


def _judge_accuracy(
    test: _Test, mix: ClassMix, class_gaps: list[ClassGap], *, is_lower: bool
) -> AccuracyGap:
    # The last class gap is the accuracy at one mix, or else the one class that both sides have.
    is_comparable = bool(class_gaps) and class_gaps[-1].n >= test.n / 2
    adjusted_gap = class_gaps[-1].gap if is_comparable else test.gap

    verdict: Verdict
    if any(gap.clear for gap in class_gaps):
        verdict = "lower"
    elif not is_lower:
        verdict = "not_found"
    elif is_comparable and adjusted_gap.value < test.gap.value / 2:
        verdict = "class_mix"
    else:
        verdict = "unclear"
    return AccuracyGap(
        dataset=test.dataset,
        subgroup=test.subgroup,
        n=test.n,
        accuracy=test.value.share,
        others_accuracy=test.others_value.share,
        gap=test.gap,
        p_value=test.p_value,
        mix=mix,
        verdict=verdict,
        most_harm=adjusted_gap.high,
    )
