"""A row of requirements.csv in words."""

import pandas as pd

_NAMES = {"npv": "negative predictive value", "auc": "AUC"}


def amount(row: pd.Series, value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.3f}" if row["metric"] == "auc" else f"{value:.1%}"


def measured(row: pd.Series) -> str:
    value, low, high = (amount(row, row[key]) for key in ("value", "value_low", "value_high"))
    return value + f" ({low} to {high})" * pd.notna(row["value"])


def measure(row: pd.Series) -> str:
    return _NAMES.get(
        row["metric"], row["metric"].replace("_", " ")
    ) + f" for “{row['class']}”" * bool(row["class"])


def bar(row: pd.Series) -> str:
    scale, unit = (1, "") if row["metric"] == "auc" else (100, "%")
    return " and ".join(
        f"{key.replace('_', ' ')} {scale * row[key]:g}{unit}"
        for key in ("at_least", "at_most")
        if pd.notna(row[key])
    )


def place(row: pd.Series) -> str:
    return f"for {row['subgroup']} " * (row["subgroup"] != "all") + f"in {row['dataset']}"
