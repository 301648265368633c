"""The report's section on changes over time."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, counted, percent, shown, table
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.results import Results
from faultline.stages.monitor.findings import describe_episode
from faultline.stages.monitor.stage import Monitor

_MAX_EPISODES = 6
_MAX_SUMMARY_LINES = 2


def section(results: Results) -> Section | None:
    windows = results.table("monitor/windows")
    if windows.empty:
        return None
    lines = [
        f"{_describe_windows(str(name), rows)} {judge_harm(results, str(name)).sentence}"
        for name, rows in windows.groupby("candidate", sort=False)
    ]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "From": "start",
        "Samples": "n",
        "State": "state",
        "Estimated accuracy": shown("estimate", percent),
        "Labels": "labelled",
        "Accuracy": shown("accuracy", percent),
    }
    episodes = results.table("monitor/episodes").tail(_MAX_EPISODES)
    sentences = [describe_episode(episode) for _, episode in episodes.iterrows()]
    tolerance = results.scope.settings(Monitor).tolerance
    block = Block(
        "When was it harmed?",
        sentences or ["No window shows clear harm."],
        results.figure("monitor/timeline"),
        "A window is harmed where accuracy or a class's recall is clearly down by more than "
        f"{100 * tolerance:g} points. One of under 100 samples is judged together with those just "
        "before it.",
        table("monitor/windows.csv", windows[::-1], columns),
    )
    return Section("Over time", lines, [block], lead=lines[:_MAX_SUMMARY_LINES])


def _describe_windows(candidate: str, windows: pd.DataFrame) -> str:
    states = windows["state"].value_counts()
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    latest = windows.iloc[-1]
    outcome = f"is {latest['state']}"
    if latest["state"] == "undecided":
        outcome = "has too few samples or labels to tell"
    return (
        f"{candidate} has {counted(len(windows), 'window')}: {counts}. The latest, from "
        f"{latest['start']}, {outcome}."
    )
