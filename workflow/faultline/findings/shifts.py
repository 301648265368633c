"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator
from dataclasses import astuple

import pandas as pd

from faultline.findings.finding import (
    Effect,
    Finding,
    Results,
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
    rows = (
        results.table("regions/preferred").query("preferred") if "regions" in results.stages else []
    )
    return rows.nlargest(1, "share").iloc[0] if len(rows) else None  # type: ignore[union-attr]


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
            else ". Expect it to over-predict that class there."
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


def _source(results: Results, name: str) -> str:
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
        return f" Most of the shift comes from {top['subgroup']}, which is {share}."
    return ""


def shifts(results: Results) -> Iterator[Finding]:
    shifted, measured = _shifted(results), _harmed(results)
    estimates = (
        results.table("estimates").set_index("candidate")
        if measured or "model" in results.stages
        else pd.DataFrame()
    )
    for name in shifted | {name: row for name, row in measured.items() if row["clear"]}:
        effect, row = shifted.get(name), measured.get(name)
        said = f"{name} is harder than the reference."
        if effect:
            said = f"{name} is shifted, by an effect size of {in_decimals(*astuple(effect)[1:])}."
        step = "Label a sample of it, since accuracy on the reference may not carry over."
        if row is not None:
            size = row["gap"], row["gap_low"], row["gap_high"]
            both = f"{row['others_accuracy']:.1%} to {row['accuracy']:.1%}"
            if row["clear"]:
                said += f" Accuracy falls from {both}, by {in_points(*size)}."
                effect = Effect("fall in accuracy", *size)
                severity = graded(size[0] >= 0.1 and size[1] >= 0.05, size[0] >= 0.03)
                step = "Before you use it there, match the preprocessing or train on such data."
            else:
                said += f" Accuracy goes from {both}, which is no clear fall."
                severity = graded(False, size[2] >= 0.15)
                step = (
                    step if size[2] >= 0.15 else "Nothing for now. Test again as new data arrives."
                )
        else:
            assert effect
            severity = graded(effect.low >= 0.3, effect.low >= 0.1)
            if name in estimates.index and pd.notna((guess := estimates.loc[name])["estimate"]):
                doubt = "" if guess["trusted"] else ", but it lies too far off to trust that"
                said += f" Its confidence suggests an accuracy of {guess['estimate']:.0%}{doubt}."
        assert effect
        links = []
        if name in shifted:
            said += _source(results, name)
            links.append(
                evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
            )
        if name in estimates.index:
            links.append(evidence("See its predictions", "performance.csv", "matrix", dataset=name))
        yield Finding(
            "shift", severity, said + _direction(results, name), effect, links, step, name
        )


def preferred_class(results: Results) -> Iterator[Finding]:
    if (top := _favourite(results)) is not None:
        size = [top[key] - top["even_share"] for key in ("share", "low", "high")]
        yield Finding(
            "preferred_class",
            graded(size[1] >= 0.15, size[0] >= 0.05),
            f"Between samples, the model falls back on “{top['class']}”. That class holds "
            f"{top['share']:.1%} of the space, which is {in_points(*size)} over an even share.",
            Effect("share over an even split", *size),
            [evidence("See the regions", "regions/preferred.csv", "regions")],
            "Expect this class to be over-predicted on unfamiliar data. Check the threshold there.",
        )
