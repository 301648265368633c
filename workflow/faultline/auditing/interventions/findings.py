"""An intervention's effect, chart and description for a finding.

Each function takes a row of a result table that has the `FLIP_COLUMNS`.
"""

import pandas as pd

from faultline.auditing.findings import Chart, Effect

_SENTENCES = {
    "removed": "Removing it from {n:.0f} samples turns {flips:.0%} away from “{name}”",
    "added": "Adding it to {n:.0f} others turns {flips:.0%} to “{name}”",
}


def _stronger_arm(row: pd.Series) -> str:
    """Whether removing or adding the feature has the greater lower bound."""
    if pd.isna(row["removed"]) or row["added_low"] > row["removed_low"]:
        return "added"
    return "removed"


def flip_effect(row: pd.Series) -> Effect:
    arm = _stronger_arm(row)
    return Effect("flips beyond a sham's", row[arm], row[f"{arm}_low"], row[f"{arm}_high"])


def flip_chart(row: pd.Series) -> Chart:
    arm = _stronger_arm(row)
    bars = [(f"feature {arm}", row[f"{arm}_flips"]), ("sham change", row[f"{arm}_sham"])]
    return Chart("predictions that flip", bars)


def describe_flips(row: pd.Series) -> str:
    sentences = []
    for arm, template in _SENTENCES.items():
        if pd.isna(row[arm]):
            continue
        flips = template.format(n=row[f"{arm}_n"], flips=row[f"{arm}_flips"], name=row["class"])
        sham_rate = row[f"{arm}_sham"]
        sentences.append(f"{flips}, and a sham change of the same size {sham_rate:.0%}.")
    return " ".join(sentences) or "Too few samples could be changed to tell."
