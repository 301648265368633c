"""Findings on changes to the input that cost accuracy soon, or unnoticed."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stats.multiple_testing import discoveries

_NAMED = 3


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    rows = results.table("robustness/noticed")
    spread = (rows["drop"] - rows["drop_low"]) / 1.96 + 1e-12
    clear = discoveries(ndtr(-rows["drop"] / spread), grading.LEVEL)
    rows = rows[clear & rows["harmful"].isin([True])]
    rows = rows.assign(stopped=rows["status"] != "complete")
    unseen = rows[~rows["noticed"].isin([True])]
    unnoticed = unseen[~unseen["stopped"]].sort_values("drop_low", ascending=False)
    early = rows[rows["severity"] <= grading.MILD].sort_values(
        ["severity", "stopped", "drop"], ascending=[True, True, False]
    )
    if names := list(dict.fromkeys(unseen["perturbation"][unseen["stopped"]])):
        yield NotChecked(
            f"Whether the shift tests would notice all harm from {joined(names, _NAMED)}: this "
            "needs `sampling: full`."
        )
    for own, silent in ((unnoticed, True), (early.drop(unnoticed.index, errors="ignore"), False)):
        if len(own := own.drop_duplicates("perturbation")):
            yield _fragile(results, own.iloc[0], list(own["perturbation"][1:]), silent)


def _fragile(results: Results, top: pd.Series, others: list[str], silent: bool) -> Finding:
    name, fall = top["perturbation"], Effect("fall in accuracy", *top.filter(like="drop"))
    clean = results.table("robustness/summary")["accuracy"].iloc[0]
    return Finding(
        kind="fragile",
        severity=grading.fragile(fall, unnoticed=silent),
        title=f"An everyday change of the input, “{name.replace('_', ' ')}”, costs accuracy"
        + ", with no warning" * silent,
        subject=name,
        summary=f"At severity {top['severity']:g} of 5, {name} costs {fall.in_points()}"
        + (" of accuracy, and the shift tests would not notice." if silent else " of accuracy.")
        + f" So it is with {joined(others, _NAMED)}." * bool(others),
        effect=fall,
        chart=Chart(
            "accuracy",
            [(f"at severity {top['severity']:g} of 5", clean - fall.value), ("unchanged", clean)],
        ),
        evidence=[
            evidence(
                "See the curves and the failures",
                "robustness/noticed.csv",
                "stages",
                to="robustness",
            )
        ],
        next_step="If this can happen in use, check the input for it, or train with it.",
        dataset=results.reference,
    )
