"""The report's block on accuracy without labels."""

from pathlib import Path

import pandas as pd

from faultline.data.results import read_result
from faultline.report.blocks import Block, Cell, decimals, percent, ranged, shown, table, yes_no

_ESTIMATE = ranged("estimate", "estimate_low", "estimate_high")


def estimate_blocks(folder: Path) -> list[Block]:
    rows = read_result(folder / "estimates.csv").dropna(subset="estimate")
    if rows.empty:
        return []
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
    return [
        Block(
            "How accurate is it, judged without labels?",
            sentences,
            table=table("estimates.csv", rows, columns),
        )
    ]
