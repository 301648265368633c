"""Findings on saliency that lies where nobody expected it. They are all of the kind `shortcut`."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.interventions.findings import describe_flips, flip_chart, flip_effect
from faultline.auditing.links import LISTED
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.stages.mechanisms.concepts import as_query, has_attribute, readable
from faultline.stages.mechanisms.stage import (
    grade_model_labelled_mechanism,
    grade_saliency_outside,
    grade_unexpected_mechanism,
)
from faultline.stats.multiple_testing import discoveries

_MAX_NAMED = 3
_MIN_MARKED_IMAGES = 10


def is_model_labelled(status: pd.Series) -> bool:
    return bool(2 * status["model_labelled"] > status["annotated"])


def answers_remark(status: pd.Series) -> str:
    """Who answered, where that was not people alone. It starts with a space."""
    if status["simulated"]:
        return " Simulated workers gave the answers."
    if not status["model_labelled"]:
        return ""
    return (
        f" The names in {status['model_labelled']:,} of {counted(status['annotated'], 'image')} "
        "are model-labelled."
    )


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    comparison = results.table("mechanisms/comparison")
    for _, rows in comparison.query("verdict == 'unexpected'").groupby("class", sort=False):
        yield _unexpected_mechanisms(results, rows)
    for _, row in comparison.query("verdict == 'unused'").drop_duplicates("class").iterrows():
        yield _unused_mechanism(results, row)
    if results.has("mechanisms/outside"):
        yield from _saliency_outside(results)
    status = results.table("mechanisms/status").iloc[0]
    if not (status["decided"] and status["goal"] == "shortcuts"):
        yield NotChecked(
            "Shortcuts are not ruled out: annotation is incomplete, or has another goal."
        )


def _unexpected_mechanisms(results: Results, rows: pd.DataFrame) -> Finding:
    """Of one class. The finding is about the first, and names the others."""
    rows = rows.sort_values("experiment", key=lambda verdict: verdict != "used", kind="stable")
    row = rows.iloc[0]
    status = results.table("mechanisms/status").iloc[0]
    class_name = row["class"]
    mechanism = readable(row["mechanism"])
    others = [f"“{readable(other)}”" for other in rows["mechanism"].iloc[1:]]
    typicality = Effect(
        "typicality", row["typicality"], row["typicality_low"], row["typicality_high"]
    )
    is_shown_used = row["experiment"] == "used"
    is_untested_attribute = has_attribute(row["mechanism"]) and not is_shown_used

    summary = (
        f"For “{class_name}”, the model's evidence lies on “{mechanism}”, which nobody expected, "
        f"in {row['coverage']:.0%} of its annotated images. Its typicality is "
        f"{typicality.in_decimals()}."
    )
    if is_untested_attribute:
        summary += " An attribute can go with a class without the model using it."
    if row["experiment"]:
        summary += f" {describe_flips(row)}"
    if others:
        summary += f" Also unexpected: {joined(others, _MAX_NAMED)}."
    summary += answers_remark(status)
    next_step = "If it is no fair reason, remove it from the training data, or balance it."
    if not is_shown_used:
        test = "Test the model on images that lack it, or that show it with another class."
        next_step = f"{test} {next_step}"

    severity = grade_unexpected_mechanism(typicality, is_untested_attribute=is_untested_attribute)
    if is_model_labelled(status):
        severity = grade_model_labelled_mechanism(is_shown_used=is_shown_used)
    all_named = joined([f"“{mechanism}”", *others], _MAX_NAMED)
    bars = [
        (f"predicted “{class_name}”", row["coverage"]),
        ("the others", _coverage_of_other_classes(results, row)),
    ]
    return Finding(
        kind="shortcut",
        severity=severity,
        title=f"The model looks at {all_named} when it predicts “{class_name}”, which nobody "
        "expected",
        subject=mechanism,
        summary=summary,
        effect=typicality,
        chart=Chart(f"annotated images with “{mechanism}”", bars),
        evidence=[
            evidence(
                "See the images",
                "mechanisms/implicit_errors.csv",
                "query",
                query=as_query(row["mechanism"]),
                predicted=class_name,
            ),
            evidence(
                "See all that goes with the class",
                "mechanisms/comparison.csv",
                "concepts",
                predicted=class_name,
            ),
        ],
        next_step=next_step,
        dataset=results.reference,
        cause=f"saliency for {class_name}",
        about=f"“{mechanism}” for {class_name}",
        covers=[
            effect_in(each, "typicality", f"typicality of “{each['mechanism']}” for {class_name}")
            for _, each in rows.iterrows()
        ],
    )


def _coverage_of_other_classes(results: Results, row: pd.Series) -> float:
    """The share of the other classes' annotated images that show the mechanism."""
    images = results.table("mechanisms/concepts").drop_duplicates("image")
    n_other_images = (images["predicted_class"] != row["class"]).sum()
    return (row["images"] - row["both"]) / max(n_other_images, 1)


