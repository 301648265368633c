"""Findings on wrong labels."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.wrong_labels.wording import is_estimated, verdict, whose, why_undecided
from faultline.stats.intervals import binomial_interval

REVIEW = (
    "Review the top of wrong_labels.csv. Fill in `corrected` in a copy, and add that to the "
    "dataset's `corrections`."
)


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    rows = results.table("label_noise")
    yield from (
        _finding(row) for _, row in rows.iterrows() if row["severity"] != "low" or row["copies"]
    )
    unclear = [row for _, row in rows.iterrows() if not row["decided"]]
    for reason in dict.fromkeys(map(why_undecided, unclear)):
        names = list(
            dict.fromkeys(row["dataset"] for row in unclear if why_undecided(row) == reason)
        )
        yield NotChecked(
            f"The share of wrong labels in {joined(names, 5)}: {reason}. wrong_labels.csv still "
            "lists the likeliest."
        )


def _finding(row: pd.Series) -> Finding:
    estimated = is_estimated(row) and row["share"] >= row["copies"] / row["n"]
    share = (
        row[["share", "share_low", "share_high"]]
        if estimated
        else binomial_interval(row["copies"] / row["n"], row["n"])
    )
    size = Effect("share of the labels", *share)
    return Finding(
        kind="wrong_labels",
        severity=row["severity"],
        title=f"About {size.value:.0%} of the {whose(row)} look wrong"
        if estimated
        else f"Exact copies have different {whose(row)}",
        subject=row["target"] or row["dataset"],
        summary=verdict(row),
        effect=size,
        chart=Chart("share of the labels", [("probably wrong", size.value)]),
        evidence=[
            evidence("See the suspects", "wrong_labels.csv", "labels", dataset=row["dataset"])
        ],
        next_step=REVIEW,
        dataset=row["dataset"],
    )
