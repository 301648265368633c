"""Findings on the latest windows' flagged share and outliers, which the whole would dilute."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Evidence, Finding, evidence
from faultline.auditing.harm.evidence import CandidateEvidence, effect_in
from faultline.auditing.links import LISTED
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name

TIMELINE = evidence("See the timeline", "monitor/windows.csv", "stages", to="monitor")


def period_link(candidate: str, since: str, before: str = "") -> Evidence:
    """To the samples of the windows from the one that starts on `since`."""
    period = {"dataset": candidate, "since": since, "before": before}
    return evidence(
        "See that time's samples", "monitor/windows.csv", LISTED, of="monitor", **period
    )


def latest_signs(results: Results, windows: pd.DataFrame) -> Iterator[Finding]:
    """For one candidate's windows, unless it has such a finding as a whole."""
    latest = windows.iloc[-1]
    whole = CandidateEvidence(results, latest["candidate"])
    if pd.notna(latest["flagged_change"]) and whole.score_shift is None:
        yield _score_shift(latest, _onset(windows, "flagged_change"))
    # Harm is a finding of its own, and labels for every row have measured what the outliers cost.
    is_open = latest["state"] != "harmed" and latest["labelled"] < latest["n"]
    is_known = any(whole.rows("outlier_shares").get("clear", ()))
    if pd.notna(latest["outliers"]) and is_open and not is_known:
        yield _outliers(latest, _onset(windows, "outliers"))


def _onset(windows: pd.DataFrame, column: str) -> str:
    """The first of the windows that have had a value there ever since."""
    has_lasted = windows[column].notna()[::-1].cummin()[::-1]
    return windows["start"][has_lasted].iloc[0]


def _score_shift(latest: pd.Series, onset: str) -> Finding:
    name = latest["candidate"]
    change = effect_in(latest, "flagged_change", "change in the share flagged")
    before = latest["flagged"] - change.value
    direction = "more" if change.value > 0 else "fewer"
    size = change if change.value > 0 else change.subtracted_from(0, change.measure)
    return Finding(
        kind="score_shift",
        severity=grading.graded(high=False, medium=latest["state"] == "harmed"),
        title=f"On {name}, the model has flagged {direction} samples since {onset}",
        subject=name,
        summary=(
            f"It flags {latest['flagged']:.1%} of the latest window, against {before:.1%} of the "
            "reference. No credible mix of the reference's classes gives these scores."
        ),
        effect=change,
        chart=Chart(
            "share flagged", [("the latest window", latest["flagged"]), ("the reference", before)]
        ),
        evidence=[period_link(name, onset), TIMELINE],
        next_step=(
            "Find out what changed then. With `where`, make the rows since then a candidate of "
            "their own, and the audit gives a threshold for them."
        ),
        dataset=name,
        cost=0,  # the finding on drift bears it
        about="the latest windows",
        covers=[size.named(problem_name(f"change to {direction} flagged samples", "", name))],
    )


def _outliers(latest: pd.Series, onset: str) -> Finding:
    name = latest["candidate"]
    excess = effect_in(latest, "outliers", "excess share of distant samples")
    return Finding(
        kind="outliers",
        severity=grading.outliers(is_harmless=False),
        title=f"Since {onset}, some samples of {name} are unlike the reference",
        subject=name,
        summary=(
            "In the latest window, the share that lies far from its nearest samples in the "
            f"reference is higher than the reference's own by {excess.in_points()}."
        ),
        effect=excess,
        chart=Chart(excess.measure, [("the latest window", excess.value)]),
        evidence=[period_link(name, onset), TIMELINE],
        next_step="Look at the strangest samples, and find out where they come from.",
        dataset=name,
        cost=excess.value,
        about="the latest windows",
    )


def with_outliers_over(results: Results, finding: Finding) -> Finding:
    """Outliers that earlier windows had, and that the latest lack, are only a note."""
    windows = results.table("monitor/windows")
    windows = windows[windows["candidate"] == finding.dataset]
    has_outliers = windows["outliers"].notna()
    # One window may lack them by chance, so the one before counts too, unless its harm has ended.
    were_just_there = (has_outliers & (windows["state"] != "harmed")).tail(2).any()
    if not has_outliers.any() or has_outliers.iloc[-1] or were_just_there:
        return finding
    summary = f"{finding.summary} This is graded low, since the latest windows have none."
    return replace(finding, severity=grading.outliers(is_harmless=True), summary=summary)
