"""The blocks of the mechanisms section that need no people."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from faultline.auditing.blocks import (
    Block,
    Cell,
    counted,
    decimals,
    number,
    percent,
    ranged,
    shown,
    table,
)
from faultline.auditing.results import Results

TYPICALITY = ranged("typicality", "typicality_low", "typicality_high", decimals)


def _mean(values: pd.Series) -> tuple[float, float, float]:
    reach = stdtrit(len(values) - 1, 0.975) * values.sem() if len(values) > 1 else np.inf
    return values.mean(), max(values.mean() - reach, -1), min(values.mean() + reach, 1)


def saliency_block(results: Results) -> tuple[Block, list[str]]:
    """With a warning where the maps fail the deletion check."""
    rows = results.table("mechanisms/saliency")
    gain, low, high = _mean(rows["random_deletion"] - rows["deletion"])
    flat = f" {rows['flat'].sum()} are flat, and count as no evidence." * bool(rows["flat"].any())
    sentence = (
        f"{counted(len(rows), 'image')} got a saliency map by {rows['method'].iloc[0]}.{flat} "
        f"As the hottest pixels are removed, the predicted class keeps a mean probability of "
        f"{rows['deletion'].mean():.2f}, against {rows['random_deletion'].mean():.2f} for a random "
        f"map: a gain of {gain:.2f} ({low:.2f} to {high:.2f})."
    )
    warning = (
        "The saliency maps do no clearly better than random ones in the deletion check, so do not "
        "rely on the mechanisms. Try another `mechanisms.saliency`, or more `images`."
    )
    caption = (
        "A map shows where the evidence lies, not which property of that place the model uses."
    )
    block = Block(
        "Where does the model look?", [sentence], results.figure("mechanisms/saliency"), caption
    )
    return block, [warning] * bool(low <= 0)


def outside_blocks(results: Results) -> list[Block]:
    rows = results.table("mechanisms/outside")
    if rows.empty:
        return []
    sentences = []
    for name, own in rows.groupby("predicted_class"):
        share, low, high = _mean(own["saliency_outside"])
        sentences.append(
            f"For “{name}”, {percent(share)} ({percent(max(low, 0))} to {percent(high)}) "
            "of the saliency lies outside the marked regions, in "
            f"{percent(own['area_outside'].mean())} of the area."
        )
    columns: dict[str, str | Cell] = {"Image": "image", "Predicted": "predicted_class"}
    columns["Saliency outside"] = shown("saliency_outside", percent)
    columns["Area outside"] = shown("area_outside", percent)
    worst = rows.sort_values("saliency_outside", ascending=False)
    return [
        Block(
            "Does it look where it should?",
            sentences,
            table=table("mechanisms/outside.csv", worst, columns),
        )
    ]


def proposals_block(results: Results, level: float) -> Block:
    rows = results.table("mechanisms/proposals")
    typical = rows[rows["q_value"] <= level]
    columns: dict[str, str | Cell] = {"Proposal": "concept", "Class": "class", "Images": "images"}
    return Block(
        "What might it be using?",
        [
            f"{typical['concept'].nunique()} of "
            f"{counted(rows['concept'].nunique(), 'proposed concept')} go with a predicted class. "
            "They come from the model's own features, so that is to be expected: what matters is "
            "whether the patches show a valid reason."
        ],
        results.figure("mechanisms/proposals"),
        "Groups of hot patches, found with no people. They match human concepts only loosely.",
        table(
            "mechanisms/proposals.csv",
            typical,
            columns | {"Typicality": TYPICALITY, "q": shown("q_value", number)},
        ),
    )
