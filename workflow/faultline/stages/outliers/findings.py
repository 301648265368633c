"""A finding for each candidate that has too many samples far from the reference."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.harm.verdict import HarmVerdict, judge_harm
from faultline.auditing.results import Results
from faultline.errors import counted
from faultline.stages.outliers.stage import FALSE_DISCOVERIES, OUTLIERS
from faultline.stats.novelty import MIN_GROUPS

_MIN_LABELS = 10


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    shares = results.table("outlier_shares")
    if shares.empty:
        yield NotChecked(f"Outliers: these need {MIN_GROUPS} ids in the reference.")
    for _, row in shares.query("clear == True").iterrows():
        verdict = judge_harm(results, row["candidate"])
        if not _is_told_by_shift(row, verdict):
            yield _finding(row, verdict)


def _is_told_by_shift(row: pd.Series, verdict: HarmVerdict) -> bool:
    """Whether the candidate's finding on shift says enough: most of it has moved, or harmlessly,
    or labels have measured the harm."""
    if not verdict.is_finding:
        return False
    is_measured = verdict.status == "harmed" and row["labelled"] >= _MIN_LABELS
    return row["excess"] >= grading.MOSTLY or is_measured or _is_harmless(row, verdict)


def describe_excess(row: pd.Series) -> str:
    return (
        f"{row['candidate_share']:.1%} of {row['candidate']} lies as far from its nearest samples "
        f"in the reference as only {row['reference_share']:.1%} of the reference's own do."
    )


def _is_harmless(row: pd.Series, verdict: HarmVerdict) -> bool:
    """Whether labels show the model to cope with them, or a new mix of classes explains them."""
    if row["labelled"] >= _MIN_LABELS:
        return bool(row["reference_accuracy"] - row["accuracy"] < grading.HARM)
    mix = verdict.evidence.rows("shift/class_mix")
    is_new_mix = verdict.evidence.shift and len(mix) and mix["explained"].all()
    return bool(is_new_mix and not verdict.is_harmed)


def _finding(row: pd.Series, verdict: HarmVerdict) -> Finding:
    name = row["candidate"]
    excess = effect_in(row, "excess", "excess share of distant samples")
    sentences = [describe_excess(row)]
    if row["named"]:
        sentences.append(
            f"That singles out {counted(row['named'], 'sample')}, of which about "
            f"{FALSE_DISCOVERIES:.0%} may be ordinary."
        )
    else:
        sentences.append("No single sample is surely an outlier, but they can be ranked.")
    if row["labelled"] >= _MIN_LABELS:
        sentences.append(
            f"The model is right on {row['accuracy']:.0%} of the {row['labelled']:,} strangest "
            f"that have a label, against {row['reference_accuracy']:.0%} in the reference."
        )
    bars = [(name, row["candidate_share"]), ("the reference", row["reference_share"])]
    return Finding(
        kind=OUTLIERS.name,
        severity=OUTLIERS.grade(is_harmless=_is_harmless(row, verdict)),
        title=f"About {excess.value:.0%} of {name} is unlike the reference",
        subject=name,
        summary=" ".join(sentences),
        effect=excess,
        chart=Chart("share that lies far out", bars),
        evidence=[evidence("See the strangest", "outliers.csv", "outliers", dataset=name)],
        next_step=(
            "Look at the strangest. If they do not belong, keep such inputs from the model. If "
            "they do, label some and test the model on them."
        ),
        dataset=name,
        cause=verdict.cause if verdict.is_finding else "",
        cost=excess.value,
    )
