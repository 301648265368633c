"""The stage's tables: each set beside the clean one, breaking points, and the search's guides."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from sklearn.metrics import precision_recall_fscore_support

from faultline.arrays import Array
from faultline.auditing.tables import cells_of
from faultline.stages.robustness.coverage import Calculator
from faultline.stages.robustness.outcomes import ALL, CLEAN, SKIPPED, Outcome, merge_coverage
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import paired_difference, proportion_interval


@dataclass(frozen=True)
class ClassScores:
    macro_precision: float
    macro_recall: float
    macro_f1: float
    weighted_precision: float
    weighted_recall: float
    weighted_f1: float


def class_scores(y_true: Array, y_pred: Array) -> ClassScores:
    """Averaged over the classes that occur in `y_true`."""
    precision, recall, f1, support = precision_recall_fscore_support(
        y_true, y_pred, labels=np.unique(y_true), zero_division=0
    )
    return ClassScores(
        macro_precision=float(np.mean(precision)),
        macro_recall=float(np.mean(recall)),
        macro_f1=float(np.mean(f1)),
        weighted_precision=float(np.average(precision, weights=support)),
        weighted_recall=float(np.average(recall, weights=support)),
        weighted_f1=float(np.average(f1, weights=support)),
    )


@dataclass(frozen=True)
class _SetScores:
    accuracy: Estimate
    drop: Estimate
    flip_rate: float
    robustness_score: float
    by_class: ClassScores


def _score_sets(
    y_true: Array, clean_pred: Array, y_preds: Array, groups: Array, tail: float
) -> _SetScores:
    """`y_preds` is (n_sets, n_samples). A sample's copies share its group, so they count once."""
    n_sets = len(y_preds)
    y_pred = y_preds.ravel()
    y_true = np.tile(y_true, n_sets)
    clean_pred = np.tile(clean_pred, n_sets)
    groups = np.tile(groups, n_sets)
    drop = paired_difference(clean_pred == y_true, y_pred == y_true, groups, tail)
    return _SetScores(
        accuracy=proportion_interval(y_pred == y_true, groups, tail),
        drop=drop,
        flip_rate=float(np.mean(y_pred != clean_pred)),
        robustness_score=1 - drop.value,
        by_class=class_scores(y_true, y_pred),
    )


def _coverage_cells(
    calculators: Mapping[str, Calculator], clean: Mapping[str, Calculator]
) -> dict[str, object]:
    """Each criterion on the set alone, and joined with the clean data."""
    cells: dict[str, object] = {}
    for criterion, calculator in calculators.items():
        joined = calculator.copy().merge(clean[criterion]).get_coverage()
        cells["unit"] = joined.unit
        cells[criterion] = calculator.get_coverage().value
        cells[f"{criterion}_joined"] = joined.value
    return cells


def summarise(
    outcomes: Iterable[Outcome], y_true: Array, groups: Array, subgroups: Mapping[str, Array]
) -> pd.DataFrame:
    """A row per set and subgroup. The clean outcome comes first; `subgroups` hold indices.

    An outcome named `all` stands for the sets together, where not all of them were run.
    """
    remaining = iter(outcomes)
    clean = next(remaining)
    clean_pred = np.array(clean.y_pred)

    def rows(outcome: Outcome, y_preds: Array) -> Iterator[dict[str, object]]:
        # Cells by name, since the caller's calculators decide which columns there are.
        for subgroup, members in subgroups.items():
            run = members[y_preds[0, members] != SKIPPED]
            cells: dict[str, object] = {
                "perturbation": outcome.perturbation,
                "severity": None if outcome.perturbation == ALL else outcome.severity,
                "subgroup": subgroup,
                "n": len(run),
            }
            if len(run):
                tail = 0.025 * outcome.alpha_share
                scores = _score_sets(
                    y_true[run], clean_pred[run], y_preds[:, run], groups[run], tail
                )
                cells |= cells_of(scores)
            if subgroup in outcome.coverage:
                cells |= _coverage_cells(outcome.coverage[subgroup], clean.coverage[subgroup])
            cells["status"] = outcome.status if len(run) else "not_run"
            yield cells

    records = list(rows(clean, clean_pred[None]))
    pooled = Outcome(ALL, 0)
    pooled_preds: list[Array] = []
    for outcome in remaining:
        y_pred = np.array(outcome.y_pred)
        if outcome.perturbation == ALL:
            pooled_preds = [y_pred]
        else:
            pooled_preds.append(y_pred)
            records += rows(outcome, y_pred[None])
        merge_coverage(pooled.coverage, outcome.coverage)
    records += rows(pooled, np.array(pooled_preds))
    return pd.DataFrame(records).astype({"severity": "Int64"})


