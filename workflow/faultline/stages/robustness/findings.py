"""Findings on changes to the input that cost accuracy at a mild severity, or unnoticed."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.robustness.stage import FRAGILE, MILD_SEVERITY
from faultline.stats.multiple_testing import discoveries

_MAX_NAMED = 3


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    harm = _significant_harm(results.table("robustness/noticed"))
    harm = harm.assign(stopped=harm["status"] != "complete")
    not_noticed = harm[~harm["noticed"].isin([True])]

    unchecked = not_noticed[not_noticed["stopped"]]
    if len(unchecked):
        names = joined(list(unchecked["perturbation"].unique()), _MAX_NAMED)
        yield NotChecked(
            f"Whether the shift tests would notice all harm from {names}: this "
            "needs `sampling: full`."
        )

    unnoticed = not_noticed[~not_noticed["stopped"]].sort_values("drop_low", ascending=False)
    if len(unnoticed):
        yield _fragile(results, unnoticed, is_unnoticed=True)

    mild = harm[harm["severity"] <= MILD_SEVERITY]
    mild = mild.sort_values(["severity", "stopped", "drop"], ascending=[True, True, False])
    mild = mild.drop(unnoticed.index, errors="ignore")
    if len(mild):
        yield _fragile(results, mild, is_unnoticed=False)


def _significant_harm(sets: pd.DataFrame) -> pd.DataFrame:
    """The harmful sets whose drop is beyond chance, allowing for the number of sets."""
    standard_errors = (sets["drop"] - sets["drop_low"]) / 1.96 + 1e-12
    is_significant = discoveries(ndtr(-sets["drop"] / standard_errors), grading.LEVEL)
    return sets[is_significant & sets["harmful"].isin([True])]


def _fragile(results: Results, sets: pd.DataFrame, *, is_unnoticed: bool) -> Finding:
    """About the first of the sets. It only names the other perturbations."""
    worst = sets.iloc[0]
    name, *other_names = sets["perturbation"].unique()
    drop = Effect("fall in accuracy", worst["drop"], worst["drop_low"], worst["drop_high"])
    clean_accuracy = results.table("robustness/summary")["accuracy"].iloc[0]
    severity = f"severity {worst['severity']:g} of 5"

    title = f"An everyday change of the input, “{name.replace('_', ' ')}”, costs accuracy"
    summary = f"At {severity}, {name} costs {drop.in_points()} of accuracy"
    if is_unnoticed:
        title += ", with no warning"
        summary += ", and the shift tests would not notice"
    summary += "."
    if other_names:
        summary += f" So it is with {joined(other_names, _MAX_NAMED)}."

    bars = [(f"at {severity}", clean_accuracy - drop.value), ("unchanged", clean_accuracy)]
    chosen_set = {"perturbation": name, "severity": f"{worst['severity']:g}"}
    links = [
        evidence("See the failures", "robustness/failures.csv", "perturbations", **chosen_set),
        evidence("See the curves", "robustness/noticed.csv", "stages", to="robustness"),
    ]
    covers = [
        effect_in(
            row, "drop", f"fall in accuracy with {row['perturbation']} at {row['severity']:g}"
        )
        for label, row in sets.iterrows()
        if label == worst.name
        or FRAGILE.grade(effect_in(row, "drop", ""), unnoticed=is_unnoticed) != "low"
    ]
    return Finding(
        kind=FRAGILE.name,
        severity=FRAGILE.grade(drop, unnoticed=is_unnoticed),
        title=title,
        subject=name,
        summary=summary,
        effect=drop,
        chart=Chart("accuracy", bars),
        evidence=links,
        next_step="If this can happen in use, check the input for it, or train with it.",
        dataset=results.reference,
        about=f"{name}, unnoticed" if is_unnoticed else name,
        covers=covers,
    )
