"""Findings on evidence that lies where nobody expected it."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.interventions.findings import describe_flips, flip_chart, flip_effect
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.mechanisms.concepts import as_query, has_attribute, readable
from faultline.stats.multiple_testing import discoveries

_NAMED = 3


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    yield from _unexpected(results)
    yield from _unused(results)
    if results.has("mechanisms/outside"):
        yield from _stray_saliency(results)
    status = results.table("mechanisms/status").iloc[0]
    if not (status["decided"] and status["goal"] == "shortcuts"):
        yield NotChecked(
            "Shortcuts are not ruled out: annotation is incomplete, or has another goal."
        )


def _elsewhere(results: Results, row: pd.Series) -> float:
    """The share of the other classes' annotated images that show the mechanism."""
    images = results.table("mechanisms/concepts").drop_duplicates("image")
    return (row["images"] - row["both"]) / max((images["predicted_class"] != row["class"]).sum(), 1)


def _unexpected(results: Results) -> Iterator[Finding]:
    rows = results.table("mechanisms/comparison").query("verdict == 'unexpected'")
    for name, own in rows.groupby("class", sort=False):
        top, others = own.iloc[0], [f"“{readable(other)}”" for other in own["mechanism"][1:]]
        mechanism, size = top["mechanism"], Effect("typicality", *top.filter(like="typicality"))
        tried, used = bool(top["experiment"]), top["experiment"] == "used"
        attribute, query = has_attribute(mechanism) and not used, as_query(mechanism)
        words = readable(mechanism)
        yield Finding(
            kind="shortcut",
            severity=grading.unexpected_mechanism(size, attribute=attribute),
            title=(
                f"The model looks at {joined([f'“{words}”', *others], _NAMED)} when it "
                f"predicts “{name}”, which nobody expected"
            ),
            chart=Chart(
                f"annotated images with “{words}”",
                [
                    (f"predicted “{name}”", top["coverage"]),
                    ("the others", _elsewhere(results, top)),
                ],
            ),
            subject=words,
            summary=f"For “{name}”, the model's evidence lies on “{words}”, which nobody "
            f"expected, in {top['coverage']:.0%} of its annotated images. Its typicality is "
            f"{size.in_decimals()}."
            + " An attribute can go with a class without the model using it." * attribute
            + (f" {describe_flips(top)}" if tried else "")
            + f" Also unexpected: {joined(others, _NAMED)}." * bool(others)
            + " Simulated workers gave the answers." * bool(top["simulated"]),
            effect=size,
            evidence=[
                evidence(
                    "See the images",
                    "mechanisms/implicit_errors.csv",
                    "query",
                    query=query,
                    predicted=name,
                ),
                evidence(
                    "See all that goes with the class",
                    "mechanisms/comparison.csv",
                    "concepts",
                    predicted=name,
                ),
            ],
            next_step="Test the model on images that lack it, or that show it with another class. "
            * (not used)
            + "If it is no fair reason, remove it from the training data, or balance it.",
            dataset=results.reference,
            cause=f"shortcut for {name}",
        )


def _unused(results: Results) -> Iterator[Finding]:
    rows = results.table("mechanisms/comparison").query("verdict == 'unused'")
    for _, row in rows.drop_duplicates("class").iterrows():
        mechanism, name = row["mechanism"], row["class"]
        words = readable(mechanism)
        yield Finding(
            kind="shortcut",
            severity=grading.IGNORED,
            title=f"In {results.reference}, “{name}” goes with “{words}”, but the model "
            f"ignores that",
            subject=words,
            summary=f"“{words}” lies under the saliency in {row['coverage']:.0%} of the "
            f"annotated images that are called “{name}”. {describe_flips(row)}"
            + " Simulated workers gave the answers."
            * bool(row["simulated"]),
            effect=flip_effect(row),
            chart=flip_chart(row),
            evidence=[
                evidence(
                    "See the images",
                    "mechanisms/comparison.csv",
                    "query",
                    query=as_query(mechanism),
                    predicted=name,
                )
            ],
            next_step="This model needs nothing. Another that is trained on such data may learn "
            "it.",
            dataset=results.reference,
        )


def _stray_saliency(results: Results) -> Iterator[Finding]:
    """Only where the marked regions get less saliency than an even map would give them."""
    rows = results.table("mechanisms/outside")
    excess = (rows["saliency_outside"] - rows["area_outside"]).groupby(rows["predicted_class"])
    means = rows.groupby("predicted_class")[["saliency_outside", "area_outside"]].mean()
    table = excess.agg(["mean", "sem", "size"]).query("size >= 10")
    clear = discoveries(ndtr(-table["mean"] / (table["sem"] + 1e-12)), grading.LEVEL)
    for name, (mean, error, _) in table[clear].iterrows():
        size = Effect("excess saliency outside", mean, mean - 2 * error, mean + 2 * error)
        yield Finding(
            kind="shortcut",
            severity=grading.stray_saliency(size),
            title=f"The model looks outside the marked regions when it predicts “{name}”",
            subject=name,
            chart=Chart(
                "saliency outside the marked regions",
                [
                    ("the model's", means["saliency_outside"][name]),
                    ("an even map's", means["area_outside"][name]),
                ],
            ),
            summary=f"For “{name}”, the model looks away from the marked regions: the saliency "
            f"outside them is {size.in_points()} more than an even map would put there.",
            effect=size,
            evidence=[
                evidence(
                    "See the maps", "mechanisms/outside.csv", "images", predicted=name, mapped=1
                )
            ],
            next_step="Look at what lies under the hot areas, or ask people to name it.",
            dataset=results.reference,
            cause=f"shortcut for {name}",
        )