def perturbed_rows(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[~summary["perturbation"].isin([CLEAN, ALL])]


def is_harmful(drop: pd.Series, max_drop: float) -> pd.Series:
    return drop > max_drop + 1e-6  # a drop of exactly that much can round either way


def breaking_points(summary: pd.DataFrame, max_drop: float) -> pd.DataFrame:
    """A row per perturbation and subgroup, soonest first. One that holds shows its worst drop."""
    rows = perturbed_rows(summary)
    harmful = is_harmful(rows["drop"], max_drop)
    rows = rows.assign(breaking_point=rows["severity"].where(harmful))
    rows["status"] = _breaking_point_status(rows)
    rows = rows.sort_values(["breaking_point", "drop"], ascending=[True, False], kind="stable")
    rows = rows.drop_duplicates(["perturbation", "subgroup"])
    rows = rows.sort_values("subgroup", key=lambda names: names != ALL, kind="stable")
    columns = ["perturbation", "subgroup", "breaking_point", "severity", "n", "accuracy"]
    return rows[[*columns, "drop", "drop_low", "drop_high", "status"]]


def _breaking_point_status(rows: pd.DataFrame) -> Array:
    """From the status of the sets up to the breaking point."""
    keys = [rows["perturbation"], rows["subgroup"]]
    breaking_point = rows["breaking_point"].astype(float).groupby(keys).transform("min")
    status = rows["status"].mask(rows["severity"].astype(float) > breaking_point, "complete")
    any_stopped = (status != "complete").groupby(keys).transform("any")
    any_open = (status == "open").groupby(keys).transform("any")
    # Sampling stops by the verdict on all samples, which settles nothing for a subgroup.
    is_open = any_open | (any_stopped & (rows["subgroup"] != ALL))
    return np.select([is_open, any_stopped], ["open", "decided"], "complete")


def noticed_sets(
    summary: pd.DataFrame, verdicts: Sequence[Mapping[str, object]], max_drop: float
) -> pd.DataFrame:
    """Unnoticed harm first. `verdicts` has the shift tests' result for each set, in order."""
    rows = perturbed_rows(summary).reset_index(drop=True).join(pd.DataFrame(verdicts))
    harmful = is_harmful(rows["drop"], max_drop)
    noticed = rows["noticed"].isin([True])
    complete = rows["status"] == "complete"
    rows["harmful"] = harmful.astype(object).where(~rows["status"].isin(["open", "not_run"]))
    # What a test missed on a few samples, it might have noticed on all.
    rows["noticed"] = rows["noticed"].astype(object).where(complete | noticed)
    unnoticed_harm = harmful & complete & ~noticed
    return rows.iloc[np.lexsort([-rows["drop"], ~unnoticed_harm])]


@dataclass(frozen=True)
class SignTest:
    """The counts are of samples, and the p-value is over their groups."""

    wins: int
    ties: int
    losses: int
    p_value: float


def sign_test(costs: Array, baseline_costs: Array, groups: Array) -> SignTest:
    """Two-sided. A lower cost wins, and each group votes once."""
    signs = (costs < baseline_costs).astype(int) - (costs > baseline_costs)
    _, group_codes = np.unique(groups, return_inverse=True)
    votes = np.bincount(group_codes, weights=signs)
    n_won = int(np.sum(votes > 0))
    n_decided = int(np.sum(votes != 0))
    return SignTest(
        wins=int(np.sum(signs > 0)),
        ties=int(np.sum(signs == 0)),
        losses=int(np.sum(signs < 0)),
        p_value=scipy.stats.binomtest(n_won, n_decided).pvalue if n_decided else 1.0,
    )


@dataclass(frozen=True)
class GuideSummary:
    guide: str
    samples: int
    flipped: Estimate
    mean_cost: float  # over the samples that every guide flipped
    model_calls: float
    against_random: SignTest | None


def compare_guides(searches: pd.DataFrame, groups: Array) -> list[GuideSummary]:
    """Each guide of the search beside random search, on the same samples and budget.

    `searches` has a row per sample and guide, with the samples in the order of `groups`.
    """
    by_guide = {str(guide): rows for guide, rows in searches.groupby("guide", sort=False)}
    costs = {guide: rows["cost"].fillna(np.inf).to_numpy(float) for guide, rows in by_guide.items()}
    flipped_by_all = np.isfinite(list(costs.values())).all(axis=0)
    return [
        GuideSummary(
            guide=guide,
            samples=len(cost),
            flipped=proportion_interval(np.isfinite(cost), groups),
            mean_cost=cost[flipped_by_all].mean() if flipped_by_all.any() else np.nan,
            model_calls=by_guide[guide]["model_calls"].mean(),
            against_random=None if guide == "random" else sign_test(cost, costs["random"], groups),
        )
        for guide, cost in costs.items()
    ]
