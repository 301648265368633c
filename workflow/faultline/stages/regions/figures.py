"""Figures of the composition by group."""

import pandas as pd
from matplotlib.figure import Figure

from faultline.auditing.plotting import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MAX_ROWS,
    ORANGE,
    label_rows,
    legend_below,
    new_figure,
    shorten,
    show_message,
)

_TEN_COLOURS = (*COLOURS, "#332288", "#882255", "#555555")


def _shown_groups(summary: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The group rows to draw, and what the title must admit."""
    rows = summary[summary["level"] == "group"]
    count = rows["group"].nunique()
    if count <= MAX_ROWS:
        return rows, ""
    own = rows[rows["class"] == rows["true_class"]].set_index("group")["share"]
    kept = own.nsmallest(MAX_ROWS).index if len(own) else rows["group"].unique()[:MAX_ROWS]
    return rows[rows["group"].isin(kept)], f" ({MAX_ROWS} weakest of {count} groups)"


def composition_figure(summary: pd.DataFrame) -> Figure:
    rows, cut = _shown_groups(summary)
    rows = pd.concat([rows, summary[summary["level"] == "overall"]])
    colours: tuple[str, ...]
    if summary["class"].nunique() > len(_TEN_COLOURS):
        rows, colours = _own_rival_rest(rows[rows["level"] == "group"]), (BLUE, ORANGE, GREY)
    else:
        rows, colours = rows.assign(part="predicted " + rows["class"].map(shorten)), _TEN_COLOURS
        rows["group"] = rows["group"].where(
            rows["level"] == "group", "all, classes weighed equally"
        )
    shares = rows.pivot_table("share", "group", "part", "sum", fill_value=0, sort=False)
    title = f"Which class holds the space between a group's samples{cut}"
    figure = new_figure(title, 8.5, 1.9 + 0.25 * len(shares))
    axes = figure.add_subplot()
    starts = shares.cumsum(axis=1) - shares
    for part, colour in zip(shares.columns, colours, strict=False):
        axes.barh(range(len(shares)), shares[part], left=starts[part], color=colour, label=part)
    label_rows(axes, [shorten(name, 60) for name in shares.index])
    axes.set(
        xlim=(0, 1), xlabel="Mean share of the triangle", ylabel="Group (true class, subgroup)"
    )
    legend_below(figure, 5)
    return figure


def _own_rival_rest(rows: pd.DataFrame) -> pd.DataFrame:
    """With too many classes to colour, each group gets three parts and names its main rival."""
    records = []
    for group, own_rows in rows.groupby("group", sort=False):
        is_own = own_rows["class"] == own_rows["true_class"]
        rivals = own_rows[~is_own & (own_rows["share"] > 0.005)].nlargest(1, "share")
        name = shorten(str(group), 30) + "".join(f" → {shorten(c, 26)}" for c in rivals["class"])
        own, rival = own_rows["share"][is_own].sum(), rivals["share"].sum()
        parts = {"own class": own, "main rival (after →)": rival, "other classes": 1 - own - rival}
        records += [{"group": name, "part": part, "share": share} for part, share in parts.items()]
    return pd.DataFrame(records)


def share_correct_figure(summary: pd.DataFrame) -> Figure:
    rows, cut = _shown_groups(summary)
    rows = rows[rows["class"] == rows["true_class"]].reset_index(drop=True)
    title = f"Share of the space between samples that keeps their class{cut}"
    figure = new_figure(title, 8.5, 1.9 + 0.25 * len(rows))
    axes = figure.add_subplot()
    if rows.empty:
        show_message(axes, "The triplets mix classes, so no class is the correct one.")
        return figure
    axes.hlines(rows.index, rows["low"], rows["high"], BLUE, label="95 % interval, over ids")
    axes.plot(rows["share"], rows.index, "o", color=INK, label="mean over triplets")
    counted = zip(rows["group"], rows["triplets"], strict=True)
    label_rows(axes, [f"{shorten(group)}  ({n:,} triplet{'s' * (n != 1)})" for group, n in counted])
    axes.set(xlim=(-0.02, 1.02), xlabel="Share of the triangle given to the true class")
    axes.set_ylabel("Group (true class, subgroup)")
    legend_below(figure)
    return figure
