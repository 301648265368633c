"""Where the model is worse: a subgroup against the rest, and a candidate against the reference.

Accuracy mixes a worse model with a harder mix of classes. So the verdict rests on each class's
recall, and on the accuracy with both sides weighted to one mix (Mantel and Haenszel's weights).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.models.outcomes import Outcomes
from faultline.stages.performance.contrast import ByClass, Contrast
from faultline.stats.multiple_testing import discoveries
from faultline.stats.proportions import (
    Proportion,
    difference_interval,
    difference_lower_bound,
    difference_p_value,
)

_KEY = ["dataset", "subgroup"]
_GAP = ["gap", "gap_low", "gap_high", "p_value"]
_MIX = ["mix_class", "share", "others_share", "precision", "others_precision"]


@dataclass(frozen=True)
class _Side:
    by_class: ByClass
    right: ByClass  # with all rows as one class, right where every task is
    said: Array  # how often each class is predicted


def _sides(found: Outcomes) -> Iterator[tuple[str, _Side, _Side | None]]:
    """Each subgroup with the rest, and then `all` alone."""
    if not (known := found.labelled).any():
        return
    truth, predicted, ids = found.truth[known], found.predicted[known], found.ids[known]
    by_class, right = (
        Contrast(truth, truth == predicted, ids),
        Contrast(0 * truth[:, :1], found.right[known, None], ids),
    )
    said, position = (
        np.bincount(predicted.ravel(), minlength=len(found.classes)),
        np.cumsum(known) - 1,
    )
    for name, members, _ in found.subgroups():
        if 0 < len(rows := position[members]) < len(ids):
            own = np.bincount(predicted[rows].ravel(), minlength=len(said))
            inside, rest = map(_Side, by_class.split(rows), right.split(rows), (own, said - own))
            yield name, inside, rest
    yield "all", _Side(by_class.whole, right.whole, said), None


def _tested(own: Proportion, others: Proportion) -> list[float]:
    return [
        own.share,
        others.share,
        *difference_interval(others, own),
        difference_p_value(others, own),
    ]


def _class_rows(found: Outcomes, own: _Side, others: _Side) -> Iterator[list[Any]]:
    """Each ends with its two tallies."""
    here, there = (side.by_class.sizes(len(found.classes)) for side in (own, others))
    shared = np.flatnonzero(here * there)
    for code in shared.tolist():
        both = own.by_class.recall(code), others.by_class.recall(code)
        yield [
            found.classes[code],
            found.measure(code),
            here[code],
            there[code],
            *_tested(*both),
            both,
        ]
    if len(shared) > 1:
        total = np.maximum(here + there, 1)
        both = own.by_class.accuracy(there / total), others.by_class.accuracy(here / total)
        yield [
            "",
            "accuracy",
            *(side[shared].sum() / found.tasks for side in (here, there)),
            *_tested(*both),
            both,
        ]


def _mix(found: Outcomes, own: _Side, others: _Side) -> list[Any]:
    """The class whose share differs most, or the positive one, with its shares and precisions."""
    sizes = [side.by_class.sizes(len(found.classes)) for side in (own, others)]
    shares = [found.tasks * size / size.sum() for size in sizes]
    code = int(np.abs(shares[0] - shares[1]).argmax()) | found.binary
    hits = [
        size[code] and size[code] * side.by_class.recall(code).share
        for side, size in zip((own, others), sizes, strict=True)
    ]
    precisions = [
        own / side.said[code] if side.said[code] else np.nan
        for own, side in zip(hits, (own, others), strict=True)
    ]
    return [found.classes[code], *(share[code] for share in shares), *precisions]


def gaps(datasets: Mapping[str, Outcomes], reference: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """gaps.csv and class_gaps.csv. The subgroup `all` sets a candidate against the reference."""
    whole, by_class, base = [], [], None
    for name in sorted(datasets, key=lambda name: name != reference):
        found = datasets[name]
        for subgroup, own, others in _sides(found):
            if not others and name == reference:
                base = own
            elif others := others or base:
                both = own.right.recall(0), others.right.recall(0)
                whole.append(
                    [
                        name,
                        subgroup,
                        round(both[0].total),
                        *_tested(*both),
                        *_mix(found, own, others),
                    ]
                )
                by_class += [[name, subgroup, *row] for row in _class_rows(found, own, others)]
    columns = [
        *_KEY,
        "class",
        "measure",
        "n",
        "others_n",
        "value",
        "others_value",
        *_GAP,
        "tallies",
    ]
    classes = _decide_classes(pd.DataFrame(by_class, columns=columns))
    return _decide(
        pd.DataFrame(whole, columns=[*_KEY, "n", "accuracy", "others_accuracy", *_GAP, *_MIX]),
        classes,
    ), classes


def _clear(rows: pd.DataFrame, *families: pd.Series) -> pd.Series:
    """Candidates have a family of their own, so that many subgroups cannot hide one."""
    within = rows.groupby([rows["subgroup"] == "all", *families])["p_value"]
    return within.transform(lambda own: discoveries(own, FAMILY_LEVEL) * 1.0).astype(bool)


def _decide_classes(rows: pd.DataFrame) -> pd.DataFrame:
    """The worst of many looks worse than it is, so `sure_gap` is a bound that holds for all."""
    overall = rows["measure"] == "accuracy"
    clear = _clear(rows, overall)
    attribute = rows["subgroup"].map(lambda name: name.partition("=")[0])
    rivals = rows.groupby([rows["dataset"], attribute, overall])["gap"].transform("size")
    sure = [
        difference_lower_bound(others, own, 0.05 / max(count, 2)) if chosen else np.nan
        for (own, others), count, chosen in zip(rows.pop("tallies"), rivals, clear, strict=True)
    ]
    return rows.assign(clear=clear, sure_gap=sure).astype({"n": int, "others_n": int})


def _decide(rows: pd.DataFrame, classes: pd.DataFrame) -> pd.DataFrame:
    keys = pd.MultiIndex.from_frame(rows[_KEY])
    # A side's last row is its accuracy at a like mix, or else the one class that both sides have.
    alike = (
        classes.drop_duplicates(_KEY, keep="last")
        .set_index(_KEY)
        .reindex(keys)
        .set_axis(rows.index)
    )
    comparable, differs = alike["n"] >= rows["n"] / 2, _clear(rows)
    cases = [
        (keys.isin(pd.MultiIndex.from_frame(classes[classes["clear"]][_KEY])), "lower"),
        (differs & comparable & (alike["gap"] < rows["gap"] / 2), "class_mix"),
        (differs, "unclear"),
    ]
    verdict = np.select([case for case, _ in cases], [name for _, name in cases], "not_found")
    return rows.assign(
        verdict=verdict, most_harm=alike["gap_high"].where(comparable, rows["gap_high"])
    )
