"""The report's section on performance."""

import pandas as pd

from faultline.core.report.blocks import Block, Section, counted, decimals, linked, ranged, table
from faultline.core.results import Results

_ACCURACY = ranged("accuracy", "accuracy_low", "accuracy_high")
_BALANCED = ranged("balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high")
_AUC = ranged("auc", "auc_low", "auc_high", lambda area: decimals(area, 3))


def _overall(row: pd.Series, reference: str) -> str:
    name = row["dataset"] + " (the reference)" * (row["dataset"] == reference != "reference")
    if not row["n"]:
        return f"{name} has no labels, so the accuracy there is not known."
    auc = "" if pd.isna(row["auc"]) else f", with an AUC of {decimals(row['auc'], 3)}"
    blank = f" {counted(row['unlabelled'], 'more row')} had no label." * bool(row["unlabelled"])
    size = counted(row["n"], "sample")
    return f"On {name} the model is right on {_ACCURACY(row)} of {size}{auc}.{blank}"


def section(results: Results) -> Section | None:
    if not results.has("performance"):
        return None
    rows = results.table("performance")
    verdicts, sentences = [], []
    for _, own in rows.groupby("dataset", sort=False):
        verdicts.append(_overall(own.iloc[0], results.reference))
        sentence = verdicts[-1]
        if len(subgroups := own.iloc[1:].dropna(subset="accuracy")) > 1:
            lowest = subgroups.loc[subgroups["accuracy"].idxmin()]
            sentence += f" The lowest subgroup is {lowest['subgroup']}, at {_ACCURACY(lowest)}."
        sentences.append(sentence)
    columns = {"Accuracy": _ACCURACY, "Balanced accuracy": _BALANCED, "AUC": _AUC}
    keys = {"Dataset": "dataset", "Subgroup": "subgroup", "n": "n"}
    block = Block(
        "How often is the model right?",
        sentences,
        results.figure("performance"),
        "Lines are 95 % intervals, in which the rows of one id count together. Among many "
        "subgroups, one will be lowest by chance alone.",
        linked(table("performance.csv", rows, keys | columns), rows, 2, _samples),
    )
    return Section("Performance", verdicts, [block])


def _samples(row: pd.Series) -> dict[str, str]:
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    return {"view": "images", "dataset": row["dataset"], "subgroup": subgroup}
