"""The report's section on accuracy without labels."""

import pandas as pd

from faultline.auditing.blocks import (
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
from faultline.auditing.results import Results
from faultline.auditing.wording import estimate_in_words

_ESTIMATE = ranged("estimate", "estimate_low", "estimate_high")
_ASSUMED = (
    "The floor assumes that the true classes are no further from the model than a rival last layer "
    "that is fitted to disagree with it on the new data alone. Neither figure can see a change in "
    "what the labels mean. To be sure, add `labelling: {}` and label the samples that it chooses."
)


def section(results: Results) -> Section | None:
    rows = results.table("estimates").dropna(subset="estimate")
    if rows.empty:
        return None
    sentences = [
        estimate_in_words(row)
        + f" The truth is {percent(row['accuracy'])}." * bool(pd.notna(row["accuracy"]))
        for _, row in rows.iterrows()
    ]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Estimate": _ESTIMATE,
        "Floor": shown("floor", percent),
        "Truth": shown("accuracy", percent),
        "Mean confidence": shown("mean_confidence", percent),
        "Effect size": shown("effect_size", decimals),
        "Near the reference": shown("trusted", yes_no),
    }
    listed = table("estimates.csv", rows, columns)
    block = Block(
        "How accurate is it, judged without labels?", [*sentences, _ASSUMED], table=listed
    )
    drawn = (
        results.table("labelled_measures")["dataset"] if results.has("labelled_measures") else []
    )
    blind = rows[rows["accuracy"].isna() & ~rows["candidate"].isin(drawn)]
    lead = [estimate_in_words(row, how_sure=False) for _, row in blind.head(3).iterrows()]
    return Section("Accuracy without labels", lead, [block], lead=lead)
