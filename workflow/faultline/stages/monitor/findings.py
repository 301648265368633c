"""Findings on harm over time. Harm that has ended is a note, so that a gate opens again."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing import grading, wording
from faultline.auditing.blocks import counted
from faultline.auditing.findings import Finding, NotChecked, evidence
from faultline.auditing.results import Results

# These judge a candidate as a whole, so harm in time may be their cause.
_OF_THE_WHOLE = (
    "shift",
    "weak_class",
    "weak_subgroup",
    "weak_slice",
    "miscalibrated",
    "requirement",
    "wrong_labels",
)


def period(row: pd.Series) -> str:
    return f"since {row['onset']}" if row["ongoing"] else f"from {row['onset']} until {row['end']}"


def in_full(row: pd.Series) -> str:
    basis = "By the labels" if row["basis"] == "labels" else "By an estimate without labels"
    return (
        f"{row['candidate']} {'has been' if row['ongoing'] else 'was'} harmed {period(row)}, in "
        f"{counted(row['windows'], 'window')}. {basis}, at worst "
        f"{wording.lower_recall(row, 'the reference')}. {row['changed']}"
    ).strip()


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    """A candidate gets one, for its latest episode."""
    for name, own in results.table("monitor/episodes").groupby("candidate", sort=False):
        row, earlier = (
            own.iloc[-1],
            f" monitor/episodes.csv has {counted(len(own) - 1, 'earlier episode')}.",
        )
        what = "has been doing worse" if row["ongoing"] else "did worse"
        step = "Find out what changed then, and do not rely on the model until it is mended."
        yield Finding(
            kind="drift",
            severity=grading.drift(ongoing=row["ongoing"]),
            title=f"On {name}, the model {'probably ' * (row['basis'] != 'labels')}{what} "
            f"{period(row)}".replace("probably has", "has probably"),
            subject=name,
            summary=in_full(row) + earlier * (len(own) > 1),
            effect=wording.gap_effect(row, "fall"),
            chart=wording.gap_chart(row, "the worst window", "the reference"),
            evidence=[evidence("See the timeline", "monitor/windows.csv", "stages", to="monitor")],
            next_step=step + " Label recent samples to confirm it." * (row["basis"] != "labels")
            if row["ongoing"]
            else "It is over. Check the decisions that were made in that time.",
            dataset=name,
        )
    counts = results.table("monitor/windows").groupby("candidate")["n"].sum()
    for name in results.audit["candidates"]:
        if undated := results.record["samples"][name] - counts.get(name, 0):
            yield NotChecked(
                f"Changes over time in {counted(undated, 'sample')} of {name}, which have no date."
            )


def _is_over(results: Results, finding: Finding) -> bool:
    """Whether the samples since the harm ended no longer show it, on any dataset that it covers.

    What was not measured again stays as it is. So does a requirement, which is of the whole.
    """
    since = results.table("monitor/recovery").set_index("candidate")
    covered = {finding.dataset}
    if finding.kind == "shift":
        is_gone = since["as_before"]
    elif finding.kind == "weak_class":
        covered |= set(results.table("weak_classes").query("clear == True")["dataset"])
        is_gone = since["finds_missed_classes"]
    elif finding.kind == "miscalibrated":
        errors = results.table("calibration_error")
        covered |= set(errors["dataset"][errors["error_low"] >= grading.CALIBRATION_ERROR])
        is_gone = (since["calibration_error_low"] < grading.CALIBRATION_ERROR) & (
            since["calibration_error"] < finding.effect.low
        )
    else:
        return False
    return covered <= set(since.index[is_gone.astype(bool)])


def revise(results: Results, found: list[Finding]) -> Iterator[Finding]:
    """Puts a harmed candidate's findings together, and lowers those that are shown to be over."""
    latest = results.table("monitor/episodes").groupby("candidate").last()
    for finding in found:
        if finding.dataset not in latest.index or finding.kind not in (*_OF_THE_WHOLE, "drift"):
            yield finding
            continue
        finding = replace(finding, cause=f"drift in {finding.dataset}")
        if finding.severity != "low" and _is_over(results, finding):
            end = latest.loc[finding.dataset, "end"]
            finding = replace(
                finding,
                severity=grading.drift(ongoing=False),
                summary=f"{finding.summary} This is graded low, since it covers harm that ended "
                f"on {end}, and the samples since then do not show it.",
            )
        yield finding
