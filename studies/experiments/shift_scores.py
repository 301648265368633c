"""The shift paper's tables."""

from typing import Any

import numpy as np
import pandas as pd

from faultline.stats.proportions import proportion_interval

TEST = ["test", "distance", "calibration"]
_PAIR = ["data", "reference", "candidate"]
_PAPER = [
    *_PAIR, *TEST, "seconds", "d_xx_low", "d_xx_high", "d_xy_low", "d_xy_high", "p_low", "p_high",
    "boundary", "fit_score", "yes", "no", "shifted", "reference_score", "candidate_score", "gap",
]  # fmt: skip
_SCATTERED = 50


def paper_table(
    results: list[dict[str, Any]], scores: dict[tuple[str, str], float]
) -> pd.DataFrame:
    """`results` are the tests' files, each with its `data` and `reference`."""
    table = pd.DataFrame(one | one["tests"][0] for one in results)
    for side in ("reference", "candidate"):
        keys = zip(table["data"], table[side], strict=True)
        table[f"{side}_score"] = [scores.get(key, np.nan) for key in keys]
    table["gap"] = table["reference_score"] - table["candidate_score"]
    order = np.lexsort([pd.factorize(table[key])[0] for key in reversed([*_PAIR, *TEST])])
    return table.iloc[order][_PAPER]


def scatter(results: list[dict[str, Any]]) -> pd.DataFrame:
    """One seed serves all of a candidate's tests, so each distance saw the same subsamples."""
    points: dict[tuple[Any, ...], dict[str, float]] = {}
    for one in results:
        about = one["tests"][0]
        if (about["test"], about["calibration"]) == ("subsample", "published"):
            values = [row["value"] for row in one["distances"] if row["pair"] == "xy"]
            for draw, value in enumerate(values[:_SCATTERED]):
                key = one["data"], one["reference"], about["candidate"], draw
                points.setdefault(key, {})[about["distance"]] = value
    rows = (dict(zip([*_PAIR, "draw"], key, strict=True)) | own for key, own in points.items())
    return pd.DataFrame(rows, columns=[*_PAIR, "draw", "energy", "local_energy"])


def rates(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of trials called shifted. `halves` are two parts of the reference: false alarms."""
    trials = trials.assign(halves=trials["reference"] == trials["candidate"])
    pooled = trials[trials["halves"]].assign(data="all", reference="", candidate="")
    keys, rows = [*_PAIR, "halves", *TEST], []
    for key, own in pd.concat([pooled, trials]).groupby(keys, sort=False):
        hits = own["shifted"].to_numpy()
        rows.append((*key, len(hits), hits.sum(), *proportion_interval(hits, np.arange(len(hits)))))
    return pd.DataFrame(rows, columns=[*keys, "trials", "flagged", "share", "low", "high"])


def verdicts_of(table: pd.DataFrame) -> list[str]:
    names = {"permutation": "With relabelling", "published": "As published"}
    return [
        f"{names[calibration]}, the tests call {own['share'].min():.0%} to "
        f"{own['share'].max():.0%} of {own['trials'].iloc[0]} unshifted pairs shifted."
        for calibration, own in table.query("data == 'all'").groupby("calibration")
    ]
