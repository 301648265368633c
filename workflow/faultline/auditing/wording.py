"""How findings and sections speak of a class's recall, and of the gaps in class_gaps.csv."""

import pandas as pd

from faultline.auditing.findings import Chart, Effect


def recall_of(measure: str, name: str) -> str:
    return {
        "recall": f"recall of “{name}”",
        "sensitivity": f"sensitivity for “{name}”",
        "specificity": f"specificity (the recall of “{name}”)",
        "accuracy": "accuracy adjusted for the mix of classes",
    }[measure]


def short_recall(measure: str, name: str) -> str:
    """Beside a headline that names the class."""
    return measure if name else recall_of(measure, name)


def more_errors(measure: str, name: str) -> str:
    """The kind of error that a lower recall means, to follow “The model”."""
    return {
        "specificity": f"raises more false alarms on samples that are truly “{name}”",
        "accuracy": "is less accurate",
    }.get(measure, f"misses more “{name}”")


def gap_effect(row: pd.Series, word: str) -> Effect:
    return Effect(f"{word} in {row['measure']}", *row[["gap", "gap_low", "gap_high"]])


def gap_chart(row: pd.Series, own: str, others: str) -> Chart:
    return Chart(
        short_recall(row["measure"], row["class"]),
        [(own, row["value"]), (others, row["others_value"])],
    )


def mix_chart(row: pd.Series, own: str, others: str) -> Chart:
    return Chart(
        f"share of “{row['mix_class']}”", [(own, row["share"]), (others, row["others_share"])]
    )


def lower_recall(row: pd.Series, others: str) -> str:
    return (
        f"{recall_of(row['measure'], row['class'])} is {row['value']:.1%}, against "
        f"{row['others_value']:.1%} in {others}: lower by {gap_effect(row, 'gap').in_points()}"
    )


def explained_by_mix(row: pd.Series, where: str, others: str) -> str:
    """Of a row of gaps.csv whose verdict is `class_mix` or `unclear`."""
    both = (
        f"{where}, accuracy is {row['accuracy']:.1%}, against {row['others_accuracy']:.1%} in "
        f"{others}"
    )
    if row["verdict"] == "unclear":
        return f"{both}, but too few samples of the same classes show whether the model is worse."
    return f"{both}, but no class's recall is clearly lower. {new_mix(row, others)}"


def new_mix(row: pd.Series, others: str) -> str:
    said = (
        f"The mix of classes differs: “{row['mix_class']}” makes up {row['share']:.0%} here and "
        f"{row['others_share']:.0%} of {others}."
    )
    if row[["precision", "others_precision"]].isna().any():
        return said
    return (
        f"{said} Its precision is {row['precision']:.1%} here and {row['others_precision']:.1%} "
        "there."
    )


def estimate_in_words(row: pd.Series, *, how_sure: bool = True) -> str:
    """Of a row of estimates.csv. The errors are those measured in docs/benchmarks.md."""
    said = (
        f"Without labels, its accuracy on {row['candidate']} is estimated at {row['estimate']:.0%} "
        f"({row['estimate_low']:.0%} to {row['estimate_high']:.0%}), with a floor of "
        f"{row['floor']:.0%}."
    )
    return f"{said} {_how_sure(row)}" if how_sure else said


def _how_sure(estimate: pd.Series) -> str:
    if estimate["accuracy"] < estimate["estimate_low"]:
        return "Its labels show that to be too high, so go by them."
    return {
        "class_mix": "Its scores and embeddings fit a mix of the reference's classes, so each "
        "class's recall should carry over. Such estimates are off by about 2 points on average.",
        "shift": "After a shift like this one, such estimates are off by about 6 points on "
        "average, and now and then by 20 or more.",
        "constant": "That takes the model's constant answer to be right as often as its class "
        "occurs in the reference.",
    }[estimate["method"]]


def drawn_labels(row: pd.Series) -> str:
    """Of a row of labelled_verdicts.csv."""
    said = (
        f"By {row['labelled']:,} labels, its accuracy on {row['candidate']} is "
        f"{row['accuracy']:.0%} ({row['accuracy_low']:.0%} to {row['accuracy_high']:.0%})."
    )
    if row["verdict"] == "lower":
        return f"{said} There, {lower_recall(row, 'the reference')}."
    if pd.isna(row["gap"]):
        return f"{said} The reference has no labels of these classes to set that against."
    return (
        f"{said} At that mix of classes the reference has {row['others_value']:.0%}, and a fall of "
        f"{max(100 * row['gap_high'], 0):.0f} points is not ruled out."
    )


def more_labels(row: pd.Series) -> str:
    if pd.isna(row["more_labels"]):
        return "Label the reference, so that there is something to compare with."
    return (
        f"About {row['more_labels']:,.0f} more labels would settle whether it is harmed. Set "
        f"`labelling.budget` to {row['answered'] + row['more_labels']:,.0f}."
    )
