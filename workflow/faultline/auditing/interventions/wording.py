"""An experiment's outcome in words and as a finding's numbers, from a row with its columns."""

import pandas as pd

from faultline.auditing.findings import Chart, Effect


def stronger_arm(row: pd.Series) -> str:
    return (
        "added" if pd.isna(row["removed"]) or row["added_low"] > row["removed_low"] else "removed"
    )


def flip_effect(row: pd.Series) -> Effect:
    arm = stronger_arm(row)
    return Effect("flips beyond a sham's", *row[[arm, f"{arm}_low", f"{arm}_high"]])


def flip_chart(row: pd.Series) -> Chart:
    arm = stronger_arm(row)
    bars = [(f"feature {arm}", row[f"{arm}_flips"]), ("sham change", row[f"{arm}_sham"])]
    return Chart("predictions that flip", bars)


def flips_in_words(row: pd.Series) -> str:
    phrases = {
        "removed": "Removing it from {n:.0f} samples turns {flips:.0%} away from “{name}”",
        "added": "Adding it to {n:.0f} others turns {flips:.0%} to “{name}”",
    }
    told = [
        phrase.format(n=row[f"{arm}_n"], flips=row[f"{arm}_flips"], name=row["class"])
        + f", and a sham change of the same size {row[f'{arm}_sham']:.0%}."
        for arm, phrase in phrases.items()
        if pd.notna(row[arm])
    ]
    return " ".join(told) or "Too few samples could be changed to tell."
