"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator
from dataclasses import astuple

import pandas as pd

from faultline.findings.finding import (
    Effect,
    Finding,
    Results,
    Severity,
    discoveries,
    evidence,
    graded,
    in_decimals,
    in_points,
)


def _shifted(results: Results) -> dict[str, Effect]:
    if "shift" not in results.stages:
        return {}
    tests = (
        results.table("shift/tests").dropna(subset="shifted").query("calibration == 'permutation'")
    )
    flagged = tests["p_value"].where(tests["shifted"].astype(bool), 1).groupby(tests["candidate"])
    p_values = flagged.min() * tests["distance"].nunique()
    # Relabelling cannot give a p small enough for many candidates, so a clear size counts too.
    sizes = (
        tests.groupby("candidate")[["effect_size", "effect_low", "effect_high"]].first().fillna(0)
    )
    found = discoveries(p_values) | ((flagged.min() < 1) & (sizes["effect_low"] >= 0.1))
    return {name: Effect("effect size", *sizes.loc[name]) for name in p_values.index[found]}


def _harmed(results: Results) -> dict[str, pd.Series]:
    if "model" not in results.stages:
        return {}
    rows = results.table("gaps").query("subgroup == 'all'")
    rows = rows.assign(clear=discoveries(rows["p_value"]) & (rows["gap_low"] > 0))
    return {row["dataset"]: row for _, row in rows.iterrows()}


def _favourite(results: Results) -> pd.Series | None:
    if "regions" not in results.stages:
        return None
    rows = results.table("regions/preferred").query("preferred")
    return rows.nlargest(1, "share").iloc[0] if len(rows) else None


def _direction(results: Results, name: str) -> str:
    if "regions" not in results.stages or name not in set(results.table("performance")["dataset"]):
        return ""
    rows, favourite = (
        results.table("regions/over_prediction").query("candidate == @name"),
        _favourite(results),
    )
    over = rows[rows["over_predicted"].isin([True])].sort_values(["preferred", "excess"])
    falls = (
        ""
        if favourite is None
        else f" The model falls back on “{favourite['class']}” between samples"
    )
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


_LABEL = "Label a sample of it, since accuracy on the reference may not carry over."
_Verdict = tuple[Severity, str, str]  # with a sentence, and what to do next


def _with_labels(row: pd.Series) -> _Verdict:
    size = row["gap"], row["gap_low"], row["gap_high"]
    both = f"{row['others_accuracy']:.1%} to {row['accuracy']:.1%}"
    if row["clear"]:
        return (
            graded(size[0] >= 0.1 and size[1] >= 0.05, size[0] >= 0.03),
            f" Accuracy falls from {both}, by {in_points(*size)}.",
            "Before you use it there, match the preprocessing or train on such data.",
        )
    unsure = size[2] >= 0.15
    step = "Label more of it." if unsure else "Nothing for now. Test again as new data arrives."
    return graded(False, unsure), f" Accuracy goes from {both}, which is no clear fall.", step


def _without_labels(effect: Effect, moved: float, estimates: pd.DataFrame) -> _Verdict:
    """The rest of a candidate dilutes the shift of the share that has `moved`."""
    said = ""
    for guess in estimates.dropna(subset="estimate").itertuples():
        doubt = "" if guess.trusted else ", but it lies too far off to trust that"
        said = f" Its confidence suggests an accuracy of {guess.estimate:.0%}{doubt}."
    return graded(effect.low >= 0.3, effect.low >= 0.1 * moved), said, _LABEL


def shifts(results: Results) -> Iterator[Finding]:
    shifted, measured = _shifted(results), _harmed(results)
    falls = {
        name: Effect("fall in accuracy", row["gap"], row["gap_low"], row["gap_high"])
        for name, row in measured.items()
        if row["clear"]
    }
    for name, effect in (shifted | falls).items():
        estimates = results.table("estimates").query("candidate == @name")
        source, moved = _source(results, name)
        severity, said, step = (
            _with_labels(measured[name])
            if name in measured
            else _without_labels(effect, moved, estimates)
        )
        start, links = f"{name} is harder than the reference.", []
        if name in shifted:
            size = in_decimals(*astuple(shifted[name])[1:])
            start, said = (
                f"{name} is shifted, by an effect size of {size}.",
                said + source,
            )
            links.append(
                evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
            )
        if len(estimates):
            links.append(evidence("See its predictions", "performance.csv", "matrix", dataset=name))
        yield Finding(
            "shift", severity, start + said + _direction(results, name), effect, links, step, name
        )


def preferred_class(results: Results) -> Iterator[Finding]:
    if (top := _favourite(results)) is not None:
        size = [top[key] - top["even_share"] for key in ("share", "low", "high")]
        yield Finding(
            "preferred_class",
            graded(size[1] >= 0.15, size[0] >= 0.02),
            f"Between samples, the model falls back on “{top['class']}”. That class holds "
            f"{top['share']:.1%} of the space, which is {in_points(*size)} over an even share.",
            Effect("share over an even split", *size),
            [evidence("See the regions", "regions/preferred.csv", "regions")],
            "This class is more likely than not to be over-predicted on unfamiliar data. Check the "
            "threshold there.",
        )
