"""What the summary and the printed validation show of the measures."""

from dataclasses import replace

import pandas as pd

from faultline.auditing.blocks import Cell, Table, decimals, ranged, table
from faultline.stats.intervals import Estimate

_DATASETS, _PRINTED = 8, 24
_BINARY = {"Sensitivity": "recall", "Specificity": "specificity", "Precision": "precision"}
_OTHERWISE = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}


def key_measures(
    overall: pd.DataFrame, classes: pd.DataFrame, positives: pd.Index
) -> tuple[dict[str, dict[str, Estimate]], Table]:
    """The positive class's measures, or else the accuracies: by dataset, and as a table."""
    names, rows = _OTHERWISE, overall[overall["n"] > 0]
    if len(positives) == 1:
        names, rows = (
            _BINARY,
            classes[(classes["class"] == positives[0]) & (classes["labelled"] > 0)],
        )
    whole = rows[rows["subgroup"] == "all"].head(_DATASETS)
    chart = {
        title: {
            row["dataset"]: Estimate(*row[[key, f"{key}_low", f"{key}_high"]])
            for _, row in whole.dropna(subset=key).iterrows()
        }
        for title, key in names.items()
    }
    weakness = rows[[f"{key}_high" for key in list(names.values())[:2]]].min(axis=1) - (
        rows["subgroup"] == "all"
    )
    columns: dict[str, str | Cell] = {"Dataset": "dataset", "Subgroup": "subgroup"}
    columns["Labelled"] = lambda row: f"{row.get('labelled', row['n']):,}"
    columns |= {title: ranged(key, f"{key}_low", f"{key}_high") for title, key in names.items()}
    columns["AUC"] = lambda row: decimals(row["auc"], 3)
    source, printed = (
        "classes.csv" if names is _BINARY else "performance.csv",
        rows.loc[sorted(weakness.nsmallest(_PRINTED).index)],
    )
    return {title: own for title, own in chart.items() if own}, replace(
        table(source, printed, columns), total=len(rows)
    )
