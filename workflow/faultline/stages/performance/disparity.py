"""Error rates of a binary model, between each two subgroups of an attribute.

A disparity is a trade: one subgroup gets more false positives, and the other more false negatives.
Where base rates differ, even a calibrated model has one (Chouldechova, 2017).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.data.datasets import MISSING
from faultline.models.outcomes import Outcomes
from faultline.stats.intervals import Estimate, weights_of
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import (
    Proportion,
    difference_interval,
    difference_lower_bound,
    difference_p_value,
)

_MAX_SUBGROUPS = 8  # of an attribute: the largest
_MIN_OF_EACH_CLASS = 10


@dataclass(frozen=True)
class _Rates:
    subgroup: str
    n: int
    false_positives: Proportion  # among the negatives
    false_negatives: Proportion  # among the positives
    base_rate: float
    precision: float


@dataclass(frozen=True, kw_only=True)
class Disparity:
    """A row of disparities.csv. `subgroup` has the higher false-positive rate of the two."""

    dataset: str
    subgroup: str
    other_subgroup: str
    class_: str
    n: int
    other_n: int
    fpr: float
    other_fpr: float
    fpr_gap: Estimate
    fnr: float
    other_fnr: float
    fnr_gap: Estimate  # the other's less its own
    base_rate: float
    other_base_rate: float
    precision: float
    other_precision: float
    affected: float  # the errors that the gaps amount to, in as many samples as both sides have
    p_value: float  # that not both gaps are positive
    sure_gap: float  # a lower bound of the larger gap, which holds for all of the attribute's pairs
    clear: bool = False


def find_disparities(datasets: Mapping[str, Outcomes]) -> list[Disparity]:
    """Within each dataset and attribute, those that affect most samples come first."""
    rows = []
    for dataset, outcomes in datasets.items():
        if len(outcomes.classes) != 2:
            continue
        for subgroups in _rates_by_attribute(outcomes):
            pairs = list(combinations(subgroups, 2))
            compared = [_compare(dataset, outcomes.classes[1], pair, len(pairs)) for pair in pairs]
            rows += sorted(compared, key=lambda row: -row.affected)
    is_clear = discoveries([row.p_value for row in rows], FAMILY_LEVEL)
    return [replace(row, clear=bool(clear)) for row, clear in zip(rows, is_clear, strict=True)]


def _rates_by_attribute(outcomes: Outcomes) -> Iterator[list[_Rates]]:
    subgroups = [(name, rows) for name, rows, _ in outcomes.subgroups()]
    subgroups.sort(key=lambda subgroup: -len(subgroup[1]))
    for attribute in outcomes.samples.subgroups:
        prefix = f"{attribute}="
        usable = [
            (name, rows)
            for name, rows in subgroups
            if name.startswith(prefix)
            and name != prefix + MISSING
            and np.bincount(outcomes.truth[rows, 0], minlength=2).min() >= _MIN_OF_EACH_CLASS
        ]
        yield [_rates_of(name, outcomes, rows) for name, rows in usable[:_MAX_SUBGROUPS]]


def _rates_of(subgroup: str, outcomes: Outcomes, rows: Array) -> _Rates:
    y_true, y_pred, groups = outcomes.answers(rows)
    weights = outcomes.sample_weight(rows)

    def errors_among(members: Array) -> Proportion:
        is_wrong = (y_true != y_pred)[members]
        return Proportion.of(is_wrong, groups[members], weights_of(weights, members))

    is_flagged = y_pred == 1
    precision = 1 - errors_among(is_flagged).share if is_flagged.any() else np.nan
    return _Rates(
        subgroup=subgroup,
        n=len(rows),
        false_positives=errors_among(y_true == 0),
        false_negatives=errors_among(y_true == 1),
        base_rate=np.average(y_true, weights=weights),
        precision=precision,
    )


def _compare(dataset: str, positive: str, pair: tuple[_Rates, _Rates], n_pairs: int) -> Disparity:
    other, rates = sorted(pair, key=lambda each: each.false_positives.share)
    contrasts = [
        (rates.false_positives, other.false_positives),
        (other.false_negatives, rates.false_negatives),
    ]
    fpr_gap, fnr_gap = (difference_interval(*contrast) for contrast in contrasts)
    n_negatives = min(rates.false_positives.total, other.false_positives.total)
    n_positives = min(rates.false_negatives.total, other.false_negatives.total)
    return Disparity(
        dataset=dataset,
        subgroup=rates.subgroup,
        other_subgroup=other.subgroup,
        class_=positive,
        n=rates.n,
        other_n=other.n,
        fpr=rates.false_positives.share,
        other_fpr=other.false_positives.share,
        fpr_gap=fpr_gap,
        fnr=rates.false_negatives.share,
        other_fnr=other.false_negatives.share,
        fnr_gap=fnr_gap,
        base_rate=rates.base_rate,
        other_base_rate=other.base_rate,
        precision=rates.precision,
        other_precision=other.precision,
        affected=fpr_gap.value * n_negatives + max(fnr_gap.value, 0) * n_positives,
        # The pair was put in this order by its data, so the level is doubled.
        p_value=min(2 * max(difference_p_value(*contrast) for contrast in contrasts), 1),
        sure_gap=max(difference_lower_bound(*each, 0.025 / n_pairs) for each in contrasts),
    )
