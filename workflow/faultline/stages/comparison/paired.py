"""Differences between two models, paired by sample, with the rows of an id counted together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.stats.metrics import balancing_weights, roc_auc
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import PairedProportions

_COLUMNS = [
    "dataset", "subgroup", "class", "metric", "measure", "n", "value", "compare_value",
    "difference", "difference_low", "difference_high", "p_better", "p_worse",
]  # fmt: skip


def _paired(first: Array, second: Array, ids: Array, weights: Array | None = None) -> list[float]:
    both = PairedProportions(first, second, ids, weights)
    return [
        *(np.average(own, weights=weights) for own in (first, second)),
        *both.difference(),
        *both.p_values(),
    ]


def differences(
    dataset: str, ours: list[Predictions], theirs: list[Predictions]
) -> Iterator[list[Any]]:
    """A positive difference favours the audited model."""
    first, second = Outcomes.of(ours), Outcomes.of(theirs)
    for subgroup, rows, _ in (group for group in first.subgroups() if len(group[1])):
        (truth, said, ids), (_, rival, _) = first.answers(rows), second.answers(rows)
        whole = {
            "accuracy": _paired(first.right[rows], second.right[rows], first.ids[rows]),
            "balanced_accuracy": _paired(
                said == truth, rival == truth, ids, balancing_weights(truth)
            ),
        }
        area, other = (
            roc_auc(one_vs_rest_scores(tasks, rows), first.ids[rows]) for tasks in (ours, theirs)
        )
        if area and other:
            interval, *p_values = area.compare(other)
            whole["auc"] = [area.value, other.value, *interval, *p_values]
        yield from (
            [dataset, subgroup, "", name, name, len(rows), *own] for name, own in whole.items()
        )
        for code in np.unique(truth).tolist():
            own = truth == code
            about = first.classes[code], "recall", first.measure(code), own.sum()
            yield [
                dataset,
                subgroup,
                *about,
                *_paired(said[own] == code, rival[own] == code, ids[own]),
            ]


def decide(found: list[list[Any]], margin: float) -> pd.DataFrame:
    """comparison.csv. Whole datasets are a family, so that many subgroups cannot hide one."""
    rows = pd.DataFrame(found, columns=_COLUMNS)
    families = rows.groupby(rows["subgroup"] == "all")
    better, worse = (
        families[name].transform(lambda own: discoveries(own, FAMILY_LEVEL) * 1.0).astype(bool)
        for name in ("p_better", "p_worse")
    )
    gain = rows["difference"] > 0
    cases = [better & gain, rows["difference_low"] >= -margin, worse & ~gain]
    p_value = rows.pop("p_better").where(gain, rows.pop("p_worse"))
    return rows.assign(
        p_value=p_value, verdict=np.select(cases, ["better", "no_worse", "worse"], "undecided")
    )


def changed(
    dataset: str, ours: list[Predictions], theirs: list[Predictions]
) -> Iterator[list[Any]]:
    """The samples that only this model gets right (`fixed`), or only the other (`broken`)."""
    first, second = Outcomes.of(ours), Outcomes.of(theirs)
    rows, data = np.flatnonzero(first.labelled & (first.right != second.right)), first.samples
    names = (
        first.spelled(codes[rows]) for codes in (first.truth, first.predicted, second.predicted)
    )
    for row, *said in zip(rows.tolist(), *names, strict=True):
        yield [
            dataset,
            data.rows[row],
            data.name(row),
            *said,
            "fixed" if first.right[row] else "broken",
        ]
