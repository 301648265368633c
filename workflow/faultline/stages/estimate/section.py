"""The report's section on accuracy without labels."""

import pandas as pd

from faultline.core.report.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.core.results import Results

_ESTIMATE = ranged("estimate", "estimate_low", "estimate_high")


def section(results: Results) -> Section | None:
    rows = results.table("estimates").dropna(subset="estimate")
    if rows.empty:
        return None
    sentences = [
        f"On {row['candidate']}, the model's confidence suggests {_ESTIMATE(row)}."
        + f" The truth is {percent(row['accuracy'])}." * bool(pd.notna(row["accuracy"]))
        + " Do not trust the estimate: this data lies too far from the reference."
        * (not row["trusted"])
        for _, row in rows.iterrows()
    ]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Estimate": _ESTIMATE,
        "Truth": shown("accuracy", percent),
        "Mean confidence": shown("mean_confidence", percent),
        "Effect size": shown("effect_size", decimals),
        "Trusted": shown("trusted", yes_no),
    }
    listed = table("estimates.csv", rows, columns)
    block = Block("How accurate is it, judged without labels?", sentences, table=listed)
    return Section("Accuracy without labels", [], [block])
