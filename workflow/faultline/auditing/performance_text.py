"""How findings and sections describe recalls, gaps and estimates of accuracy.

A `gap` is a row of class_gaps.csv, or of another table with its columns. `others` names the side
that it is compared with, such as "the reference".
"""

import pandas as pd

from faultline.auditing.findings import Chart, Effect
from faultline.auditing.tracking import problem_name
from faultline.errors import counted

_MOSTLY_APART = 0.75  # the separability from which an estimate is called an extrapolation
_BASIS_BY_METHOD = {
    "class_mix": (
        "Its scores and embeddings fit a mix of the reference's classes, so each class's recall "
        "should carry over."
    ),
    "shift": "It is shifted, so the interval allows for the method's own error there.",
    "constant": (
        "That takes the model's constant answer to be right as often as its class occurs in the "
        "reference."
    ),
}


def describe_recall(measure: str, class_name: str) -> str:
    return {
        "recall": f"recall of “{class_name}”",
        "sensitivity": f"sensitivity for “{class_name}”",
        "specificity": f"specificity (the recall of “{class_name}”)",
        "accuracy": "accuracy adjusted for the mix of classes",
    }[measure]


def describe_errors(measure: str, class_name: str) -> str:
    """The kind of error that a lower recall means, to follow “The model”."""
    if measure == "specificity":
        return f"raises more false alarms on samples that are truly “{class_name}”"
    if measure == "accuracy":
        return "is less accurate"
    return f"misses more “{class_name}”"


def gap_effect(gap: pd.Series, noun: str) -> Effect:
    return Effect(f"{noun} in {gap['measure']}", gap["gap"], gap["gap_low"], gap["gap_high"])


def lasting_gap(gap: pd.Series, noun: str) -> Effect:
    """A row of class_gaps.csv, as one of a finding's `covers`."""
    measure = f"{noun} in {describe_recall(gap['measure'], gap['class'])}"
    return gap_effect(gap, noun).named(problem_name(measure, gap["subgroup"], gap["dataset"]))


def gap_chart(gap: pd.Series, subject: str, others: str) -> Chart:
    # The headline beside the chart names the class, if there is one.
    measure = gap["measure"] if gap["class"] else describe_recall(gap["measure"], "")
    return Chart(measure, [(subject, gap["value"]), (others, gap["others_value"])])


def describe_lower_recall(gap: pd.Series, others: str) -> str:
    return (
        f"{describe_recall(gap['measure'], gap['class'])} is {gap['value']:.1%}, against "
        f"{gap['others_value']:.1%} in {others}: lower by {gap_effect(gap, 'gap').in_points()}"
    )


def mix_chart(row: pd.Series, subject: str, others: str) -> Chart:
    """Of a row of gaps.csv."""
    bars = [(subject, row["share"]), (others, row["others_share"])]
    return Chart(f"share of “{row['mix_class']}”", bars)


def describe_accuracy_gap(row: pd.Series, where: str, others: str) -> str:
    """Of a row of gaps.csv whose verdict is `class_mix` or `unclear`."""
    opening = (
        f"{where}, accuracy is {row['accuracy']:.1%}, against {row['others_accuracy']:.1%} in "
        f"{others}"
    )
    if row["verdict"] == "unclear":
        return (
            f"{opening}, but too few samples of the same classes show whether the model is worse."
        )
    return f"{opening}, but no class's recall is clearly lower. {describe_class_mix(row, others)}"


def describe_class_mix(row: pd.Series, others: str) -> str:
    """Of a row of gaps.csv."""
    text = (
        f"The mix of classes differs: “{row['mix_class']}” makes up {row['share']:.0%} here and "
        f"{row['others_share']:.0%} of {others}."
    )
    if row[["precision", "others_precision"]].notna().all():
        text += (
            f" Its precision is {row['precision']:.1%} here and {row['others_precision']:.1%} "
            "there."
        )
    return text


def describe_estimate(row: pd.Series, *, how_sure: bool = True) -> str:
    """Of a row of estimates.csv."""
    text = (
        f"Without labels, its accuracy on {row['candidate']} is estimated at {row['estimate']:.0%} "
        f"({row['estimate_low']:.0%} to {row['estimate_high']:.0%}), with a floor of "
        f"{row['floor']:.0%}."
    )
    if not how_sure:
        return text
    if row["accuracy"] < row["estimate_low"]:
        return f"{text} Its labels show that to be too high, so go by them."
    if row["method"] == "shift" and row["separability"] >= _MOSTLY_APART:
        return (
            f"{text} Only {1 - row['separability']:.0%} of it overlaps with the reference, so that "
            "is an extrapolation, and the interval reaches far towards the floor."
        )
    return f"{text} {_BASIS_BY_METHOD[row['method']]}"


def describe_labelled_accuracy(row: pd.Series) -> str:
    """Of a row of labelled_verdicts.csv."""
    text = (
        f"By {counted(row['labelled'], 'label')}, its accuracy on {row['candidate']} is "
        f"{row['accuracy']:.0%} ({row['accuracy_low']:.0%} to {row['accuracy_high']:.0%})."
    )
    if row["verdict"] == "lower":
        return f"{text} There, {describe_lower_recall(row, 'the reference')}."
    if pd.isna(row["gap"]):
        return f"{text} The reference has no labels of these classes to set that against."
    return (
        f"{text} At that mix of classes the reference has {row['others_value']:.0%}, and a fall of "
        f"{max(100 * row['gap_high'], 0):.0f} points is not ruled out."
    )


def advise_more_labels(row: pd.Series) -> str:
    """Of a row of labelled_verdicts.csv."""
    if pd.isna(row["more_labels"]):
        return "Label the reference, so that there is something to compare with."
    return (
        f"About {counted(row['more_labels'], 'more label')} would settle whether it is harmed. Set "
        f"`labelling.budget` to {row['answered'] + row['more_labels']:,.0f}."
    )
