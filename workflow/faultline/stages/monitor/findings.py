"""Findings on harm over time. Harm that has ended is a note, so that a gate opens again."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.core import grading, wording
from faultline.core.findings import Finding, NotChecked, evidence
from faultline.core.report.blocks import counted
from faultline.core.results import Results

# These judge a candidate as a whole, so harm that is over stays in their numbers.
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


def revise(results: Results, found: list[Finding]) -> Iterator[Finding]:
    """Where all harm on a candidate has ended, so has what it probably caused. A kind of fault that
    the reference has too is not put down to it."""
    latest = results.table("monitor/episodes").groupby("candidate").last()
    lasting = {
        one.kind for one in found if one.dataset == results.reference and one.severity != "low"
    }
    for one in found:
        if one.dataset in latest.index and one.kind in (*_OF_THE_WHOLE, "drift"):
            row, one = latest.loc[one.dataset], replace(one, cause=f"drift in {one.dataset}")
            if not row["ongoing"] and one.kind not in (*lasting, "drift") and one.severity != "low":
                said = (
                    f"{one.summary} This is graded low, since it covers harm that ended on "
                    f"{row['end']}."
                )
                one = replace(one, severity=grading.drift(ongoing=False), summary=said)
        yield one
