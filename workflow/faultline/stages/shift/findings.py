"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator

import pandas as pd

from faultline.core import grading, wording
from faultline.core.findings import (
    SEVERITIES,
    Chart,
    Effect,
    Finding,
    NotChecked,
    evidence,
)
from faultline.core.results import Results
from faultline.stages.shift.harm import Harm, with_drawn_labels, with_labels
from faultline.stages.shift.verdicts import SIZE
from faultline.stages.shift.wording import columns_that_moved

_APART = Effect("share that lies apart from the reference", 1, 1, 1)  # where a shift has no size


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
                name: _APART if size.isna().any() else Effect("effect size", *size)
                for name, size in sizes
            }
    gaps = results.table("gaps").query("subgroup == 'all'").set_index("dataset")
    drawn = {}
    if results.has("labelled_verdicts"):
        rows = results.table("labelled_verdicts").query("verdict != 'waiting'")
        drawn = {row["candidate"]: row for _, row in rows.iterrows()}
    lower = [name for name in gaps.index[gaps["verdict"] != "not_found"] if name not in drawn]
    lower += [name for name, row in drawn.items() if row["verdict"] == "lower"]
    for name in dict.fromkeys([*shifted, *lower]):
        gap = gaps.loc[name] if name in gaps.index and name not in drawn else None
        yield _finding(results, name, shifted.get(name), gap, drawn.get(name))


def _finding(
    results: Results, name: str, size: Effect | None, gap: pd.Series | None, drawn: pd.Series | None
) -> Finding:
    """Of the labels' and the embeddings' verdicts the worse stands, unless labels rule out harm."""
    source, moved = _source(results, name)
    verdicts = [] if gap is None else [with_labels(results, name, gap)]
    unsettled = gap is None or gap["most_harm"] >= grading.HARM
    if drawn is not None:
        verdicts, unsettled = [with_drawn_labels(drawn)], drawn["verdict"] == "undecided"
    if size and unsettled:
        verdicts.append(_without_labels(results, name, size, moved))
    main = min(verdicts, key=lambda one: SEVERITIES.index(one.severity))
    start, links = "", []
    if main.missed is not None:
        where = {"dataset": name, "outcome": "wrong", "truth": results.class_filter(main.missed)}
        links.append(evidence("See its errors", "class_gaps.csv", "images", **where))
    if size:
        how = (
            "Neither set varies, so the shift has no size."
            if size is _APART
            else f"Its effect size is {size.in_decimals()}."
        )
        start = f"{name} is shifted. {how}"
        links.append(
            evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
        )
    if results.has("performance") and name in set(results.table("performance")["dataset"]):
        links.append(evidence("See its predictions", "classes.csv", "matrix", dataset=name))
    said = verdicts[0].said + (main.said if main is not verdicts[0] else "")
    return Finding(
        kind="shift",
        severity=main.severity,
        title=f"{name} is shifted, and {main.title}" if size else f"On {name}, {main.title}",
        subject=name,
        summary=(
            start + said + source * bool(size) + _columns(results, name) + _direction(results, name)
        ).strip(),
        effect=size if size and gap is not None and gap["verdict"] == "not_found" else main.effect,
        evidence=links,
        chart=main.chart,
        next_step=main.step if drawn is None else verdicts[0].step,
        dataset=name,
    )


def _without_labels(results: Results, name: str, size: Effect, moved: float) -> Harm:
    mix = results.table("shift/class_mix").query("candidate == @name")
    guesses = results.table("estimates").query("candidate == @name").dropna(subset="estimate")
    guessed = "".join(f" {wording.estimate_in_words(row)}" for _, row in guesses.iterrows())
    if len(mix) and mix["explained"].all():
        row = mix.loc[(mix["candidate_share"] - mix["reference_share"]).idxmax()]
        left = Effect(
            "effect size beyond the mix of classes",
            *row[["remaining", "remaining_low", "remaining_high"]],
        )
        said = (
            " A new mix of classes explains most of that: it looks like "
            f"{row['candidate_share']:.0%} “{row['class']}”, against {row['reference_share']:.0%} "
            f"in the reference. At that mix, the effect size is {left.in_decimals()}."
        )
        step = (
            "If you did not expect that mix, label a sample: a failing model can also make one "
            "class look like another."
        )
        return Harm(
            grading.unlabelled_shift(left, moved),
            "the mix of classes changed, which seems to be the cause",
            left,
            said + guessed,
            step,
            Chart(
                f"share of “{row['class']}”",
                [
                    (f"{name}, estimated", row["candidate_share"]),
                    ("the reference", row["reference_share"]),
                ],
            ),
        )
    step = (
        f"Label the samples in labelling/{name}.csv, with `faultline annotate` or `faultline "
        f"import`."
        if results.has("labelled_verdicts")
        else "Add `labelling: {}` to the audit, and label the 50 samples that it chooses."
    )
    return Harm(
        grading.unlabelled_shift(size, moved),
        "the model may do worse there",
        size,
        guessed,
        step,
        None
        if size is _APART
        else Chart(
            "effect size",
            [(name, size.value), ("a large shift", grading.LARGE_SHIFT)],
            shares=False,
        ),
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
