"""Findings on harm over time. Harm that has ended is a note, so that a gate opens again."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.findings import Chart, Finding, NotChecked, evidence
from faultline.auditing.harm.verdict import MEND_ONGOING_HARM, explain_low_grade
from faultline.auditing.links import LISTED
from faultline.auditing.results import Results
from faultline.errors import counted
from faultline.stages.monitor.signs import TIMELINE, latest_signs, period_link, with_outliers_over
from faultline.stages.monitor.stage import DRIFT

_KINDS_OF_CHANGE = ("drift", "shift", "score_shift", "outliers")


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    """A candidate gets one, for its latest episode."""
    for _, episodes in results.table("monitor/episodes").groupby("candidate", sort=False):
        yield _drift_finding(episodes.iloc[-1], len(episodes) - 1)
    groups = results.table("monitor/weak_groups").drop_duplicates(["column", "value"], keep="last")
    yield from (_weak_group_finding(row, results.reference) for _, row in groups.iterrows())
    for _, windows in results.table("monitor/windows").groupby("candidate", sort=False):
        yield from latest_signs(results, windows)
    n_dated = results.table("monitor/windows").groupby("candidate")["n"].sum()
    for name in results.scope.audit.candidates:
        if n_undated := results.n_samples[name] - n_dated.get(name, 0):
            undated = counted(n_undated, "sample")
            yield NotChecked(f"Changes over time in the {undated} of {name} with no date.")


def _drift_finding(episode: pd.Series, n_earlier: int) -> Finding:
    name = episode["candidate"]
    is_measured = episode["basis"] == "labels"
    if episode["ongoing"]:
        verb = "has been doing worse" if is_measured else "has probably been doing worse"
        next_step = MEND_ONGOING_HARM
        if not is_measured:
            next_step += " Label recent samples to confirm it."
    else:
        verb = "did worse" if is_measured else "probably did worse"
        next_step = "It is over. Check the decisions that were made in that time."
    summary = describe_episode(episode)
    if n_earlier:
        summary += f" monitor/episodes.csv has {counted(n_earlier, 'earlier episode')}."
    return Finding(
        kind=DRIFT.name,
        severity=DRIFT.grade(ongoing=episode["ongoing"]),
        title=f"On {name}, the model {verb} {_period(episode)}",
        subject=name,
        summary=summary,
        effect=performance_text.gap_effect(episode, "fall"),
        chart=performance_text.gap_chart(episode, "the worst window", "the reference"),
        evidence=[period_link(name, episode["onset"], episode["end"]), TIMELINE],
        next_step=next_step,
        dataset=name,
        about=f"the episode from {episode['onset']}",  # so that accepting one lets no later pass
    )


def _weak_group_finding(row: pd.Series, reference: str) -> Finding:
    """Unlike the harm that it did, the weakness does not end with an episode."""
    group = f"samples where {row['column']} is “{row['value']}”"
    fault = performance_text.describe_errors(row["measure"], row["class"])
    harm = {"dataset": reference, "candidate": row["candidate"], "onset": row["onset"]}
    errors = evidence("See its errors", "monitor/weak_errors.csv", LISTED, of="monitor", **harm)
    measure = performance_text.describe_recall(row["measure"], row["class"])
    return Finding(
        kind="weak_slice",
        severity=grading.labelled_shift(row["gap"], row["gap_low"], one_class=bool(row["class"])),
        title=f"The model {fault} among {group}, and those became common from {row['onset']}",
        subject=f"{row['column']}={row['value']}",
        summary=(
            f"The {group} were {row['share']:.0%} of {row['candidate']} while it was harmed, from "
            f"{row['onset']}, and are {row['reference_share']:.0%} of {reference}. There too, "
            f"their {measure} is {row['recall']:.1%}, against {row['others_recall']:.1%} in the "
            f"rest. So the harm will return whenever they do."
        ),
        effect=performance_text.gap_effect(row, "gap"),
        chart=Chart(
            row["measure"], [("this group", row["recall"]), ("the rest", row["others_recall"])]
        ),
        evidence=[errors, TIMELINE],
        next_step="Give this group a threshold or a model of its own, or train on more of it.",
        dataset=reference,
        cause=f"drift in {row['candidate']}",
        cost=row["gap"] * row["share"],
    )


def _period(episode: pd.Series) -> str:
    if episode["ongoing"]:
        return f"since {episode['onset']}"
    return f"from {episode['onset']} until {episode['end']}"


def describe_episode(episode: pd.Series) -> str:
    verb = "has been" if episode["ongoing"] else "was"
    basis = "By the labels" if episode["basis"] == "labels" else "By an estimate without labels"
    return (
        f"{episode['candidate']} {verb} harmed {_period(episode)}, in "
        f"{counted(episode['windows'], 'window')}. {basis}, at worst "
        f"{performance_text.describe_lower_recall(episode, 'the reference')}. {episode['changed']}"
    ).strip()


def revise(results: Results, all_findings: list[Finding]) -> Iterator[Finding]:
    """Puts a harmed candidate's findings together, and lowers those that are shown to be over.

    A finding on shift keeps its grade, since the verdict on harm has heard the monitor already.
    """
    ends = results.table("monitor/episodes").groupby("candidate")["end"].last()
    for finding in all_findings:
        if finding.kind == "outliers":
            finding = with_outliers_over(results, finding)
        if finding.dataset in ends.index:
            cause = f"drift in {finding.dataset}"
            if finding.kind in _KINDS_OF_CHANGE:
                finding = replace(finding, cause=cause)
            elif finding.severity != "low" and _is_over(results, finding):
                finding = replace(
                    finding,
                    severity=DRIFT.grade(ongoing=False),
                    summary=f"{finding.summary} {explain_low_grade(ends[finding.dataset])}",
                    cause=cause,
                )
        yield finding


def _is_over(results: Results, finding: Finding) -> bool:
    """Whether the samples since the harm ended no longer show it, on any dataset that it covers.

    What was not measured again stays as it is. So does a requirement, which is of the whole.
    """
    recovery = results.table("monitor/recovery").set_index("candidate")
    datasets = {finding.dataset}
    if finding.kind == "weak_class":
        datasets |= set(results.table("weak_classes").query("clear == True")["dataset"])
        is_gone = recovery["finds_missed_classes"]
    elif finding.kind == "miscalibrated":
        errors = results.table("calibration_error")
        datasets |= set(errors["dataset"][errors["error_low"] >= grading.CALIBRATION_ERROR])
        datasets |= set(
            results.table("risk_calibration").query("far_off_at_own_mix == True")["dataset"]
        )
        may_be_small = recovery["calibration_error_low"] < grading.CALIBRATION_ERROR
        is_gone = may_be_small & (recovery["calibration_error"] < finding.effect.low)
    else:
        return False
    return datasets <= set(recovery.index[is_gone.astype(bool)])
