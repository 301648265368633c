"""Findings on classes that are mostly missed, and on confidence that is off."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import probability
from faultline.auditing.findings import Chart, Effect, Finding, evidence
from faultline.auditing.results import Results
from faultline.errors import joined

_MOST, _NAMED = 5, 8


def weak_classes(results: Results, miswired: bool) -> Iterator[Finding]:
    """One finding a class, on the first dataset that shows it. The last names any others."""
    rows = results.table("weak_classes")
    classes = [own for _, own in rows[rows["clear"].astype(bool)].groupby("class", sort=False)]
    classes.sort(key=lambda own: own["recall_high"].iloc[0])
    beyond = [f"“{own['class'].iloc[0]}”" for own in classes[_MOST:]]
    for place, own in enumerate(classes[:_MOST], start=1):
        more = f" It also mostly misses {joined(beyond, _NAMED)}." * bool(beyond and place == _MOST)
        yield _weak_class(results, own, miswired, more)


def _weak_class(results: Results, rows: pd.DataFrame, miswired: bool, more: str) -> Finding:
    row, rule = rows.iloc[0], results.model.get("threshold")
    name, dataset, negative = row["class"], row["dataset"], row["measure"] == "specificity"
    recall = Effect(row["measure"], *row[["recall", "recall_low", "recall_high"]])
    cuts = results.table("thresholds").dropna().set_index("class")["threshold"]
    cut = (
        cuts.iloc[0]
        if len(cuts) == 1
        else cuts.get(name.removeprefix("not ") if negative else name)
    )
    at = "" if cut is None else f" at its threshold of {probability(cut)}"
    said = (
        f"On {dataset}, the model {'clears' if negative else 'finds'} {row['found']:,} of "
        f"{row['n']:,} “{name}”{at}: a {row['measure']} of {recall.value:.1%} ({recall.low:.1%} "
        f"to {recall.high:.1%})."
    )
    said += f" It is the same on {joined(list(rows['dataset'][1:]), _NAMED)}." * (len(rows) > 1)
    traded = isinstance(rule, dict) and bool(rule["recall" if negative else "specificity"])
    cause, step = _cause(row, traded)
    if miswired:
        cause, step = "", "Correct the config first, since a wrongly fed model misses classes too."
    return Finding(
        kind="weak_class",
        severity=grading.weak_class(traded=traded),
        title=f"Most samples that are truly “{name}” get a false alarm in {dataset}"
        if negative
        else f"The model misses most “{name}” in {dataset}",
        subject=name,
        summary=said + cause + more,
        effect=recall,
        evidence=[
            evidence(
                "See its errors",
                "predictions.csv",
                "images",
                dataset=dataset,
                outcome="wrong",
                truth=results.class_filter(name),
            ),
            evidence("See what it confuses", "classes.csv", "matrix", dataset=dataset),
        ],
        chart=Chart(
            row["measure"],
            [(f"{row['found']:,} of {row['n']:,} in {dataset}", recall.value)],
        ),
        next_step=step,
        dataset=dataset,
    )


def _cause(row: pd.Series, traded: bool) -> tuple[str, str]:
    """A sentence, and what to do next."""
    train = "Check this class's labels. If they are right, train on more of it."
    if pd.isna(row["auc"]):
        return "", train
    area = f" Its AUC is {row['auc']:.2f} ({row['auc_low']:.2f} to {row['auc_high']:.2f})"
    if row["auc_low"] <= 0.5:
        return (
            f"{area}, which is not clearly above chance, so another threshold may not help.",
            train,
        )
    if pd.isna(row["threshold"]):
        return (
            f"{area}, so the scores tell this class apart, but other classes outscore it.",
            "Raise this class's score, or give it more weight in training.",
        )
    balance = (
        f" A threshold of {probability(row['threshold'])} would balance the errors here, at a "
        f"sensitivity of {row['sensitivity']:.0%} and a specificity of {row['specificity']:.0%}."
    )
    if traded:
        return (
            f" That is the price of the rule that chose the threshold.{balance}",
            "Decide whether that price is acceptable. Only a better model lowers both errors.",
        )
    step = (
        "The scores do tell the classes apart, so change the threshold. Choose it on separate "
        "data, as in `threshold: {recall: 0.9, dataset: tuning}`."
    )
    return (
        f"{area}, above chance, so the cause is the threshold, not the ranking.{balance}",
        step,
    )


def miscalibrated(results: Results) -> Iterator[Finding]:
    """One finding, on the first of the datasets where it is most severe."""
    rows = results.table("calibration_error")
    if (rows := rows[rows["clear"].astype(bool)]).empty:
        return
    grades = [
        grading.miscalibrated(row.error_low, row.error_at_own_mix_low) for row in rows.itertuples()
    ]
    row = rows.iloc[grades.index(grading.worst(grades))]
    error, dataset = (
        Effect("calibration error", *row[["error", "error_low", "error_high"]]),
        row["dataset"],
    )
    lean = row["confidence"] - row["accuracy"]
    how = (
        "miscalibrated"
        if abs(lean) < error.value / 2
        else "overconfident"
        if lean > 0
        else "underconfident"
    )
    others = [name for name in rows["dataset"] if name != dataset]
    yield Finding(
        kind="miscalibrated",
        severity=grading.worst(grades),
        title=f"The model is {how} on {dataset}",
        subject=dataset,
        summary=f"On {dataset}, the model gives its likeliest class {row['confidence']:.1%} on "
        f"average, and that class is right {row['accuracy']:.1%} of the time. Its confidence is "
        f"off by {error.in_points()}, where chance would give a calibrated model "
        f"{100 * row['expected_error']:.1f}. The best temperature is {row['temperature']:.2f}."
        + _by_mix(row)
        + f" It is also off on {joined(others, _NAMED)}." * bool(others),
        effect=error,
        chart=Chart(
            "chance of being right",
            [("as the model states it", row["confidence"]), ("as observed", row["accuracy"])],
        ),
        evidence=[
            evidence("See the reliability diagram", "calibration.csv", "stages", to="performance")
        ],
        next_step=(
            "Before you read its scores as probabilities, divide the logits by "
            f"{row['temperature']:.2f}, and check the result on other data."
        ),
        dataset=dataset,
    )


def _by_mix(row: pd.Series) -> str:
    if not row["error_at_own_mix_low"] < min(row["error_low"] / 2, grading.CALIBRATION_ERROR):
        return ""
    return (
        " Most of that goes once the probabilities allow for this dataset's mix of classes, which "
        "is not the reference's."
    )
