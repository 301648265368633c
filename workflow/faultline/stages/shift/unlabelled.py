"""What can be said of the harm on a candidate without its labels."""

from dataclasses import replace

import pandas as pd

from faultline.auditing import grading, wording
from faultline.auditing.findings import Chart, Effect
from faultline.auditing.results import Results
from faultline.stages.shift.harm import Harm

APART = Effect("share that lies apart from the reference", 1, 1, 1)  # where a shift has no size
_UNSEEN_FALL = 0.02


def _row_of(results: Results, table: str, name: str) -> pd.Series | None:
    rows = results.table(table).query("candidate == @name")
    return rows.iloc[0] if len(rows) else None


def _estimate(results: Results, name: str) -> pd.Series | None:
    row = _row_of(results, "estimates", name)
    return row if row is not None and pd.notna(row["estimate"]) else None


def _estimate_in_words(results: Results, name: str) -> str:
    row = _estimate(results, name)
    return "" if row is None else f" {wording.estimate_in_words(row)}"


def _fits_class_mix(results: Results, name: str) -> bool | None:
    """None where it could not be tested."""
    check = _row_of(results, "assumptions", name)
    if check is None or pd.isna(check["fits_class_mix"]):
        return None
    return bool(check["fits_class_mix"])


def _ask_for_labels(results: Results, name: str) -> str:
    if not results.has("labelled_verdicts"):
        return "Add `labelling: {}` to the audit, and label the 50 samples that it chooses."
    return (
        f"Label the samples in labelling/{name}.csv, with `faultline annotate` or `faultline "
        "import`."
    )


def looks_like_reference(results: Results, name: str) -> bool:
    """Whether neither the embeddings, nor the scores, nor the predicted shares have moved."""
    check, estimate = _row_of(results, "assumptions", name), _estimate(results, name)
    if check is None or not (check["effect_size"] < grading.CLEAR_SHIFT and check["gain_low"] <= 0):
        return False
    if estimate is None:
        return bool(_fits_class_mix(results, name))
    return bool(estimate["reference_accuracy"] - estimate["estimate"] < _UNSEEN_FALL)


def stopped_answering(results: Results, name: str) -> Harm | None:
    """A few labels cannot clear this, since a constant answer is mostly right on a rare class."""
    check = _row_of(results, "assumptions", name)
    if check is None or not check["stopped"]:
        return None
    measured = results.table("performance").query("dataset == @name and subgroup == 'all'")
    if check["tied_possible"] > 0 and not measured["unlabelled"].any():
        return None  # it is one of the model's usual answers, and the labels judge every one
    excess = Effect(
        "excess share with the same scores",
        *check[["tied_excess", "tied_excess_low", "tied_excess_high"]],
    )
    return Harm(
        grading.stopped_answering(check["tied_share"]),
        "the model has stopped answering"
        if check["tied_share"] >= grading.MOSTLY
        else "the model has stopped answering for some samples",
        excess,
        f" The model gives {check['tied_share']:.0%} of {name} the very same scores. No mix of the "
        f"reference's classes would give those to more than {check['tied_possible']:.0%}."
        + _estimate_in_words(results, name),
        "Look for an outage, for inputs that arrive empty, and for a default that is logged in "
        "place of a score.",
        Chart(
            "share with the same scores",
            [(name, check["tied_share"]), ("the most to expect", check["tied_possible"])],
        ),
        is_cause=True,
    )


def by_predictions(results: Results, name: str) -> Harm | None:
    """The harmful reading of predictions that no mix of the reference's classes explains."""
    check, estimate = _row_of(results, "assumptions", name), _estimate(results, name)
    fits = _fits_class_mix(results, name)
    if check is None or pd.isna(check["gain"]) or check["stopped"] or fits:
        return None
    gain = Effect("gain in a predicted share", *check[["gain", "gain_low", "gain_high"]])
    said = "" if fits is None else " No mix of the reference's classes explains its predictions."
    if gain.low > 0:
        said += (
            f" The model calls {check['candidate_share']:.0%} of it “{check['class']}”, against "
            f"{check['reference_share']:.0%} of the reference. If that gain is errors, accuracy "
            f"has fallen by {100 * gain.value:.0f} points."
        )
    said += _estimate_in_words(results, name)
    step = _ask_for_labels(results, name)
    if estimate is not None:
        before = estimate["reference_accuracy"]
        fall = Effect(
            "estimated fall in accuracy",
            *(before - estimate[["estimate", "estimate_high", "estimate_low"]]),
        )
        severity = grading.estimated_fall(fall, mix_ruled_out=fits is not None)
        if severity != "low":
            bars = [(f"{name}, estimated", estimate["estimate"]), ("the reference", before)]
            title = "the model is probably less accurate"
            return Harm(severity, title, fall, said, step, Chart("accuracy", bars))
    if (severity := grading.unexplained_gain(gain)) == "low":
        return None
    bars = [(name, check["candidate_share"]), ("the reference", check["reference_share"])]
    chart = Chart(f"share predicted as “{check['class']}”", bars)
    title = f"the model may take other classes for “{check['class']}”"
    return Harm(severity, title, gain, said, step, chart)


def by_embeddings(results: Results, name: str, size: Effect, moved: float) -> Harm:
    """Of a shifted candidate. `moved` is the share of it that has moved."""
    harm = Harm(
        grading.unlabelled_shift(size, moved),
        "the model may do worse there",
        size,
        _estimate_in_words(results, name),
        _ask_for_labels(results, name),
        None if size is APART else _size_chart(name, size),
    )
    mix = results.table("shift/class_mix").query("candidate == @name")
    if mix.empty or not mix["explained"].all():
        return harm
    row = mix.loc[(mix["candidate_share"] - mix["reference_share"]).idxmax()]
    remaining = Effect(
        "effect size beyond the mix of classes",
        *row[["remaining", "remaining_low", "remaining_high"]],
    )
    harm = replace(harm, severity=grading.unlabelled_shift(remaining, moved), effect=remaining)
    if not _fits_class_mix(results, name):
        return harm
    return _new_mix(harm, name, row)


def _size_chart(name: str, size: Effect) -> Chart:
    bars = [(name, size.value), ("a large shift", grading.LARGE_SHIFT)]
    return Chart("effect size", bars, shares=False)


def _new_mix(harm: Harm, name: str, mix: pd.Series) -> Harm:
    """`mix` is the row of class_mix.csv for the class that has grown most."""
    bars = [
        (f"{name}, estimated", mix["candidate_share"]),
        ("the reference", mix["reference_share"]),
    ]
    said = (
        " A new mix of classes explains most of that, and the model's scores fit it too: it looks "
        f"like {mix['candidate_share']:.0%} “{mix['class']}”, against {mix['reference_share']:.0%} "
        f"in the reference. At that mix, the effect size is {harm.effect.in_decimals()}."
    )
    return replace(
        harm,
        title="the mix of classes changed, which seems to be the cause",
        said=said + harm.said,
        step="If you did not expect that mix, label a sample. Samples that have come to look just "
        "like another class cannot be told from it without labels.",
        chart=Chart(f"share of “{mix['class']}”", bars),
    )
