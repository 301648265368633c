"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator

import pandas as pd

from faultline.core import grading
from faultline.core.findings import Effect, Finding, NotChecked, Severity, evidence
from faultline.core.results import Results
from faultline.core.statistics.discoveries import discoveries
from faultline.stages.shift.verdicts import SIZE

_Verdict = tuple[Severity, str, str]  # with a sentence, and what to do next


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
            sizes = rows[SIZE][rows["verdict"] == "shifted"].fillna(0)
            shifted = {name: Effect("effect size", *size) for name, size in sizes.iterrows()}
    gaps = results.table("gaps").query("subgroup == 'all'").set_index("dataset")
    gaps["clear"] = discoveries(gaps["p_value"], grading.LEVEL) & (gaps["gap_low"] > 0)
    for name in dict.fromkeys([*shifted, *gaps.index[gaps["clear"]]]):
        yield _finding(
            results, name, shifted.get(name), gaps.loc[name] if name in gaps.index else None
        )


def _finding(results: Results, name: str, size: Effect | None, gap: pd.Series | None) -> Finding:
    estimates = results.table("estimates").query("candidate == @name")
    source, moved = _source(results, name)
    if gap is not None:
        fall = Effect("fall in accuracy", *gap[["gap", "gap_low", "gap_high"]])
        effect = size if size and not gap["clear"] else fall
        severity, said, step = _with_labels(gap, fall)
    else:
        assert size
        effect, (severity, said, step) = size, _without_labels(size, moved, estimates)
    start, links = f"{name} is harder than the reference.", []
    if size:
        start, said = (
            f"{name} is shifted, by an effect size of {size.in_decimals()}.",
            said + source,
        )
        links.append(
            evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
        )
    if len(estimates):
        links.append(evidence("See its predictions", "performance.csv", "matrix", dataset=name))
    return Finding(
        kind="shift",
        severity=severity,
        title=f"{name} differs from the reference"
        if effect is size
        else f"The model is less accurate on {name}",
        subject=name,
        summary=start + said + _direction(results, name),
        effect=effect,
        evidence=links,
        next_step=step,
        dataset=name,
    )


def _with_labels(row: pd.Series, fall: Effect) -> _Verdict:
    both = f"{row['others_accuracy']:.1%} to {row['accuracy']:.1%}"
    severity = grading.labelled_shift(fall, clear=row["clear"])
    if row["clear"]:
        step = "Before you use it there, match the preprocessing or train on such data."
        return severity, f" Accuracy falls from {both}, by {fall.in_points()}.", step
    step = (
        "Nothing for now. Test again as new data arrives."
        if severity == "low"
        else "Label more of it."
    )
    return severity, f" Accuracy goes from {both}, which is no clear fall.", step


def _without_labels(size: Effect, moved: float, estimates: pd.DataFrame) -> _Verdict:
    said = ""
    for guess in estimates.dropna(subset="estimate").itertuples():
        doubt = "" if guess.trusted else ", but it lies too far off to trust that"
        said = f" Its confidence suggests an accuracy of {guess.estimate:.0%}{doubt}."
    step = "Label a sample of it, since accuracy on the reference may not carry over."
    return grading.unlabelled_shift(size, moved), said, step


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
