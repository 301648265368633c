"""Findings on the model itself: wrong preprocessing, shortcuts and fragility."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from faultline.errors import joined
from faultline.findings.finding import (
    Effect,
    Finding,
    Results,
    as_query,
    discoveries,
    evidence,
    graded,
    in_decimals,
    in_points,
)
from faultline.models.sanity import is_doubt

_NAMED = 3
_MILD = 2  # any model breaks at a high enough severity


def preprocessing(results: Results, warnings: list[str]) -> Iterator[Finding]:
    if faults := [warning for warning in warnings if not is_doubt(warning)]:
        rows = results.table("performance").query(
            "dataset == @results.reference and subgroup == 'all'"
        )
        yield Finding(
            "preprocessing",
            "high",
            " ".join(faults),
            Effect("balanced accuracy", *rows.filter(like="balanced_accuracy").iloc[0]),
            [
                evidence(
                    "See its predictions", "performance.csv", "matrix", dataset=results.reference
                )
            ],
            "Correct the config first. Every other result may be about a wrongly fed model.",
            results.reference,
        )


def shortcuts(results: Results) -> Iterator[Finding]:
    rows = results.table("mechanisms/comparison").query("verdict == 'unexpected'")
    for name, own in rows.groupby("class", sort=False):
        top, others = own.iloc[0], [f"“{other}”" for other in own["mechanism"][1:]]
        size = top["typicality"], top["typicality_low"], top["typicality_high"]
        query, attribute = as_query(top["mechanism"]), top["mechanism"].endswith(")")
        yield Finding(
            "shortcut",
            graded(size[0] >= 0.3 and size[1] >= 0.2 and not attribute, True),
            f"For “{name}”, the model's evidence lies on “{top['mechanism']}”, which nobody "
            f"expected, in {top['coverage']:.0%} of its annotated images. Its typicality is "
            f"{in_decimals(*size)}."
            + " An attribute can go with a class without the model using it." * attribute
            + f" Also unexpected: {joined(others, _NAMED)}." * bool(others)
            + " Simulated workers gave the answers." * bool(top["simulated"]),
            Effect("typicality", *size),
            [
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
            "Test the model on images that lack it, or that show it with another class. Then "
            "remove it from the training data, or balance it.",
            results.reference,
        )


def stray_saliency(results: Results) -> Iterator[Finding]:
    """Only where the marked regions get less saliency than an even map would give them."""
    rows = results.table("mechanisms/outside")
    excess = (rows["saliency_outside"] - rows["area_outside"]).groupby(rows["predicted_class"])
    table = excess.agg(["mean", "sem", "size"]).query("size >= 10")
    for name, row in table[discoveries(ndtr(-table["mean"] / (table["sem"] + 1e-12)))].iterrows():
        size = row["mean"], row["mean"] - 2 * row["sem"], row["mean"] + 2 * row["sem"]
        yield Finding(
            "shortcut",
            graded(False, size[1] >= 0.05),
            f"For “{name}”, the model looks away from the marked regions: the saliency outside "
            f"them is {in_points(*size)} more than an even map would put there.",
            Effect("excess saliency outside", *size),
            [
                evidence(
                    "See the maps", "mechanisms/outside.csv", "images", predicted=name, mapped=1
                )
            ],
            "Look at what lies under the hot areas, or ask people to name it.",
            results.reference,
        )


def fragility(results: Results) -> Iterator[Finding]:
    rows = results.table("robustness/noticed")
    spread = (rows["drop"] - rows["drop_low"]) / 1.96 + 1e-12
    rows = rows[discoveries(ndtr(-rows["drop"] / spread)) & rows["harmful"]]
    unnoticed = rows[~rows["noticed"].isin([True])].sort_values("drop_low", ascending=False)
    early = rows.sort_values(["severity", "drop"], ascending=[True, False]).query(
        "severity <= @_MILD"
    )
    for own, silent in ((unnoticed, True), (early.drop(unnoticed.index, errors="ignore"), False)):
        if len(own := own.drop_duplicates("perturbation")):
            yield _fragile(results, own.iloc[0], list(own["perturbation"][1:]), silent)


def _fragile(results: Results, top: pd.Series, others: list[str], silent: bool) -> Finding:
    size = top["drop"], top["drop_low"], top["drop_high"]
    return Finding(
        "fragile",
        graded(size[1] >= (0.1 if silent else 0.25), silent or size[1] >= 0.05),
        f"At severity {top['severity']:g} of 5, {top['perturbation']} costs {in_points(*size)}"
        + (" of accuracy, and the shift tests would not notice." if silent else " of accuracy.")
        + f" So it is with {joined(others, _NAMED)}." * bool(others),
        Effect("fall in accuracy", *size),
        [
            evidence(
                "See the curves and the failures",
                "robustness/noticed.csv",
                "stages",
                to="robustness",
            )
        ],
        "If this can happen in use, check the input for it, or train with it.",
        results.reference,
    )
