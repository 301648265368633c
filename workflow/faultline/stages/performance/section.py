"""The report's section on performance."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import wording
from faultline.auditing.blocks import (
    MOST_ROWS,
    Block,
    Cell,
    Section,
    counted,
    decimals,
    linked,
    percent,
    probability,
    ranged,
    shown,
    table,
)
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.performance.summary import key_measures
from faultline.stages.performance.unlabelled import unmeasured

_ACCURACY = ranged("accuracy", "accuracy_low", "accuracy_high")
_BALANCED = ranged("balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high")
_AUC = ranged("auc", "auc_low", "auc_high", lambda area: decimals(area, 3))


def _share(name: str) -> Cell:
    return ranged(name, f"{name}_low", f"{name}_high")


def _overall(row: pd.Series, reference: str, multi_label: bool) -> str:
    name = row["dataset"] + " (the reference)" * (row["dataset"] == reference != "reference")
    if not row["n"]:
        return f"{name} has no labels in its table."
    auc = "" if pd.isna(row["auc"]) else f", with an AUC of {decimals(row['auc'], 3)}"
    blank = f" {counted(row['unlabelled'], 'more row')} had no label." * bool(row["unlabelled"])
    size = counted(row["n"], "sample")
    right = "gets every class right" if multi_label else "is right"
    return f"On {name} the model {right} on {_ACCURACY(row)} of {size}{auc}.{blank}"


def _detection(row: pd.Series, threshold: float, first: bool) -> str:
    found = f"finds {row['found']:,} of {row['n']:,} “{row['class']}”"
    at = "The" if pd.isna(threshold) else f"At a threshold of {probability(threshold)}, the"
    start = (
        f"{at} model {found} in {row['dataset']}" if first else f"In {row['dataset']} it {found}"
    )
    names = {"recall": "sensitivity", "specificity": "specificity"}
    known = [f"a {name} of {_share(key)(row)}" for key, name in names.items() if pd.notna(row[key])]
    return f"{start}: {', at '.join(known)}."


def _by_class(rows: pd.DataFrame, cuts: pd.Series) -> Iterator[str]:
    """A sentence for each labelled dataset."""
    whole = rows.query("subgroup == 'all' and labelled > 0")
    for place, (name, own) in enumerate(whole.groupby("dataset", sort=False)):
        if len(cuts) == 1:
            yield _detection(own[own["class"] == cuts.index[0]].iloc[0], cuts.iloc[0], not place)
        elif own["n"].any():
            low = own.loc[own["recall_high"].idxmin()]
            measure = wording.recall_of("sensitivity" if len(cuts) else "recall", low["class"])
            at = (
                f", at a threshold of {probability(cut)}"
                if pd.notna(cut := cuts.get(low["class"]))
                else ""
            )
            yield (
                f"Of the classes in {name}, the most clearly weak has a {measure} of "
                f"{_share('recall')(low)}{at}."
            )


def _choice(results: Results) -> tuple[list[str], list[str]]:
    """A sentence on a threshold chosen from data, and a warning if that data is audited."""
    if not isinstance(rule := results.model.get("threshold"), dict):
        return [], []
    aim, source = "sensitivity" if rule["recall"] else "specificity", rule["dataset"]
    said = (
        f"The threshold was chosen on {source}, for a {aim} of at least "
        f"{100 * (rule['recall'] or rule['specificity']):g}%."
    )
    warning = f"The threshold was chosen on {source}, so the figures for {source} are optimistic."
    return [said], [warning] * (source in results.record["samples"])


def _classes(results: Results, cuts: pd.Series) -> Block:
    rows = results.table("classes").query("labelled > 0")
    rows = rows[rows["class"].isin(cuts.index) if len(cuts) else rows["n"] > 0]
    rows = (
        rows.sort_values("subgroup", key=lambda own: own != "all", kind="stable")
        if len(rows) > MOST_ROWS
        else rows
    )
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Subgroup": "subgroup",
        "Class": "class",
    }
    columns |= {"Found": lambda row: f"{row['found']:,} of {row['n']:,}"}
    columns |= {
        "Sensitivity" if len(cuts) else "Recall": _share("recall"),
        "Specificity": _share("specificity"),
    }
    columns |= {
        "Precision": _share("precision"),
        "NPV": _share("npv"),
        "AUC": _AUC,
        "Average precision": _share("average_precision"),
    }
    return Block(
        "How well is each class found?",
        [],
        results.figure("classes"),
        "Sensitivity, or recall, is the share of a class that is found, and specificity the "
        "share of the other samples that are cleared. Precision is how often the model is right "
        "when it names the class, and the negative predictive value (NPV) when it does not. Both "
        "change with how common the class is.",
        linked(
            table("classes.csv", rows, columns),
            rows,
            3,
            lambda row: _samples(row) | {"truth": results.class_filter(row["class"])},
        ),
    )


def _calibration(results: Results) -> Block:
    rows = results.table("calibration_error")
    sentences = [
        f"On {row.dataset}, confidence is clearly off, by {100 * row.error:.1f} points."
        if row.clear else f"On {row.dataset}, confidence is not clearly off."
        for row in rows.itertuples()
    ]  # fmt: skip
    columns: dict[str, str | Cell] = {"Dataset": "dataset", "Calibration error": _share("error")}
    columns |= {
        "Expected by chance": shown("expected_error", percent),
        "Best temperature": shown("temperature", decimals),
    }
    caption = (
        "A calibrated model follows the grey line. Below it, the model is surer than it should be."
    )
    return Block(
        "Can its confidence be trusted?",
        sentences,
        results.figure("calibration"),
        caption,
        table("calibration_error.csv", rows, columns),
    )


def section(results: Results) -> Section | None:
    if not results.has("performance"):
        return None
    rows, cuts = (
        results.table("performance"),
        results.table("thresholds").set_index("class")["threshold"],
    )
    verdicts, sentences = [], []
    for _, own in rows.groupby("dataset", sort=False):
        verdicts.append(_overall(own.iloc[0], results.reference, len(cuts) > 1))
        sentence = verdicts[-1]
        if len(subgroups := own.iloc[1:].dropna(subset="accuracy")) > 1:
            lowest = subgroups.loc[subgroups["accuracy"].idxmin()]
            sentence += f" The lowest subgroup is {lowest['subgroup']}, at {_ACCURACY(lowest)}."
        sentences.append(sentence)
    columns = {"Accuracy": _ACCURACY, "Balanced accuracy": _BALANCED, "AUC": _AUC}
    keys = {"Dataset": "dataset", "Subgroup": "subgroup", "n": "n"}
    overall = Block(
        "How often is the model right?",
        sentences,
        results.figure("performance"),
        "Lines are 95 % intervals, in which the rows of one id count together. Among many "
        "subgroups, one will be lowest by chance alone. Accuracy also changes with the mix of "
        "classes.",
        linked(table("performance.csv", rows, keys | columns), rows, 2, _samples),
    )
    chosen, warnings = _choice(results)
    bare = unmeasured(results)
    unlabelled = [
        f"{joined(bare, 4)} {'have' if bare[1:] else 'has'} no labels, so the accuracy there is "
        "not known."
    ] * bool(bare)
    if not (leading := list(_by_class(results.table("classes"), cuts))):
        return Section("Performance", verdicts, [overall], warnings, lead=unlabelled)
    blocks = [_classes(results, cuts), overall]
    if len(results.table("curves")):
        caption = (
            "Each point of a line is one threshold. The AUC is the area under the left curve, and "
            "the average precision that under the right."
        )
        blocks.insert(
            1, Block("What would another threshold give?", [], results.figure("curves"), caption)
        )
    if len(results.table("calibration_error")):
        blocks.append(_calibration(results))
    measures, signed = key_measures(rows, results.table("classes"), cuts.index)
    first = leading[:1] if len(cuts) == 1 else verdicts[:1] * bool(rows["n"].iloc[0])
    lead = first + chosen + unlabelled
    return Section(
        "Performance",
        leading + chosen + unlabelled,
        blocks,
        warnings,
        lead=lead,
        measures=measures,
        signed=signed,
    )


def _samples(row: pd.Series) -> dict[str, str]:
    subgroup = "" if row["subgroup"] == "all" else row["subgroup"]
    return {"view": "images", "dataset": row["dataset"], "subgroup": subgroup}
