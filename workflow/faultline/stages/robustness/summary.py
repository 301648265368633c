"""The runner's tables: each set beside the clean one, and where each perturbation breaks."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from faultline.arrays import Array
from faultline.stages.robustness.outcomes import ALL, CLEAN, SKIPPED, Outcome, Tally, merge_into
from faultline.stats.proportions import paired_difference, proportion_interval


def class_scores(truth: Array, predicted: Array) -> dict[str, float]:
    """Precision, recall and F1, averaged over the classes that occur in `truth`."""
    *each, support = precision_recall_fscore_support(
        truth, predicted, labels=np.unique(truth), zero_division=0
    )
    return {
        f"{mean}_{name}": float(np.average(values, weights=weights))
        for mean, weights in (("macro", None), ("weighted", support))
        for name, values in zip(("precision", "recall", "f1"), each, strict=True)
    }


def summarise(
    outcomes: Iterable[Outcome], truth: Array, ids: Array, subgroups: Mapping[str, Array]
) -> pd.DataFrame:
    """A row per set and subgroup. The clean outcome comes first; `subgroups` hold row numbers.

    An outcome named `all` stands for the sets together, where not all of them were run.
    """
    remaining = iter(outcomes)
    clean = next(remaining)
    before = np.array(clean.predicted)

    def rows(own: Outcome, after: Array, tally: Tally) -> Iterator[Any]:
        for subgroup, every in subgroups.items():
            members = every[after[0, every] != SKIPPED]
            record: dict[str, Any] = {
                "perturbation": own.perturbation,
                "severity": None if own.perturbation == ALL else own.severity,
                "subgroup": subgroup,
                "n": len(members),
            }
            if len(members):
                about = truth[members], before[members], after[:, members], ids[members]
                record |= _scores(*about, 0.025 * own.error_share)
            for criterion, one in tally.get(subgroup, {}).items():
                joined = one.copy().merge(clean.tally[subgroup][criterion]).get_coverage()
                record |= {"unit": joined.unit, criterion: one.get_coverage().value}
                record[f"{criterion}_joined"] = joined.value
            yield record | {"status": own.status if len(members) else "not_run"}

    records = list(rows(clean, before[None], clean.tally))
    predictions: list[Array] = []
    together: Tally = {}
    for outcome in remaining:
        if outcome.perturbation == ALL:
            predictions = [np.array(outcome.predicted)]
        else:
            predictions.append(np.array(outcome.predicted))
            records += rows(outcome, predictions[-1][None], outcome.tally)
        merge_into(together, outcome.tally)
    records += rows(Outcome(ALL, 0), np.array(predictions), together)
    return pd.DataFrame(records).astype({"severity": "Int64"})


def _scores(truth: Array, before: Array, after: Array, ids: Array, tail: float) -> dict[str, Any]:
    """`after` is (sets, samples). A sample's copies share its id, so they count once."""
    count, after = len(truth), after.ravel()
    truth, before, ids = (np.tile(v, len(after) // count) for v in (truth, before, ids))
    accuracy = proportion_interval(after == truth, ids, tail)
    drop = paired_difference(before == truth, after == truth, ids, tail)
    return {
        **dict(zip(("accuracy", "accuracy_low", "accuracy_high"), accuracy, strict=True)),
        **dict(zip(("drop", "drop_low", "drop_high"), drop, strict=True)),
        "flip_rate": float(np.mean(after != before)),
        "robustness_score": 1 - drop.value,
        **class_scores(truth, after),
    }


def perturbed_rows(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[~summary["perturbation"].isin([CLEAN, ALL])]


def is_harmful(drop: pd.Series, max_drop: float) -> pd.Series:
    return drop > max_drop + 1e-6  # a drop of exactly that much can round either way


def breaking_points(summary: pd.DataFrame, max_drop: float) -> pd.DataFrame:
    """A row per perturbation and subgroup, soonest first. One that holds shows its worst drop."""
    rows = perturbed_rows(summary)
    harmful = is_harmful(rows["drop"], max_drop)
    rows = rows.assign(breaking_point=rows["severity"].where(harmful))
    rows["status"] = _status_of_points(rows)
    rows = rows.sort_values(["breaking_point", "drop"], ascending=[True, False], kind="stable")
    rows = rows.drop_duplicates(["perturbation", "subgroup"])
    rows = rows.sort_values("subgroup", key=lambda names: names != ALL, kind="stable")
    columns = ["perturbation", "subgroup", "breaking_point", "severity", "n", "accuracy"]
    return rows[[*columns, "drop", "drop_low", "drop_high", "status"]]


def _status_of_points(rows: pd.DataFrame) -> Array:
    """By the sets up to the breaking point. The search was for the whole, not for a subgroup."""
    keys = [rows["perturbation"], rows["subgroup"]]
    point = rows["breaking_point"].astype(float).groupby(keys).transform("min")
    status = rows["status"].mask(rows["severity"].astype(float) > point, "complete")
    stopped, unsure = (
        flags.groupby(keys).transform("any") for flags in (status != "complete", status == "open")
    )
    unsure |= stopped & (rows["subgroup"] != ALL)
    return np.select([unsure, stopped], ["open", "decided"], "complete")


def noticed_sets(
    summary: pd.DataFrame, verdicts: list[dict[str, Any]], max_drop: float
) -> pd.DataFrame:
    """Unnoticed harm first. `verdicts` has the shift tests' word on each set, in the same order."""
    rows = perturbed_rows(summary).reset_index(drop=True).join(pd.DataFrame(verdicts))
    harmful, noticed = is_harmful(rows["drop"], max_drop), rows["noticed"].isin([True])
    complete = rows["status"] == "complete"
    rows["harmful"] = harmful.astype(object).where(~rows["status"].isin(["open", "not_run"]))
    # What a test missed on a few samples, it might have noticed on all.
    rows["noticed"] = rows["noticed"].astype(object).where(complete | noticed)
    return rows.iloc[np.lexsort([-rows["drop"], ~(harmful & complete & ~noticed)])]
