"""The report's section on decision regions."""

from typing import Any

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Section,
    counted,
    linked,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.errors import listing

_SHARE = ranged("share", "low", "high")


def _preference(rows: pd.DataFrame) -> str:
    top = rows.sort_values(["preferred", "share"], kind="stable").iloc[-1]
    even = percent(top["even_share"])
    held = f"{_SHARE(top)} of the space between samples, where {even} would be even"
    if top["even_share"] == 1:
        return "No preferred class can be named, because all triplets are of one class."
    if top["preferred"]:
        return f"The model prefers “{top['class']}”: that class holds {held}."
    return f"No class is clearly preferred. The largest, “{top['class']}”, holds {held}."


def _over_prediction(candidate: str, rows: pd.DataFrame) -> str:
    favourite = rows[rows["preferred"]]
    if rows["true_share"].isna().all():
        top = (favourite if len(favourite) else rows.nlargest(1, "predicted_share")).iloc[0]
        return (
            f"On {candidate} the model predicts “{top['class']}” for "
            f"{percent(top['predicted_share'])}. Without labels, over-prediction cannot be checked."
        )
    over = rows[rows["over_predicted"].astype(bool)].sort_values(
        ["preferred", "excess"], kind="stable"
    )
    if over.empty:
        return f"On {candidate} no class is clearly over-predicted."
    top = over.iloc[-1]
    link = (
        ""
        if favourite.empty
        else f" That is {'' if top['preferred'] else 'not '}the preferred class."
    )
    return (
        f"On {candidate} the model over-predicts “{top['class']}”: "
        f"{percent(top['predicted_share'])} predicted "
        f"against {percent(top['true_share'])} true.{link}"
    )


def _groups(results: Results) -> Block:
    summary, groups = results.table("regions/summary"), results.table("regions/groups")
    rows = summary[summary["level"] == "group"]
    own = rows[rows["class"] == rows["true_class"]]
    used = groups[groups["triplets"] > 0]
    scored = summary["triplets"].iloc[-1]
    sentences = [
        f"{counted(used['triplets'].sum(), 'triplet')} came from {counted(len(used), 'group')}."
    ]
    if len(own):
        rows, weakest = own.sort_values("share", kind="stable"), own.loc[own["share"].idxmin()]
        sentences[0] += (
            f" The group “{weakest['group']}” keeps least for its own class: {_SHARE(weakest)}."
        )
    if rest := used["triplets"].sum() - scored:
        unseen = [name for name in used["group"] if name not in set(summary["group"])]
        sentences.append(
            f"The preferred class was settled after {scored:,} triplets, so the other {rest:,} "
            "were not run." + f" None was run for {listing(unseen)}." * bool(unseen)
        )
    if skipped := list(groups["group"][groups["triplets"] == 0]):
        sentences.append(f"Skipped for having fewer than three ids: {listing(skipped)}.")
    columns = {"Group": "group", "Class": "class", "Triplets": "triplets", "Ids": "ids"}
    return Block(
        "Which groups lose their space?",
        sentences,
        results.figure("regions/share_correct"),
        "A mixture of three images of one class should keep that class. Below 100 %, the model "
        "changes its mind between real samples.",
        table("regions/summary.csv", rows, {**columns, "Share": _SHARE}),
        pointer="regions/groups.csv lists all groups.",
    )


def _candidates(results: Results) -> Block:
    rows = results.table("regions/over_prediction")
    columns = {
        "Predicted": shown("predicted_share", percent),
        "True": shown("true_share", percent),
        "Excess (points)": ranged("excess", "low", "high", points),
        "Over-predicted": shown("over_predicted", yes_no),
        "Preferred": shown("preferred", yes_no),
    }
    return Block(
        "Is the preferred class over-predicted on new data?",
        [_over_prediction(str(name), own) for name, own in rows.groupby("candidate", sort=False)],
        table=linked(
            table(
                "regions/over_prediction.csv",
                rows,
                {"Candidate": "candidate", "Class": "class", **columns},
            ),
            rows,
            2,
            lambda row: {"view": "images", "dataset": row["candidate"], "predicted": row["class"]},
        ),
    )


def section(results: Results) -> Section:
    preferred = results.table("regions/preferred")
    columns: dict[str, Any] = {
        "Class": "class",
        "Share": _SHARE,
        "Even": shown("even_share", percent),
    }
    worst = results.table("regions/maps").nsmallest(1, "share").iloc[0]
    sheet = results.table("regions/virtual_images")
    mixtures = sheet[sheet.filter(like="weight_").max(axis=1) < 1]
    changed = (mixtures["class"] != mixtures["true_class"]).sum()
    first = Block(
        "Which class does the model fall back on?",
        [_preference(preferred)],
        results.figure("regions/composition"),
        "Three real images span a triangle of mixtures. Each bar is the share of that triangle "
        "which the model gives to each class, averaged over a group's triplets.",
        table(
            "regions/preferred.csv",
            preferred.sort_values("share", ascending=False, kind="stable"),
            columns,
        ),
    )
    candidates = [_candidates(results)] if results.has("regions/over_prediction") else []
    maps = Block(
        "What do the regions look like?",
        [
            f"In the worst example triplet, from “{worst['group']}”, the true class keeps "
            f"{percent(worst['share'])} of the triangle."
        ],
        results.figure("regions/maps"),
        "Each point is a weighted mean of the images at the corners. Blue keeps the true class "
        "(the left image's, where classes are mixed) and red loses it.",
    )
    virtual = Block(
        "What does the model see between the samples?",
        [f"{changed} of the {len(mixtures)} example mixtures get a class other than the true one."],
        results.figure("regions/virtual_images"),
        "The same triplets as in the maps. They lean to the worst cases, so this is no error rate.",
    )
    warning = (
        "`grid: dragen` stretches each virtual image and can count points outside the triangle. "
        "Use its shares only to compare with DRAGen. The maps show the true mixtures."
    )
    return Section(
        "Decision regions",
        [sentence for block in (first, *candidates) for sentence in block.sentences],
        [first, *candidates, _groups(results), maps, virtual],
        [warning] * (results.audit["regions"]["grid"] == "dragen"),
    )
