"""Differences in accuracy: a subgroup against the rest, and a candidate against the reference."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.errors import joined
from faultline.findings.finding import (
    LEVEL,
    Effect,
    Finding,
    Results,
    Severity,
    discoveries,
    evidence,
    graded,
    in_points,
)
from faultline.intervals import mean_share, variance_by_id
from faultline.models.performance import subgroup_rows
from faultline.models.predictions import Predictions

COLUMNS = [
    "dataset", "subgroup", "n", "accuracy", "others_accuracy", "gap", "gap_low", "gap_high",
    "p_value",
]  # fmt: skip
_NAMED = 5


def gap(hits: Array, ids: Array, own: Array) -> list[float]:
    """Both accuracies, how far the rows flagged `own` fall short, its interval, and a one-sided p.

    Fisher's test is right for few errors and a t-test over ids for repeated ones. Both must agree.
    """
    inside, rest = mean_share(hits[own], ids[own]), mean_share(hits[~own], ids[~own])
    difference = rest.value - inside.value
    low = difference - np.hypot(rest.value - rest.low, inside.high - inside.value)
    high = difference + np.hypot(rest.high - rest.value, inside.value - inside.low)
    p_value = scipy.stats.hypergeom.cdf(hits[own].sum(), len(hits), hits.sum(), own.sum())
    if len(np.unique(ids)) < len(ids):
        influence = (hits - hits.mean()) * np.where(own, -1 / own.sum(), 1 / (~own).sum())
        fewest = min(len(np.unique(ids[side])) for side in (own, ~own))
        t = difference / np.sqrt(variance_by_id(influence, ids)[0] + 1e-18)
        p_value = max(p_value, scipy.special.stdtr(fewest - 1, -t) if fewest > 1 else 1)
    return [inside.value, rest.value, difference, low, high, float(p_value)]


def gaps(datasets: Mapping[str, Predictions], reference: str) -> pd.DataFrame:
    """The subgroup `all` is a whole candidate, against the reference."""

    def labelled(found: Predictions) -> tuple[Array, Array, Array]:
        known = found.truth >= 0
        return known, (found.truth == found.logits.argmax(axis=1))[known], found.ids[known]

    def rows() -> Iterator[list[Any]]:
        for name, found in datasets.items():
            known, hits, ids = labelled(found)
            for subgroup, members in subgroup_rows(found.samples.subgroups, len(known)):
                own = np.isin(np.flatnonzero(known), members)
                if own.any() and not own.all():
                    yield [name, subgroup, own.sum(), *gap(hits, ids, own)]
            if name != reference and reference in datasets and known.any():
                _, old_hits, old_ids = labelled(datasets[reference])
                both = np.append(hits, old_hits), np.append(ids, -1 - old_ids)
                if len(old_hits):
                    yield [name, "all", len(hits), *gap(*both, np.arange(len(both[0])) < len(hits))]

    return pd.DataFrame(rows(), columns=COLUMNS)


def _severity(gap: float, low: float, subgroups: int) -> Severity:
    """Of many subgroups one is always the worst, and looks worse than it is. So its interval is
    widened for their number, and must clear the bar."""
    sure = gap - (gap - low) * scipy.special.ndtri(1 - LEVEL / max(subgroups, 2)) / 1.96
    clear = sure >= 0.05 if subgroups > 2 else gap >= 0.05 and low > 0
    return graded(gap >= 0.15 and sure >= 0.05, clear)


def weak_subgroups(results: Results) -> Iterator[Finding]:
    """One finding a dataset and attribute, since an attribute's values are not separate faults."""
    rows = results.table("gaps").query("subgroup != 'all'")
    attributes = rows["subgroup"].map(lambda name: name.partition("=")[0])
    rows = rows.assign(attribute=attributes)
    counts = rows.groupby(["dataset", "attribute"]).size()
    rows = rows[discoveries(rows["p_value"])].sort_values("gap_low", ascending=False)
    for (dataset, attribute), own in rows.groupby(["dataset", "attribute"], sort=False):
        worst, others = own.iloc[0], list(own["subgroup"][1:])
        size = worst["gap"], worst["gap_low"], worst["gap_high"]
        more = joined(others, _NAMED)
        where = {"dataset": dataset, "subgroup": worst["subgroup"]}
        yield Finding(
            "weak_subgroup",
            _severity(size[0], size[1], counts[dataset, attribute]),
            f"On {dataset}, the model is right on {worst['accuracy']:.1%} of {worst['subgroup']} "
            f"and on {worst['others_accuracy']:.1%} of the rest: a gap of "
            f"{in_points(*size)}." + f" It is also weak on {more}." * bool(others),
            Effect("gap in accuracy", *size),
            [
                evidence("See its errors", "gaps.csv", "images", outcome="wrong", **where),
                evidence("See what it confuses", "performance.csv", "matrix", **where),
            ],
            "Check this subgroup's labels, and whether it just holds more of a hard class. If not, "
            "train on more of it.",
            dataset,
        )
