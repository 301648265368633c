"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.stages.shift.evidence import Labels, weigh, worst
from faultline.stages.shift.unlabelled import APART
from faultline.stages.shift.verdicts import SIZE
from faultline.stages.shift.wording import columns_that_moved


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    shifted = {}
    if results.has("shift/verdicts"):
        rows = results.table("shift/verdicts").set_index("candidate")
        for name in rows.index[rows["verdict"] == "undecided"]:
            yield NotChecked(f"Shift in {name}: it has too few ids.")
        if results.audit["shift"]["calibration"] == "published":
            yield NotChecked(
                "Shift: `calibration: published` raises too many false alarms for findings."
            )
        else:
            sizes = rows[SIZE][rows["verdict"] == "shifted"].iterrows()
            shifted = {
                name: APART if size.isna().any() else Effect("effect size", *size)
                for name, size in sizes
            }
    names = [*shifted, *results.table("gaps").query("subgroup == 'all'")["dataset"]]
    for table in filter(results.has, ("assumptions", "labelled_verdicts")):
        names += list(results.table(table)["candidate"])
    for name in dict.fromkeys(names):
        if finding := _finding(results, name, shifted.get(name)):
            yield finding


def _finding(results: Results, name: str, size: Effect | None) -> Finding | None:
    """`size` is the effect size, if the candidate is shifted."""
    source, moved = _source(results, name)
    if not (harms := weigh(results, name, size, moved)):
        return None
    labels, main = Labels.of(results, name), worst(harms)
    start, links = "", []
    if main.missed is not None:
        where = {"dataset": name, "outcome": "wrong", "truth": results.class_filter(main.missed)}
        links.append(evidence("See its errors", "class_gaps.csv", "images", **where))
    if size:
        how = (
            "Neither set varies, so the shift has no size."
            if size is APART
            else f"Its effect size is {size.in_decimals()}."
        )
        start = f"{name} is shifted. {how}"
        links.append(
            evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
        )
    if results.has("performance") and name in set(results.table("performance")["dataset"]):
        links.append(evidence("See its predictions", "classes.csv", "matrix", dataset=name))
    is_labelled = labels.own is not None or labels.drawn is not None
    said = harms[0].said + main.said if is_labelled and main is not harms[0] else main.said
    said += source if size else ""
    is_harmless = main is harms[0] and labels.drawn is None and not labels.show_a_fall
    is_undecided = labels.drawn is not None and labels.drawn["verdict"] == "undecided"
    return Finding(
        kind="shift",
        severity=main.severity,
        title=f"{name} is shifted, and {main.title}" if size else f"On {name}, {main.title}",
        subject=name,
        summary=(start + said + _columns(results, name) + _direction(results, name)).strip(),
        effect=size if size and is_labelled and is_harmless else main.effect,
        evidence=links,
        chart=main.chart,
        next_step=harms[0].step if is_undecided and not main.is_cause else main.step,
        dataset=name,
    )


def _columns(results: Results, name: str) -> str:
    if not results.has("shift/columns"):
        return ""
    rows = results.table("shift/columns").query("candidate == @name and moved")
    return f" {columns_that_moved(rows)}" if len(rows) else ""


def _direction(results: Results, name: str) -> str:
    if not results.has("regions/over_prediction"):
        return ""
    rows = results.table("regions/over_prediction").query("candidate == @name")
    over = rows[rows["over_predicted"].isin([True])].sort_values(["preferred", "excess"])
    favourites = rows["class"][rows["preferred"]]
    falls = "".join(f" The model falls back on “{one}” between samples" for one in favourites)
    if over.empty:
        labelled = rows["true_share"].notna().any()
        ending = (
            ", but does not clearly over-predict it there."
            if labelled
            else ". It is more likely than not to over-predict that class there."
        )
        return falls and falls + ending
    top = over.iloc[-1]
    start = (
        f"{falls}, {'and' if top['preferred'] else 'but'} there it" if falls else " There the model"
    )
    return (
        f"{start} over-predicts “{top['class']}”: {top['predicted_share']:.0%} predicted against "
        f"{top['true_share']:.0%} true."
    )


def _source(results: Results, name: str) -> tuple[str, float]:
    """A sentence, and the share of the candidate that has moved."""
    rows = results.table("shift_subgroups").query("candidate == @name")
    rows = rows.assign(excess=rows["shift_share"] - rows["candidate_share"])
    if len(rows := rows.query("excess >= 0.2 and shift_share >= 0.5")):
        top = rows.nlargest(1, "excess").iloc[0]
        usual = (
            ""
            if pd.isna(top["reference_share"])
            else f" and {top['reference_share']:.0%} of the reference"
        )
        share = f"{top['candidate_share']:.0%} of it{usual}"
        # A subgroup that has only grown has not moved.
        moved = not top["candidate_share"] > 1.5 * top["reference_share"] > 0
        said = f" Most of the shift comes from {top['subgroup']}, which is {share}."
        return said, top["candidate_share"] if moved else 1
    return "", 1
