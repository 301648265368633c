"""The report's section on changes over time."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, percent, shown, table
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.links import LISTED, Link, Selected
from faultline.auditing.results import Results
from faultline.data.samples import load_samples
from faultline.errors import counted
from faultline.models.predictions import PredictionFiles
from faultline.stages.monitor.findings import describe_episode
from faultline.stages.monitor.stage import Monitor
from faultline.stages.monitor.timeline import cut_windows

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


def select(results: Results, predictions: PredictionFiles, link: Link) -> Selected | None:
    """The errors of a weak group, or else the samples of some windows."""
    if link["view"] != LISTED:
        return None
    dataset = link["dataset"]
    if "onset" in link:
        errors = results.table("monitor/weak_errors")
        is_linked = (errors["candidate"] == link["candidate"]) & (errors["onset"] == link["onset"])
        description = f"These are the group's errors in {dataset}."
        return Selected(dataset, errors["row"][is_linked].tolist(), description)

    samples = load_samples(predictions.files[dataset][0])
    windows = cut_windows(samples, results.scope.settings(Monitor).every)
    starts = [window.start for window in windows]
    end = starts.index(link["before"]) if "before" in link else None
    chosen = windows[starts.index(link["since"]) : end]
    rows = [samples.rows[index] for window in chosen for index in window.rows]
    ending = f" until {link['before']}" if "before" in link else " on"
    return Selected(
        dataset, rows, f"These are the samples of {dataset} from {link['since']}{ending}."
    )