def _unused_mechanism(results: Results, row: pd.Series) -> Finding:
    status = results.table("mechanisms/status").iloc[0]
    class_name = row["class"]
    mechanism = readable(row["mechanism"])
    summary = (
        f"“{mechanism}” lies under the saliency in {row['coverage']:.0%} of the annotated images "
        f"that are called “{class_name}”. {describe_flips(row)}"
    )
    summary += answers_remark(status)
    return Finding(
        kind="shortcut",
        severity=grading.IGNORED,
        title=f"In {results.reference}, “{class_name}” goes with “{mechanism}”, but the model "
        "ignores that",
        subject=mechanism,
        summary=summary,
        effect=flip_effect(row),
        chart=flip_chart(row),
        evidence=[
            evidence(
                "See the images",
                "mechanisms/comparison.csv",
                "query",
                query=as_query(row["mechanism"]),
                predicted=class_name,
            )
        ],
        next_step="This model needs nothing. Another that is trained on such data may learn it.",
        dataset=results.reference,
        about=f"“{mechanism}” for {class_name}",
    )


def _saliency_outside(results: Results) -> Iterator[Finding]:
    """Only where the marked regions get less saliency than an even map would give them."""
    rows = results.table("mechanisms/outside")
    means = rows.groupby("predicted_class")[["saliency_outside", "area_outside"]].mean()
    excess = rows["saliency_outside"] - rows["area_outside"]
    by_class = excess.groupby(rows["predicted_class"]).agg(["mean", "sem", "size"])
    by_class = by_class[by_class["size"] >= _MIN_MARKED_IMAGES]
    p_values = ndtr(-by_class["mean"] / (by_class["sem"] + 1e-12))
    for name, row in by_class[discoveries(p_values, grading.LEVEL)].iterrows():
        mean = row["mean"]
        margin = 2 * row["sem"]
        effect = Effect("excess saliency outside", mean, mean - margin, mean + margin)
        bars = [
            ("the model's", means["saliency_outside"][name]),
            ("an even map's", means["area_outside"][name]),
        ]
        yield Finding(
            kind="shortcut",
            severity=grade_saliency_outside(effect),
            title=f"The model looks outside the marked regions when it predicts “{name}”",
            subject=name,
            summary=f"For “{name}”, the model looks away from the marked regions: the saliency "
            f"outside them is {effect.in_points()} more than an even map would put there.",
            effect=effect,
            chart=Chart("saliency outside the marked regions", bars),
            evidence=[
                evidence(
                    "See the maps",
                    "mechanisms/outside.csv",
                    LISTED,
                    of="mechanisms",
                    predicted=name,
                )
            ],
            next_step="Look at what lies under the hot areas, or ask people to name it.",
            dataset=results.reference,
            cause=f"saliency for {name}",
            about=f"saliency outside the marks, for {name}",
        )
